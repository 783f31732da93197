"""Writing ESM-2 as an ONNX graph, with its matrix products in float32 or int8."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from segmenter.encoders.convolutions import quantise
from segmenter.encoders.encoder import Floats
from segmenter.encoders.esm.layers import Network

_CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
_EXTERNAL_DATA = "weights.bin"
_ALIGNMENT = 1 << 16  # lets the runtime map each matrix instead of copying it


def write_graph(path: Path, network: Network, chosen: tuple[int, ...], precision: str) -> None:
    """From `tokens`, (1, L + 2), to the `chosen` layers side by side, each normalised."""
    with path.with_name(_EXTERNAL_DATA).open("wb") as external:
        graph, epsilon, heads = Graph(precision, external), network.epsilon, network.heads
        rotary = [graph.constant(array) for array in (np.zeros(1, dtype=np.int64), *network.rotary_tables())]
        rows = graph.add("Gather", network.embeddings, "tokens")
        states = [rows]
        for layer in network.layers(max(chosen)):
            joined = graph.normalised_linear(rows, *layer.attention_in, epsilon)
            queries, keys, values = graph.add_many(3, "Split", joined, axis=2, num_outputs=3)
            turned = [
                graph.add("RotaryEmbedding", part, *rotary, domain=_CONTRIB) for part in (queries, keys)
            ]
            attended = graph.add("MultiHeadAttention", *turned, values, domain=_CONTRIB, num_heads=heads)
            rows = graph.add("Add", rows, graph.linear(attended, *layer.attention_out))
            hidden = graph.normalised_linear(rows, *layer.feed_forward_up, epsilon)
            hidden = graph.add("Gelu", hidden, domain=_CONTRIB)
            rows = graph.add("Add", rows, graph.linear(hidden, *layer.feed_forward_down))
            states.append(rows)
        if network.depth in chosen:
            states[-1] = graph.add("LayerNormalization", rows, *network.last_norm, epsilon=epsilon)
        ones = np.ones(network.width, dtype=np.float32)
        normalised = [
            graph.add("LayerNormalization", states[number], ones, epsilon=1e-5) for number in chosen
        ]
        output = graph.add("Concat", *normalised, axis=2)
    path.write_bytes(graph.serialise("tokens", TensorProto.INT64, [1, "length"], output))


class Graph:
    """Nodes in the order of their execution. Values are passed by name."""

    def __init__(self, precision: str, external: BinaryIO) -> None:
        """Matrices go to the file `external`, since a graph itself cannot exceed 2 GB."""
        self._precision, self._external = precision, external
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | NDArray, **attributes: Any) -> str:
        return self.add_many(1, operator, *inputs, **attributes)[0]

    def add_many(self, count: int, operator: str, *inputs: str | NDArray, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{operator}{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def constant(self, array: NDArray) -> str:
        name = f"constant{len(self._constants)}"
        if array.nbytes < _ALIGNMENT:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._external.write(bytes(-self._external.tell() % _ALIGNMENT))
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location="EXTERNAL")
        place = {"location": _EXTERNAL_DATA, "offset": self._external.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._external.write(array.tobytes())
        self._constants.append(tensor)
        return name

    def linear(self, value: str, matrix: Floats, bias: Floats) -> str:
        """value @ matrix + bias."""
        if self._precision == "int8":
            return self.add("DynamicQuantizeMatMul", value, *quantise(matrix), "", bias, domain=_CONTRIB)
        return self.add("Add", self.add("MatMul", value, matrix), bias)

    def normalised_linear(self, value: str, matrix: Floats, bias: Floats, epsilon: float) -> str:
        """`linear` of rows that are first brought to zero mean and unit variance."""
        # Large activations meet small weights. Evening the two out spares int8 a quarter of its error.
        sizes = np.sqrt(np.square(matrix).mean(axis=1)) + np.float32(1e-12)
        evened = self.add("LayerNormalization", value, sizes, epsilon=epsilon)
        return self.linear(evened, matrix / sizes[:, None], bias)

    def serialise(self, source: str, kind: int, shape: list[int | str], output: str) -> bytes:
        """The graph from the value `source`, which has this kind and shape, to the value `output`."""
        inputs = [helper.make_tensor_value_info(source, kind, shape)]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "network", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()
