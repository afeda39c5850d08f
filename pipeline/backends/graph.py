"""Building an ONNX graph of Transformer layers from an export's weights, and loading it in ONNX Runtime."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from .model_file import Weights

FLOAT, INTEGER = TensorProto.FLOAT, TensorProto.INT64
IR_VERSION, OPSET, CONTRIB = 10, 21, "com.microsoft"
CONTRIB_OPERATORS = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
LEVELS, ZERO_POINT = 127, 128  # activations are quantized symmetrically, and stored without a sign
INLINE_BYTES = 2**10  # larger constants stay out of the graph's message, which is limited to 2 GB

Value = str  # the name of a tensor in the graph


class Graph:
    """Activations are (rows, width) throughout. A `portable` graph is right on any CPU, and not only on this one."""

    def __init__(self, weights: Weights, *, portable: bool = False) -> None:
        self.weights, self._portable = weights, portable
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: Weights = {}

    def input(self, name: str, kind: int, rank: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def constant(self, value: ArrayLike) -> Value:
        self._constants[name := f"constant{len(self._constants)}"] = np.asarray(value)
        return name

    def several(self, operator: str, count: int, *inputs: Value | ArrayLike, **attributes: Any) -> list[Value]:
        """Add a node with `count` outputs. An input that is no name becomes a constant, and "" leaves one out."""
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(count)]
        domain = CONTRIB if operator in CONTRIB_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def floats(self, name: str, rows: slice = slice(None)) -> NDArray[np.float32]:
        """Return a variable in float32, whatever it is stored in."""
        values = self.weights[name][rows].astype(np.float32)
        if f"{name}_scale" in self.weights:
            np.divide(values.T, self.weights[f"{name}_scale"][rows], out=values.T)
        return values

    def norm(self, x: Value, name: str) -> Value:
        return self("LayerNormalization", x, self.floats(f"{name}/gamma"), self.floats(f"{name}/beta"))

    def products(self, x: Value, parts: Sequence[tuple[str, slice]]) -> list[Value]:
        """Multiply by some rows of each layer's weights, without its bias.

        With int8 weights, each row of `x` is quantized by its own peak, as in CTranslate2. ONNX Runtime's dynamic
        quantization has one scale for a batch, by which a clip's text would depend on the other clips.
        """
        if self.weights[f"{parts[0][0]}/weight"].dtype != np.int8:
            return [self("Gemm", x, self.floats(f"{name}/weight")[rows], transB=1) for name, rows in parts]
        peaks = self("Max", self("ReduceMax", self("Abs", x), [1]), np.float32(1e-20))
        steps = self("Div", peaks, np.float32(LEVELS))
        zero, one = np.uint8(ZERO_POINT), np.float32(1)
        levels, products = self("QuantizeLinear", self("Div", x, steps), one, zero), []
        for name, rows in parts:
            weight, scales = self.weights[f"{name}/weight"][rows], 1 / self.floats(f"{name}/weight_scale", rows)
            columns, own_zero = self._columns(weight)
            product = self("MatMulIntegerToFloat", levels, columns, one, scales, zero, own_zero)
            products.append(self("Mul", product, steps))
        return products

    def _columns(self, weight: NDArray[np.int8]) -> tuple[Value, ArrayLike]:
        """Return the transposed weights and their zero point. They lose their sign where sums would be clipped."""
        if not (self._portable or _saturates()):
            return self("Transpose", weight), np.int8(0)
        # The session's option x64quantprecision does the same, but doubles the time of loading.
        return self.constant(np.bitwise_xor(weight.view(np.uint8).T, ZERO_POINT, order="C")), np.uint8(ZERO_POINT)

    def linears(self, x: Value, names: Sequence[str], split: int = 1) -> list[Value]:
        """Apply each layer to `x`. With `split`, a layer holds that many projections, such as keys and values."""
        size = len(self.weights[f"{names[0]}/weight"]) // split
        parts = [(name, slice(first, first + size)) for name in names for first in range(0, split * size, size)]
        biases = (self.floats(f"{name}/bias", rows) for name, rows in parts)
        pairs = zip(self.products(x, parts), biases, strict=True)
        return [self("Add", product, bias) if bias.any() else product for product, bias in pairs]

    def add_linear(self, residual: Value, x: Value, name: str) -> Value:
        return self("Add", residual, *self.linears(x, [name]))

    def add_feed_forward(self, x: Value, name: str) -> Value:
        (wide,) = self.products(self.norm(x, f"{name}/layer_norm"), [(f"{name}/linear_0", slice(None))])
        return self.add_linear(x, self("BiasGelu", wide, self.floats(f"{name}/linear_0/bias")), f"{name}/linear_1")

    def load(self, outputs: Sequence[Value], threads: int) -> onnxruntime.InferenceSession:
        """Return a session, which any number of threads may run at once."""
        large = {name: value for name, value in self._constants.items() if value.nbytes > INLINE_BYTES}
        model = self._model([helper.make_empty_tensor_value_info(name) for name in outputs], large)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.enable_mem_pattern = False  # it plans for each shape, and few recur
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")  # or an arena keeps them
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the sessions take turns on the cores
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(value)) for value in large.values()]
        options.add_external_initializers(list(large), values)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def save(self, outputs: Mapping[str, Value], metadata: dict[str, str], file: Path) -> None:
        """Write the graph with all of its weights. Its outputs, which are floats, get these names."""
        self._nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        model = self._model([helper.make_tensor_value_info(name, FLOAT, None) for name in outputs], {})
        helper.set_model_props(model, metadata)
        file.write_bytes(model.SerializeToString())

    def _model(self, results: Sequence[Any], external: Weights) -> ModelProto:
        tensors = [(_external if n in external else numpy_helper.from_array)(v, n) for n, v in self._constants.items()]
        return helper.make_model(
            helper.make_graph(self._nodes, "whisper", self._inputs, results, tensors),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(CONTRIB, 1)],
        )


@cache
def _saturates() -> bool:
    """Whether this CPU clips sums of products with signed weights, as x86 does without VNNI."""
    graph, size = Graph({}), 64
    levels = graph("Cast", graph.input("levels", FLOAT, 2), to=TensorProto.UINT8)
    product = graph("MatMulInteger", levels, np.full((size, size), LEVELS, np.int8))
    (found,) = graph.load([product], 1).run(None, {"levels": np.full((size, size), 255, np.float32)})
    return bool((found != 255 * LEVELS * size).any())


def _external(value: NDArray[Any], name: str) -> TensorProto:
    """Return a placeholder for a constant that the session's options supply."""
    kind = helper.np_dtype_to_tensor_dtype(value.dtype)
    tensor = TensorProto(name=name, dims=value.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=name)
    return tensor
