"""Whisper as the encoder, the decoder and the token list that sherpa-onnx loads on phones and in the browser.

The graphs have the layers and the rounding of our own ONNX backend. sherpa-onnx takes their inputs and outputs by
position, and hands back the keys and values as it got them.
"""

from base64 import b64encode
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.audio import Audio
from ...core.errors import UserError
from ...core.features import Mel, log_mel, pad_mel
from ...core.hardware import cores
from ...core.tokens import Tokens
from ...core.window import FRAME_RATE, FULL_FRAMES, MAX_TOKENS, SAMPLE_RATE
from ...pipeline.backends.beam_search import NEVER
from ...pipeline.backends.graph import FLOAT, INTEGER, Graph, Value
from ...pipeline.backends.model_file import Weights, map_weights
from ...pipeline.backends.whisper_graphs import add_decoder, add_encoder, add_memory, dimensions, layer_names
from ...pipeline.manifest import Manifest
from ...pipeline.windows import served_frames
from .. import ctranslate2
from ..checkpoints import Checkpoint
from .base import ForeignRuntime

FILES = ENCODER, DECODER, TOKENS = "encoder.onnx", "decoder.onnx", "tokens.txt"
TOKEN_LIMIT = "max_tokens_per_second", "30"  # its own 6 cuts off fast speech, and languages that need many tokens
MAX_FLOAT_PARAMETERS = 800e6  # a decoder of a larger model passes the 2 GB of an ONNX file


class SherpaOnnx(ForeignRuntime):
    name = format = "sherpa-onnx"
    quantizations, files, installation = ("int8", "float32"), FILES, "pip install sherpa-onnx"

    def write(self, model: Any, like: Checkpoint, folder: Path, manifest: Manifest) -> None:
        if manifest.quantization == "float32" and model.num_parameters() > MAX_FLOAT_PARAMETERS:
            raise UserError("At float32, this model would pass ONNX's limit of 2 GB. Use int8.")
        tokens = Tokens(like.tokenizer_file)
        lines = (f"{b64encode(tokens.bytes_of(token)).decode()} {token}\n" for token in range(tokens.end))
        (folder / TOKENS).write_text("".join(lines), "ascii", newline="")
        with TemporaryDirectory(dir=folder) as scratch:
            ctranslate2.convert(model, like, converted := Path(scratch, "model"), manifest)
            weights = {name: np.array(values) for name, values in map_weights(converted / "model.bin").items()}
        _write_encoder(weights, manifest.fitted_seconds, _metadata(model, tokens), folder / ENCODER)
        _write_decoder(weights, model.generation_config.suppress_tokens, folder / DECODER)

    def is_installed(self) -> bool:
        return find_spec("sherpa_onnx") is not None

    def transcribe(self, folder: Path, audios: Sequence[Audio], language: str) -> list[str]:
        import sherpa_onnx

        paths = (str(folder / name) for name in FILES)
        recognizer = sherpa_onnx.OfflineRecognizer.from_whisper(*paths, language=language, num_threads=cores())
        texts = []
        for audio in audios:
            stream = recognizer.create_stream()
            stream.set_option(*TOKEN_LIMIT)
            stream.accept_waveform(SAMPLE_RATE, audio)
            recognizer.decode_stream(stream)
            texts.append(stream.result.text.strip())
        return texts

    def features(self, audio: Audio, bins: int, manifest: Manifest) -> Mel:
        return pad_mel(mel := log_mel(audio, bins), _window(mel.shape[1], manifest.fitted_seconds))

    def usage(self, folder: Path, manifest: Manifest) -> str:
        arguments = [*(repr(str(folder / name)) for name in FILES), f"language={manifest.whisper_language!r}"]
        lines = (
            f"recognizer = sherpa_onnx.OfflineRecognizer.from_whisper({', '.join(arguments)})",
            "stream = recognizer.create_stream()",
            f"stream.set_option{TOKEN_LIMIT}  # or some texts are cut off",
            f"stream.accept_waveform({SAMPLE_RATE}, samples)",
            "recognizer.decode_stream(stream)",
            "print(stream.result.text)",
        )
        return "\n".join(["```python", *lines, "```"])


def _window(audio_frames: int, fitted_seconds: float) -> int:
    return served_frames(audio_frames, fitted_seconds) if audio_frames < fitted_seconds * FRAME_RATE else FULL_FRAMES


