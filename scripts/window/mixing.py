"""The depthwise convolution of a block. On a CPU, torch's own takes twice as long as the rest of training."""

import numba
import numpy as np
import torch
from torch.nn import functional


def mix(rows, taps, dilation: int):
    """Each channel of rows, (chains, L, channels), mixed along the chain by its column of taps."""
    if rows.device.type == "cpu":
        return _Mix.apply(rows, taps, dilation)
    return functional.conv1d(
        rows.mT, taps.T[:, None], padding="same", dilation=dilation, groups=len(taps.T)
    ).mT


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context, rows, taps, dilation):
        context.save_for_backward(rows, taps)
        context.dilation = dilation
        return torch.from_numpy(_mixed(_array(rows), _array(taps), dilation))

    @staticmethod
    def backward(context, slopes):
        (rows, taps), slopes = context.saved_tensors, _array(slopes)
        of_rows = _mixed(slopes, _array(taps.flip(0)), context.dilation)
        of_taps = _correlated(_array(rows), slopes, len(taps), context.dilation)
        return torch.from_numpy(of_rows), torch.from_numpy(of_taps), None


def _array(tensor):
    return tensor.detach().contiguous().numpy()


@numba.njit(fastmath=True)
def _mixed(rows, taps, dilation):
    mixed = np.zeros_like(rows)
    for chain in range(len(rows)):
        for tap in range(len(taps)):
            shift = (tap - len(taps) // 2) * dilation
            for place in range(max(0, -shift), rows.shape[1] - max(0, shift)):
                for channel in range(rows.shape[2]):
                    mixed[chain, place, channel] += rows[chain, place + shift, channel] * taps[tap, channel]
    return mixed


@numba.njit(fastmath=True)
def _correlated(rows, slopes, count, dilation):
    sums = np.zeros((count, rows.shape[2]), rows.dtype)
    for chain in range(len(rows)):
        for tap in range(count):
            shift = (tap - count // 2) * dilation
            for place in range(max(0, -shift), rows.shape[1] - max(0, shift)):
                for channel in range(rows.shape[2]):
                    sums[tap, channel] += rows[chain, place + shift, channel] * slopes[chain, place, channel]
    return sums
