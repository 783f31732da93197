"""The CNN encoder in torch. segmenter.encoders runs the same network without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from segmenter._util.jit import jit
from segmenter.alphabet import RESIDUES
from segmenter.encoders.convolutions import TAPS, Shape, sees_the_chain
from segmenter.encoders.encoder import Floats

_STORED_NAMES = {"up": "widen", "down": "narrow"}  # of the feed-forward layers, in model files
_STEPS_PER_DEVIATION = 20


class ChainDropout(nn.Dropout):
    """Drops a column along a whole chain, so that neighbours cannot stand in for it."""

    def forward(self, rows: Tensor) -> Tensor:
        return rows * super().forward(torch.ones_like(rows[:, :1])) if self.training and self.p else rows


class Block(nn.Module):
    def __init__(self, shape: Shape, number: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.dropout = shape.dilations[number], ChainDropout(dropout)
        taps = 0.2 * torch.randn(TAPS, shape.channels)
        taps[TAPS // 2] += 0.3
        self.taps = nn.Parameter(taps)
        self.up = nn.Linear(shape.channels, shape.hidden)
        self.down = nn.Linear(shape.hidden, shape.channels)
        self.chain = nn.Linear(shape.channels, shape.channels) if sees_the_chain(number) else None

    def forward(self, rows: Tensor) -> Tensor:
        if self.chain:
            rows = rows + self.chain(rows.mean(dim=1, keepdim=True))
        convolved = convolve(rows, self.taps, self.dilation)
        hidden = self.up(functional.layer_norm(convolved, rows.shape[-1:])).relu_()
        return rows + self.down(self.dropout(hidden))


class Standardised(nn.Linear):
    """A layer on columns that it first standardises, as a few of ESM-2's dwarf the rest."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__(inputs, outputs)
        self.dropout = ChainDropout(dropout)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def measure(self, sample: Tensor) -> None:
        self.mean, self.scale = sample.float().mean(dim=0), 1 / sample.float().std(dim=0).clamp(min=1e-2)

    def forward(self, rows: Tensor) -> Tensor:
        scale = self.dropout(self.scale.expand(len(rows), 1, -1))
        return super().forward(rows.to(scale.dtype, copy=True).sub_(self.mean).mul_(scale))

    def folded(self) -> dict[str, Tensor]:
        weight = (self.weight * self.scale).half().float()
        return {"weight": weight, "bias": self.bias - (weight * self.mean).sum(dim=1)}


class Network(nn.Module):
    """`beside` has the width of each track that it reads beside the letters, and `heads` their sizes."""

    def __init__(
        self,
        shape: Shape,
        beside: Mapping[str, int],
        heads: list[int],
        dropout: float = 0,
        input_dropout: float = 0,
    ) -> None:
        super().__init__()
        self.letters = nn.Parameter(0.5 * torch.randn(len(RESIDUES), shape.channels))
        self.beside = nn.ModuleDict(
            {name: Standardised(width, shape.channels, input_dropout) for name, width in beside.items()}
        )
        blocks = [Block(shape, number, dropout) for number in range(len(shape.dilations))]
        self.blocks = nn.Sequential(*blocks)
        self.features = nn.Linear(shape.channels, shape.width)
        self.heads, self.head_sizes = nn.Linear(shape.width, sum(heads)), heads

    def forward(self, codes: Tensor, beside: Mapping[str, Tensor], bfloat16: bool = False) -> Tensor:
        """From codes, (chains, L), to the log-probabilities of the heads, side by side."""
        with torch.autocast(codes.device.type, torch.bfloat16, enabled=bfloat16):
            rows = functional.embedding(codes.long(), self.letters)
            for name, layer in self.beside.items():
                rows = rows + layer(beside[name])
            rows = functional.layer_norm(self.blocks(rows), rows.shape[-1:])
        logits = self.heads(self.features(rows)).split(self.head_sizes, dim=-1)
        return torch.cat([part.log_softmax(-1) for part in logits], dim=-1)

    @torch.no_grad()
    def arrays(self) -> dict[str, NDArray]:
        """The weights as the encoder names them."""
        named = {name: value for name, value in self.named_parameters() if not name.startswith("beside")}
        for name, layer in self.beside.items():
            named |= {f"{name}.{part}": value for part, value in layer.folded().items()}
        return {_stored(name): _oriented(name, value).half().cpu().numpy() for name, value in named.items()}

    @torch.no_grad()
    def start_from(self, arrays: Mapping[str, NDArray]) -> None:
        """Take the letters, the profile's layer and the blocks of an encoder of the same shape."""
        for name, value in self.named_parameters():
            if name.startswith(("letters", "beside.profile", "blocks")):
                _oriented(name, value).copy_(torch.tensor(arrays[_stored(name.removeprefix("beside."))]))

    def ignore_the_chain(self) -> None:
        """Hold at zero the weights that read the chain's mean."""
        for name, value in self.named_parameters():
            if name.endswith("chain.weight"):
                value.requires_grad_(False).zero_()

    @torch.no_grad()
    def round_matrices(self) -> None:
        """Saves two fifths of a model file, for half of the error that int8 makes when it predicts."""
        for layer in self.blocks.modules():
            if isinstance(layer, nn.Linear) and layer.weight.requires_grad:
                layer.weight.copy_(_rounded(layer.weight))
        for layer in self.beside.values():
            layer.weight.copy_(_rounded(layer.weight * layer.scale) / layer.scale)


def _rounded(weight: Tensor) -> Tensor:
    """The step is a power of two for each input, so that the low bits are zeros, which compress."""
    step = (weight.square().mean(dim=0).sqrt() / _STEPS_PER_DEVIATION).log2().round().exp2()
    return (weight / step).round() * step + 0.0  # the sum turns negative zeros into zeros


def _stored(name: str) -> str:
    return "/".join(_STORED_NAMES.get(part, part) for part in name.split("."))


def _oriented(name: str, value: Tensor) -> Tensor:
    """The encoder's matrices are (inputs, outputs)."""
    return value.T if name.endswith("weight") else value


def convolve(rows: Tensor, taps: Tensor, dilation: int) -> Tensor:
    """Each channel of rows, (chains, L, channels), convolved along the chain with its column of taps.

    On a CPU, torch's own depthwise convolution takes twice as long as the rest of training.
    """
    if rows.device.type == "cpu":
        return _Convolution.apply(rows, taps, dilation)
    filters = taps.T[:, None]
    return functional.conv1d(rows.mT, filters, padding="same", dilation=dilation, groups=len(filters)).mT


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
