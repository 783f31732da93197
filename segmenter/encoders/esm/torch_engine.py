"""ESM-2 on a GPU. The only place where predicting imports torch."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.esm.weights import EsmSettings, open_network
from segmenter.errors import MissingExtraError, ModelError
from segmenter.runtime import Runtime

_DEVICE_LOCK = threading.Lock()


def count_gpus() -> int:
    """The CUDA devices that this process sees."""
    return int(_import_torch().cuda.device_count())


def describe_engine(runtime: Runtime) -> str:
    """All that the numbers depend on, beside the network."""
    return f"torch {_import_torch().__version__} on {runtime.device.partition(':')[0]}"


def software() -> dict[str, str]:
    return {"PyTorch": _import_torch().__version__.partition("+")[0]}  # the rest names the kind of GPU


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    """Always in float32: torch could only imitate int8, more slowly and less exactly."""
    torch, device = _import_torch(), runtime.device
    from segmenter.encoders.esm.torch_network import TorchNetwork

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

    def run(tokens: NDArray[np.int64]) -> NDArray[np.float32]:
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


def _import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise MissingExtraError(
            "a GPU needs torch, which is not installed: run pip install '.[esm]' in segmenter's folder, "
            "or use --device cpu"
        ) from error
    return torch
