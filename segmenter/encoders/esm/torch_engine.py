"""ESM-2 on a GPU. The only place where predicting imports torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.encoders.esm.weights import EsmSettings, open_network
from segmenter.errors import MissingExtraError, ModelError
from segmenter.runtime import Runtime


def count_gpus() -> int:
    """The CUDA devices that this process sees."""
    return int(_import_torch().cuda.device_count())


def open_engine(
    settings: EsmSettings, runtime: Runtime
) -> Callable[[NDArray[np.int64]], NDArray[np.float32]]:
    torch, device = _import_torch(), runtime.device
    functions = torch.nn.functional
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"device {device!r} is not available to torch: try --device cpu") from error
    too_large = ModelError(f"{device} ran out of memory: use a smaller model or --device cpu")

    def moved(arrays: Any) -> list[Any]:
        return [torch.tensor(array, device=device) for array in arrays]

    network = open_network(settings, runtime)
    try:
        embeddings, cosines, sines, *last_norm = moved(
            [network.embeddings, *network.rotations(), *network.last_norm]
        )
        layers = [[moved(linear) for linear in layer] for layer in network.layers(max(settings.layers))]
    except torch.OutOfMemoryError as error:
        raise too_large from error

    def apply(linear: list[Any], rows: Any) -> Any:
        return torch.addmm(linear[1], rows, linear[0])

    def normalise(rows: Any) -> Any:
        return functions.layer_norm(rows, (network.width,), eps=network.epsilon)

    def turn(heads: Any) -> Any:
        (first, second), cos, sin = heads.chunk(2, dim=-1), cosines[: heads.shape[2]], sines[: heads.shape[2]]
        return torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1)

    def forward(tokens: Any) -> Any:
        states = [rows := embeddings[tokens]]
        for attend, merge, widen, narrow in layers:
            joined = apply(attend, normalise(rows)).view(1, len(rows), 3, network.heads, -1)
            queries, keys, values = joined.permute(2, 0, 3, 1, 4)
            attended = functions.scaled_dot_product_attention(turn(queries), turn(keys), values)
            rows = rows + apply(merge, attended.transpose(1, 2).reshape(len(rows), -1))
            rows = rows + apply(narrow, functions.gelu(apply(widen, normalise(rows))))
            states.append(rows)
        if network.depth in settings.layers:
            states[-1] = normalise(rows) * last_norm[0] + last_norm[1]
        return torch.cat([functions.layer_norm(states[n], (network.width,)) for n in settings.layers], dim=1)

    def run(tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        try:
            with torch.inference_mode():
                return forward(torch.from_numpy(tokens).to(device)).cpu().numpy()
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
