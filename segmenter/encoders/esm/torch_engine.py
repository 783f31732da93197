"""ESM-2 on a GPU. This module is the only one with which predicting imports torch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.encoder import Floats
from segmenter.encoders.esm.layers import Engine, Network
from segmenter.encoders.esm.weights import EsmSettings, open_network
from segmenter.errors import MissingExtraError, ModelError
from segmenter.runtime import Runtime

try:
    import torch
    from torch import Tensor
    from torch.nn import functional
except ImportError as error:
    raise MissingExtraError(
        "a GPU needs torch, which is not installed: run pip install '.[esm]' in segmenter's folder, "
        "or use --device cpu"
    ) from error

_DEVICE_LOCK = threading.Lock()


def describe_engine(runtime: Runtime) -> str:
    """All that the numbers depend on, beside the network."""
    return f"torch {torch.__version__} on {runtime.device.partition(':')[0]}"


def software() -> dict[str, str]:
    return {"PyTorch": torch.__version__.partition("+")[0]}  # the rest names the kind of GPU


def open_engine(settings: EsmSettings, runtime: Runtime) -> Engine:
    """Always in float32: torch could only imitate int8, more slowly and less exactly."""
    device = runtime.device
    with _sole_use(device):
        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            if _is_out_of_memory(error):
                raise
            raise ModelError(
                f"device {device!r} is not available to torch ({_reason(error)}): try --device cpu"
            ) from error
        network = TorchNetwork(open_network(settings, runtime), settings.layers, device)

    def run(tokens: NDArray[np.int64]) -> Floats:
        with _sole_use(device), torch.inference_mode():
            return network(torch.from_numpy(tokens[None]).to(device))[0].cpu().numpy()

    return run


@contextmanager
def _sole_use(device: str) -> Iterator[None]:
    """Two threads on Apple's `mps` kill the process, and on any GPU they would double the memory needed."""
    with _DEVICE_LOCK:
        try:
            yield
        except RuntimeError as error:
            if _is_out_of_memory(error):
                raise ModelError(
                    f"{device} ran out of memory ({_reason(error)}): use a smaller model or --device cpu"
                ) from error
            raise ModelError(f"{device} failed ({_reason(error)}): try --device cpu") from error


def _reason(error: Exception) -> str:
    """Torch's own words, on one line. A few of its messages go on for pages."""
    return shorten(str(error), 400) or type(error).__name__


def _is_out_of_memory(error: Exception) -> bool:
    return "out of memory" in str(error)  # only CUDA has a class for it


class TorchNetwork:
    """From tokens, (chains, L + 2), to the `chosen` layers side by side, each normalised."""

    def __init__(
        self, network: Network, chosen: tuple[int, ...], device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        def on_device(*arrays: Floats) -> list[Tensor]:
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

    def _normalise(self, rows: Tensor, scale: Tensor | None = None, shift: Tensor | None = None) -> Tensor:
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
