"""Writing a network as an ONNX graph, with its matrix products in float32 or int8."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.convolutions import quantise

CONTRIB = "com.microsoft"
EXTERNAL_DATA = "weights.bin"
_ALIGNMENT = 1 << 16  # lets the runtime map each matrix instead of copying it


class Graph:
    """Nodes in the order of their execution. Values are passed by name."""

    def __init__(self, precision: str, external: BinaryIO | None = None) -> None:
        """Matrices go to the file `external`, if given, since a graph itself cannot exceed 2 GB."""
        import onnx  # only preparing a network pays for this import

        self._onnx, self._precision, self._external = onnx, precision, external
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | NDArray, domain: str = "", **attributes: Any) -> str:
        return self.add_many(1, operator, *inputs, domain=domain, **attributes)[0]

    def add_many(
        self, count: int, operator: str, *inputs: str | NDArray, domain: str = "", **attributes: Any
    ) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{operator}{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(self._onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def constant(self, array: NDArray) -> str:
        name = f"constant{len(self._constants)}"
        if self._external is None or array.nbytes < _ALIGNMENT:
            self._constants.append(self._onnx.numpy_helper.from_array(array, name))
            return name
        self._external.write(bytes(-self._external.tell() % _ALIGNMENT))
        tensor = self._onnx.TensorProto(name=name, dims=array.shape, data_location="EXTERNAL")
        tensor.data_type = self._onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        place = {"location": EXTERNAL_DATA, "offset": self._external.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._external.write(array.tobytes())
        self._constants.append(tensor)
        return name

    def linear(self, value: str, matrix: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        """value @ matrix + bias."""
        if self._precision == "int8":
            return self.add("DynamicQuantizeMatMul", value, *quantise(matrix), "", bias, domain=CONTRIB)
        return self.add("Add", self.add("MatMul", value, matrix), bias)

    def normalised_linear(
        self, value: str, matrix: NDArray[np.float32], bias: NDArray[np.float32], epsilon: float = 1e-5
    ) -> str:
        """`linear` of `normalise`."""
        # Large activations meet small weights. Evening the two out spares int8 a quarter of its error.
        sizes = np.sqrt(np.square(matrix).mean(axis=1)) + np.float32(1e-12)
        evened = self.add("LayerNormalization", value, sizes, epsilon=epsilon)
        return self.linear(evened, matrix / sizes[:, None], bias)

    def normalise(self, value: str, width: int, epsilon: float = 1e-5) -> str:
        """Each row to zero mean and unit variance."""
        return self.add("LayerNormalization", value, np.ones(width, dtype=np.float32), epsilon=epsilon)

    def finish(self, inputs: dict[str, tuple[type, Sequence[int | str]]], output: str) -> Any:
        helper = self._onnx.helper
        sources = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
            for name, (kind, shape) in inputs.items()
        ]
        result = helper.make_tensor_value_info(output, self._onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "network", sources, [result], self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9)
