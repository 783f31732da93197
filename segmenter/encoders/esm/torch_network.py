"""ESM-2 as a torch network. Importing this needs torch."""

from typing import Any

import torch
from torch.nn import functional

from segmenter.encoders.esm.layers import Network

Tensor = Any


class TorchNetwork:
    """From tokens, (chains, L + 2), to the `chosen` layers side by side, each normalised."""

    def __init__(
        self, network: Network, chosen: tuple[int, ...], device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        def on_device(*arrays: Any) -> list[Tensor]:
            return [torch.tensor(array, device=device).to(dtype) for array in arrays]

        self._chosen, self._depth = chosen, network.depth
        self._heads, self._epsilon = network.heads, network.epsilon
        self._embeddings, self._cosines, self._sines = on_device(network.embeddings, *network.rotary_tables())
        self._last_norm = on_device(*network.last_norm)
        self._layers = [
            [on_device(linear.matrix.T, linear.bias) for linear in layer]
            for layer in network.layers(max(chosen))
        ]

    def __call__(self, tokens: Tensor) -> Tensor:
        rows = self._embeddings[tokens]
        states = {0: rows}
        for number, (attention_in, attention_out, up, down) in enumerate(self._layers, start=1):
            attended = self._attention(functional.linear(self._normalise(rows), *attention_in))
            rows = rows + functional.linear(attended, *attention_out)
            hidden = functional.gelu(functional.linear(self._normalise(rows), *up))
            rows = rows + functional.linear(hidden, *down)
            if number in self._chosen:
                states[number] = self._normalise(rows, *self._last_norm) if number == self._depth else rows
        return torch.cat([functional.layer_norm(states[n], rows.shape[-1:]) for n in self._chosen], dim=-1)

    def _normalise(self, rows: Tensor, scale: Tensor = None, shift: Tensor = None) -> Tensor:
        return functional.layer_norm(rows, rows.shape[-1:], scale, shift, self._epsilon)

    def _attention(self, projected: Tensor) -> Tensor:
        # Each has shape (chains, heads, L + 2, a head's width).
        queries, keys, values = projected.unflatten(2, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(
            self._rotary_embedding(queries), self._rotary_embedding(keys), values
        )
        return attended.transpose(1, 2).flatten(2)

    def _rotary_embedding(self, heads: Tensor) -> Tensor:
        cosines, sines = self._cosines[: heads.shape[-2]], self._sines[: heads.shape[-2]]
        first, second = heads.chunk(2, dim=-1)
        return torch.cat([first * cosines - second * sines, second * cosines + first * sines], dim=-1)
