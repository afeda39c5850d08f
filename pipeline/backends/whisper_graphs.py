"""Whisper as three ONNX graphs: the encoder, the keys and values of its states, and a step of the decoder.

They are built from model.bin when they are loaded, so every export has them.
"""

from collections.abc import Sequence

import numpy as np
from onnxruntime import InferenceSession

from .base import Floats
from .beam_search import NEVER
from .graph import FLOAT, INTEGER, Graph, Value
from .model_file import Weights


def layer_names(weights: Weights, stack: str) -> list[str]:
    count = sum(name.startswith(stack) and name.endswith("/ffn/linear_0/weight") for name in weights)
    return [f"{stack}/layer_{number}" for number in range(count)]


def dimensions(weights: Weights, stack: str) -> tuple[int, int]:
    """Return the width and the number of heads."""
    return len(weights[f"{stack}/layer_norm/gamma"]), int(weights[f"{stack}/num_heads"])


def attention_bias(counts: Floats) -> Floats:
    """Return the bias under which each position weighs as much as its count of copies would."""
    return np.log(counts, out=np.full_like(counts, NEVER), where=counts > 0)


def load_encoder(weights: Weights, threads: int, *, with_cache: bool = False) -> InferenceSession:
    """From one window's `mel` to its `states`, and `with_cache` to each layer's keys and values too.

    The window also attends to the keys and values in `past`, which stand for more padding. The attention `bias` has
    an entry for each of those, and then for each of the window's `positions`. Positions beyond the features take the
    last output of the convolutions, so the features must then end in padding.
    """
    graph = Graph(weights)
    mel, positions = graph.input("mel", FLOAT, 3), graph.input("positions", INTEGER, 1)
    bias = _for_each_query(graph, graph.input("bias", FLOAT, 1), graph("Shape", positions))
    states, cache = add_encoder(graph, mel, positions, bias, _pairs(graph, "past", "encoder"))
    return graph.load([states, *(cache if with_cache else ())], threads)


def load_memory(weights: Weights, threads: int) -> InferenceSession:
    """From one window's `states` to each decoder layer's keys and values, as (heads, positions, head width)."""
    graph = Graph(weights)
    return graph.load(add_memory(graph, graph.input("states", FLOAT, 2)), threads)


def load_decoder(weights: Weights, end_token: int, threads: int) -> InferenceSession:
    """From new `tokens`, (windows, queries), to the predictions after those that are `asked` for.

    All of a window's beams share one cache, `past`, in which `mask` shows each query its own ancestors. So the cache
    is never reordered, and a window's `memory` is read once a step. The outputs are the fields of a `Prediction`, and
    the cache with the new tokens.
    """
    graph = Graph(weights)
    tokens, positions = graph.input("tokens", INTEGER, 2), graph.input("positions", INTEGER, 1)
    past, memory = (_pairs(graph, name, "decoder") for name in ("past", "memory"))
    bias = _for_each_query(graph, graph.input("bias", FLOAT, 1), graph("Shape", tokens, start=1))
    x, cache = add_decoder(graph, tokens, positions, graph.input("mask", FLOAT, 4), past, memory, bias)
    x = graph.norm(graph("Gather", x, graph.input("asked", INTEGER, 1)), "decoder/layer_norm")
    parts = [("decoder/projection", rows) for rows in (slice(end_token + 1), slice(end_token + 1, None))]
    logits, special = graph.products(x, parts)
    logits = graph("Add", logits, graph.input("penalty", FLOAT, 2))
    text = graph("LogSoftmax", logits)
    best, likeliest = graph.several("TopK", 2, text, graph.input("count", INTEGER, 1))
    normalizer = graph("Slice", graph("Sub", graph("GatherElements", logits, likeliest, axis=1), best), [0], [1], [1])
    return graph.load([text, likeliest, graph("Sub", special, normalizer), *cache], threads)


