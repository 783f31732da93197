"""The depthwise convolution of a block. On a CPU, torch's own takes twice as long as the rest of training."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from segmenter._util.jit import jit

Floats = NDArray[np.float32]


def convolve(rows: Tensor, taps: Tensor, dilation: int) -> Tensor:
    """Each channel of rows, (chains, L, channels), convolved along the chain with its column of taps."""
    if rows.device.type == "cpu":
        return _Convolution.apply(rows, taps, dilation)
    return functional.conv1d(
        rows.mT, taps.T[:, None], padding="same", dilation=dilation, groups=len(taps.T)
    ).mT


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, taps: Tensor, dilation: int) -> Tensor:
        context.save_for_backward(rows, taps)
        context.dilation = dilation
        return torch.from_numpy(_convolved(_array(rows), _array(taps), dilation))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (rows, taps), by_output = context.saved_tensors, _array(gradient)
        by_rows = _convolved(by_output, _array(taps.flip(0)), context.dilation)
        by_taps = _correlated(_array(rows), by_output, len(taps), context.dilation)
        return torch.from_numpy(by_rows), torch.from_numpy(by_taps), None


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


@jit
def _convolved(rows: Floats, taps: Floats, dilation: int) -> Floats:
    result = np.zeros_like(rows)
    for chain in range(len(rows)):
        for place in range(rows.shape[1]):
            for tap in range(len(taps)):
                source = place + (tap - len(taps) // 2) * dilation
                if 0 <= source < rows.shape[1]:
                    for channel in range(rows.shape[2]):
                        result[chain, place, channel] += rows[chain, source, channel] * taps[tap, channel]
    return result


@jit
def _correlated(rows: Floats, gradient: Floats, count: int, dilation: int) -> Floats:
    sums = np.zeros((count, rows.shape[2]), rows.dtype)
    for chain in range(len(rows)):
        for place in range(rows.shape[1]):
            for tap in range(count):
                source = place + (tap - count // 2) * dilation
                if 0 <= source < rows.shape[1]:
                    for channel in range(rows.shape[2]):
                        sums[tap, channel] += rows[chain, source, channel] * gradient[chain, place, channel]
    return sums
