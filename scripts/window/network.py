"""The learned window in torch. segmenter/encoders/window.py runs the same network without torch."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from segmenter._util.jit import jit
from segmenter._util.jit.vectors import LANES, broadcast, load, multiply_add, store
from segmenter.alphabet import RESIDUES
from segmenter.encoders.profile import Profile
from segmenter.encoders.window import TAPS, WindowSettings, sees_the_chain

from .examples import HEADS


@jit
def _convolve(rows, taps, dilation):
    chains, length, channels = rows.shape
    out = np.empty_like(rows)
    nothing = np.zeros(1, dtype=np.float32)
    for row in range(chains * length):
        position = row % length
        for lane in range(0, channels, LANES):
            total = broadcast(nothing, 0)
            for tap in range(TAPS):
                shift = (tap - TAPS // 2) * dilation
                if 0 <= position + shift < length:
                    source = load(rows, (row + shift) * channels + lane)
                    total = multiply_add(source, load(taps, tap * channels + lane), total)
            store(out, row * channels + lane, total)
    return out


@jit
def _tap_gradients(rows, slopes, dilation):
    chains, length, channels = rows.shape
    out = np.zeros((TAPS, channels), dtype=np.float32)
    for row in range(chains * length):
        position = row % length
        for tap in range(TAPS):
            shift = (tap - TAPS // 2) * dilation
            if 0 <= position + shift < length:
                for lane in range(0, channels, LANES):
                    source, place = load(rows, (row + shift) * channels + lane), tap * channels + lane
                    store(
                        out,
                        place,
                        multiply_add(source, load(slopes, row * channels + lane), load(out, place)),
                    )
    return out


class Depthwise(torch.autograd.Function):
    """A convolution of each channel alone. Torch's own would cost as much as all the matrix products."""

    @staticmethod
    def forward(context, rows, taps, dilation):
        context.save_for_backward(rows, taps)
        context.dilation = dilation
        return torch.from_numpy(_convolve(rows.detach().numpy(), taps.detach().numpy(), dilation))

    @staticmethod
    def backward(context, slopes):
        rows, taps = (saved.detach().numpy() for saved in context.saved_tensors)
        slopes = slopes.contiguous().numpy()
        by_rows = _convolve(slopes, taps, -context.dilation)
        return (
            torch.from_numpy(by_rows),
            torch.from_numpy(_tap_gradients(rows, slopes, context.dilation)),
            None,
        )


class Block(nn.Module):
    def __init__(self, shape: WindowSettings, number: int) -> None:
        super().__init__()
        self.dilation = shape.dilations[number]
        taps = 0.2 * torch.randn(TAPS, shape.channels)
        taps[TAPS // 2] += 0.3
        self.taps = nn.Parameter(taps)
        self.widen = nn.Linear(shape.channels, shape.hidden)
        self.narrow = nn.Linear(shape.hidden, shape.channels)
        self.chain = nn.Linear(shape.channels, shape.channels) if sees_the_chain(number) else None

    def forward(self, rows):
        if self.chain:
            rows = rows + self.chain(rows.mean(dim=1, keepdim=True))
        mixed = functional.layer_norm(Depthwise.apply(rows, self.taps, self.dilation), rows.shape[-1:])
        wide = self.widen(mixed.flatten(0, 1)).relu_()
        return self.narrow(wide).add_(rows.flatten(0, 1)).view_as(rows)


class Network(nn.Module):
    def __init__(self, shape: WindowSettings) -> None:
        super().__init__()
        self.letters = nn.Parameter(0.5 * torch.randn(len(RESIDUES), shape.channels))
        self.profile = nn.Linear(Profile.width, shape.channels) if shape.reads_profile else None
        self.blocks = nn.Sequential(*(Block(shape, number) for number in range(len(shape.dilations))))
        self.features = nn.Linear(shape.channels, shape.width)
        self.heads = nn.Linear(shape.width, sum(HEADS.values()))

    def forward(self, codes, profiles=None):
        """From codes, (chains, L), to each head's log-probabilities."""
        rows = functional.embedding(codes, self.letters)
        if self.profile:
            rows = rows + self.profile(profiles)
        features = self.features(functional.layer_norm(self.blocks(rows), rows.shape[-1:]))
        logits = self.heads(features).split(list(HEADS.values()), dim=-1)
        return {
            name: part - part.logsumexp(-1, keepdim=True) for name, part in zip(HEADS, logits, strict=True)
        }

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights as the encoder names them, with matrices as (inputs, outputs)."""
        return {
            name.replace(".", "/"): (value.T if name.endswith("weight") else value).numpy().astype(np.float16)
            for name, value in self.state_dict().items()
        }


class Muon(torch.optim.Optimizer):
    """Momentum that is made nearly orthogonal. Torch's own uses bfloat16, which is slow on most CPUs."""

    def __init__(self, matrices, rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
            is_tall = update.shape[0] > update.shape[1]
            update = (update.T if is_tall else update) / (update.norm() + 1e-9)
            for _ in range(5):
                gram = update @ update.T
                polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                update = torch.addmm(update, polynomial, update, beta=3.4445)
            matrix.mul_(1 - group["lr"] * group["decay"])
            matrix.sub_(update.T if is_tall else update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)