def add_encoder(
    graph: Graph, mel: Value, positions: Value, bias: Value = "", past: Sequence[Value] = ()
) -> tuple[Value, list[Value]]:
    """Return the states, and each layer's keys and values."""
    x, (width, heads) = mel, dimensions(graph.weights, "encoder")
    for name, stride in (("encoder/conv1", 1), ("encoder/conv2", 2)):
        kernel, shift = graph.floats(f"{name}/weight"), graph.floats(f"{name}/bias")
        x = graph("Gelu", graph("Conv", x, kernel, shift, pads=[1, 1], strides=[stride]))
    x = graph("Transpose", graph("Squeeze", x, [0]))
    x = graph("Gather", x, graph("Min", positions, graph("Sub", graph("Shape", x, end=1), 1)))
    x = graph("Add", x, graph("Gather", graph.floats("encoder/position_encodings/encodings"), positions))
    cache: list[Value] = []
    for number, layer in enumerate(layer_names(graph.weights, "encoder")):
        x, *present = _add_self_attention(graph, x, layer, heads, [1, -1, width], bias, _of_layer(past, number))
        x = graph.add_feed_forward(x, f"{layer}/ffn")
        cache += present
    return graph.norm(x, "encoder/layer_norm"), cache


def add_memory(graph: Graph, states: Value) -> list[Value]:
    width, heads = dimensions(graph.weights, "decoder")
    names = [f"{layer}/attention/linear_1" for layer in layer_names(graph.weights, "decoder")]
    projected = graph.linears(states, names, split=2)
    return [graph("Transpose", graph("Reshape", x, [-1, heads, width // heads]), perm=[1, 0, 2]) for x in projected]


def add_decoder(
    graph: Graph,
    tokens: Value,
    positions: Value,
    mask: Value,
    past: Sequence[Value],
    memory: Sequence[Value],
    bias: Value = "",
) -> tuple[Value, list[Value]]:
    """Return the last layer's activations, and each layer's keys and values after those of the `past`."""
    width, heads = dimensions(graph.weights, "decoder")
    places = graph("Gather", graph.floats("decoder/position_encodings/encodings"), positions)
    x = graph("Reshape", graph("Add", _embed(graph, tokens), places), [-1, width])
    shape = graph("Concat", graph("Shape", tokens), [width], axis=0)
    cache: list[Value] = []
    for number, layer in enumerate(layer_names(graph.weights, "decoder")):
        x, *present = _add_self_attention(graph, x, layer, heads, shape, mask, _of_layer(past, number))
        cache += present

        name = f"{layer}/attention"
        query = graph("Reshape", *graph.linears(graph.norm(x, f"{name}/layer_norm"), [f"{name}/linear_0"]), shape)
        attended = graph("MultiHeadAttention", query, *_of_layer(memory, number), "", "", bias, num_heads=heads)
        x = graph.add_linear(x, graph("Reshape", attended, [-1, width]), f"{name}/linear_2")
        x = graph.add_feed_forward(x, f"{layer}/ffn")
    return x, cache


def _pairs(graph: Graph, name: str, stack: str) -> list[Value]:
    """Add the inputs for each layer's keys and values, as (windows, heads, positions, head width)."""
    return [graph.input(f"{name}{number}", FLOAT, 4) for number in range(2 * len(layer_names(graph.weights, stack)))]


def _of_layer(pairs: Sequence[Value], layer: int) -> Sequence[Value]:
    return pairs[2 * layer : 2 * layer + 2]


def _add_self_attention(
    graph: Graph, x: Value, layer: str, heads: int, shape: Value | list[int], bias: Value, past: Sequence[Value]
) -> list[Value]:
    """Return the new activations, and the keys and values after those of the `past`."""
    name = f"{layer}/self_attention"
    projected = graph.linears(graph.norm(x, f"{name}/layer_norm"), [f"{name}/linear_0"], split=3)
    batched = (graph("Reshape", one, shape) for one in projected)
    attended, *present = graph.several("MultiHeadAttention", 3, *batched, "", "", bias, *past, num_heads=heads)
    return [graph.add_linear(x, graph("Reshape", attended, graph("Shape", x)), f"{name}/linear_1"), *present]


def _embed(graph: Graph, tokens: Value) -> Value:
    name = "decoder/embeddings/weight"
    if graph.weights[name].dtype != np.int8:
        return graph("Gather", graph.floats(name), tokens)
    levels = graph("Cast", graph("Gather", graph.weights[name], tokens), to=FLOAT)
    return graph("Div", levels, graph("Gather", graph.floats(f"{name}_scale")[:, None], tokens))


def _for_each_query(graph: Graph, bias: Value, queries: Value) -> Value:
    """The attention operator broadcasts a bias over windows and heads, but not over queries."""
    return graph("Expand", bias, graph("Concat", [1, 1], queries, [1], axis=0))
