"""ESM-2 on a GPU. The only place where predicting imports torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.esm.prepared import open_prepared
from segmenter.encoders.esm.weights import EsmSettings
from segmenter.errors import MissingExtraError, ModelError
from segmenter.runtime import Runtime


def count_gpus() -> int:
    """The CUDA devices that this process sees."""
    return int(_import_torch().cuda.device_count())


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    torch, device = _import_torch(), runtime.device
    from segmenter.encoders.esm.torch_graph import TorchGraph

    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"device {device!r} is not available to torch: try --device cpu") from error
    too_large = ModelError(f"{device} ran out of memory: use a smaller model or --device cpu")

    try:
        graph = open_prepared(settings, runtime, lambda path: TorchGraph(path, device))
    except torch.OutOfMemoryError as error:
        raise too_large from error

    def run(tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        try:
            with torch.inference_mode():
                return graph(torch.from_numpy(tokens[None]).to(device))[0].cpu().numpy()
        except torch.OutOfMemoryError as error:
            raise too_large from error

    return run


def _import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise MissingExtraError(
            "a GPU needs torch, which is not installed: run pip install '.[esm]' in segmenter's folder, "
            "or use --device cpu"
        ) from error
    return torch
