"""The prepared graph of ESM-2, run by torch. Importing this needs torch."""

import copy
from pathlib import Path
from typing import Any

import onnx
import torch
from torch.nn import functional

Tensor = Any


class TorchGraph:
    """From tokens, (chains, L + 2), to embeddings. Every chain is scaled for int8 on its own, as on a CPU."""

    def __init__(self, path: Path, device: str) -> None:
        graph = onnx.load(path, load_external_data=False).graph
        self.constants = {}
        for tensor in graph.initializer:
            # A copy, because the tensor keeps whatever is read into it.
            array = onnx.numpy_helper.to_array(copy.copy(tensor), str(path.parent))
            self.constants[tensor.name] = torch.tensor(array, device=device).float()
        operators = {
            "Add": torch.add,
            "Concat": lambda *parts, axis: torch.cat(parts, axis),
            "DynamicQuantizeMatMul": self.int8_linear,
            "Gather": lambda table, tokens: table[tokens],
            "Gelu": functional.gelu,
            "LayerNormalization": _normalise,
            "MatMul": torch.matmul,
            "MultiHeadAttention": _attend,
            "RotaryEmbedding": _turn,
            "Split": lambda rows, axis, num_outputs: rows.chunk(num_outputs, axis),
        }
        last_reader = {name: number for number, node in enumerate(graph.node) for name in node.input}
        self._steps = [
            (
                operators[node.op_type],
                [name for name in node.input if name],
                {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute},
                list(node.output),
                {name for name in node.input if name and last_reader[name] == number},
            )
            for number, node in enumerate(graph.node)
        ]
        self._output = graph.output[0].name

    def __call__(self, tokens: Tensor) -> Tensor:
        values = self.constants | {"tokens": tokens}
        for operator, inputs, attributes, outputs, spent in self._steps:
            result = operator(*(values[name] for name in inputs), **attributes)
            values.update(zip(outputs, result if len(outputs) > 1 else [result], strict=True))
            for name in spent:
                del values[name]
        return values[self._output]

    def int8_linear(self, rows: Tensor, matrix: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
        """The whole numbers are held as floats, which every device can multiply."""
        low = rows.amin(dim=(1, 2), keepdim=True).clamp(max=0)
        step = (rows.amax(dim=(1, 2), keepdim=True).clamp(min=0) - low) / 255
        lowest = (low / step).round()
        whole = (rows / step).round_().clamp_(lowest, lowest + 255)
        return torch.addcmul(bias, whole @ matrix, step * scales)


def _normalise(rows: Tensor, scale: Tensor, shift: Tensor = None, *, epsilon: float) -> Tensor:
    return functional.layer_norm(rows, scale.shape, scale, shift, epsilon)


def _turn(rows: Tensor, first_position: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    halves = rows.unflatten(-1, (-1, 2, cosines.shape[1]))
    cos, sin = cosines[: rows.shape[1], None, None], sines[: rows.shape[1], None, None]
    return torch.addcmul(halves * cos, halves.flip(-2), torch.cat([-sin, sin], dim=2)).flatten(2)


def _attend(*parts: Tensor, num_heads: int) -> Tensor:
    queries, keys, values = (part.unflatten(-1, (num_heads, -1)).transpose(1, 2) for part in parts)
    return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