def _metadata(model: Any, tokens: Tokens) -> dict[str, str]:
    config, special = model.config, tokens.special
    languages = model.generation_config.lang_to_id if tokens.multilingual else {}
    values = {
        "model_type": "whisper",
        "n_mels": config.num_mel_bins,
        "n_vocab": config.vocab_size,
        "n_text_layer": config.decoder_layers,
        "n_text_ctx": config.max_target_positions,
        "n_text_state": config.d_model,
        "is_multilingual": int(tokens.multilingual),
        "blank_id": tokens.token_with(b" "),
        "sot_sequence": ",".join(map(str, tokens.speaking("en").sot_sequence)),
        "all_language_tokens": ",".join(map(str, languages.values())),
        "all_language_codes": ",".join(token[2:-2] for token in languages),
    }
    names = "sot", "eot", "translate", "transcribe", "no_timestamps", "no_speech"
    return {name: str(value) for name, value in (values | {name: getattr(special, name) for name in names}).items()}


def _write_encoder(weights: Weights, fitted_seconds: float, metadata: dict[str, str], file: Path) -> None:
    """From `mel` to the decoder's keys and values, each as (layers, heads, positions, head width).

    An app pads the features with as many zeros as it likes. The graph finds where they start, and pads them as our
    recognizer would, so it is as fast and as accurate whatever the app asks for.
    """
    graph, lengths = Graph(weights, portable=True), range(FULL_FRAMES + 1)
    padded = graph("Pad", graph.input("mel", FLOAT, 3), [0, 0, 0, 0, 0, FULL_FRAMES])
    padded = graph("Slice", padded, [0], [FULL_FRAMES], [2])
    is_audio = graph("Greater", graph("ReduceMax", graph("Abs", padded), [0, 1], keepdims=0), np.float32(0))
    length = graph("ReduceMax", graph("Where", is_audio, np.array(lengths[1:]), 0))
    frames = graph("Gather", np.array([_window(one, fitted_seconds) for one in lengths]), length)
    positions = graph("Range", 0, graph("Squeeze", graph("Div", frames, 2)), 1)
    states, _ = add_encoder(graph, graph("Slice", padded, [0], frames, [2]), positions)
    memory = [graph("Unsqueeze", one, [0]) for one in add_memory(graph, states)]
    graph.save({"keys": _joined(graph, memory[::2]), "values": _joined(graph, memory[1::2])}, metadata, file)


def _write_decoder(weights: Weights, suppressed: Sequence[int], file: Path) -> None:
    """From `tokens`, the caches and an `offset` to `logits` and the longer caches. sherpa-onnx suppresses nothing."""
    graph, (width, heads) = Graph(weights, portable=True), dimensions(weights, "decoder")
    layers, tokens = len(layer_names(weights, "decoder")), graph.input("tokens", INTEGER, 2)
    caches = [graph.input(name, FLOAT, 4) for name in ("past_keys", "past_values", "keys", "values")]
    offset = graph.input("offset", INTEGER, 1)
    end = graph("Add", offset, graph("Shape", tokens, start=1))

    def by_layer(pair: Sequence[Value]) -> list[Value]:
        parts = (graph.several("Split", layers, one, num_outputs=layers) for one in pair)
        return [one for own in zip(*parts, strict=True) for one in own]

    # The first caches that sherpa-onnx gives are zeros in another shape, of which none is used.
    by_head = (graph("Reshape", one, [layers, heads, -1, width // heads]) for one in caches[:2])
    past = [graph("Slice", one, [0], offset, [2]) for one in by_head]
    positions, seen = (graph("Slice", np.arange(MAX_TOKENS), first, end) for first in (offset, [0]))
    is_later = graph("Greater", seen, graph("Reshape", positions, [1, 1, -1, 1]))
    mask = graph("Where", is_later, np.float32(NEVER), np.float32(0))
    x, cache = add_decoder(graph, tokens, positions, mask, by_layer(past), by_layer(caches[2:]))

    penalty = np.zeros((1, 1, len(weights["decoder/projection/weight"])), np.float32)
    penalty[..., list(suppressed)] = NEVER
    (logits,) = graph.products(graph.norm(x, "decoder/layer_norm"), [("decoder/projection", slice(None))])
    outputs = {"logits": graph("Add", logits, penalty)}
    outputs |= {"present_keys": _joined(graph, cache[::2]), "present_values": _joined(graph, cache[1::2])}
    graph.save(outputs, {}, file)


def _joined(graph: Graph, layers: Sequence[Value]) -> Value:
    return graph("Concat", *layers, axis=0)
