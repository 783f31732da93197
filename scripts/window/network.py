"""The learned window in torch. segmenter/encoders/convolutions.py runs the same network without torch."""

from collections import defaultdict

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from segmenter.alphabet import RESIDUES
from segmenter.encoders.convolutions import TAPS, Shape, sees_the_chain

from .examples import HEADS
from .mixing import mix


class ChainDropout(nn.Dropout):
    """Drops a column along a whole chain, so that neighbours cannot stand in for it."""

    def forward(self, rows):
        return rows * super().forward(torch.ones_like(rows[:, :1])) if self.training and self.p else rows


class Block(nn.Module):
    def __init__(self, shape: Shape, number: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.dropout = shape.dilations[number], ChainDropout(dropout)
        taps = 0.2 * torch.randn(TAPS, shape.channels)
        taps[TAPS // 2] += 0.3
        self.taps = nn.Parameter(taps)
        self.widen = nn.Linear(shape.channels, shape.hidden)
        self.narrow = nn.Linear(shape.hidden, shape.channels)
        self.chain = nn.Linear(shape.channels, shape.channels) if sees_the_chain(number) else None

    def forward(self, rows):
        if self.chain:
            rows = rows + self.chain(rows.mean(dim=1, keepdim=True))
        mixed = mix(rows, self.taps, self.dilation)
        wide = self.widen(functional.layer_norm(mixed, rows.shape[-1:])).relu()
        return rows + self.narrow(self.dropout(wide))


class Standardised(nn.Linear):
    """A layer on columns that it first standardises, as a few of ESM-2's dwarf the rest."""

    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__(inputs, outputs)
        self.dropout = ChainDropout(dropout)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def measure(self, sample) -> None:
        self.mean, self.scale = sample.float().mean(dim=0), 1 / sample.float().std(dim=0).clamp(min=1e-2)

    def forward(self, rows):
        return super().forward(self.dropout((rows - self.mean) * self.scale))

    def folded(self):
        weight = (self.weight * self.scale).half().float()
        return {"weight": weight, "bias": self.bias - (weight * self.mean).sum(dim=1)}


class Network(nn.Module):
    def __init__(self, shape: Shape, beside: dict[str, int], dropout: float = 0, input_dropout: float = 0):
        super().__init__()
        self.letters = nn.Parameter(0.5 * torch.randn(len(RESIDUES), shape.channels))
        self.beside = nn.ModuleDict(
            {name: Standardised(width, shape.channels, input_dropout) for name, width in beside.items()}
        )
        self.blocks = nn.Sequential(
            *(Block(shape, number, dropout) for number in range(len(shape.dilations)))
        )
        self.features = nn.Linear(shape.channels, shape.width)
        self.heads = nn.Linear(shape.width, sum(HEADS.values()))

    def forward(self, codes, beside):
        """From codes, (chains, L), to the log-probabilities of each head."""
        with torch.autocast(codes.device.type, torch.bfloat16, enabled=self.training):
            rows = functional.embedding(codes.long(), self.letters)
            for name, layer in self.beside.items():
                rows = rows + layer(beside[name])
            rows = functional.layer_norm(self.blocks(rows), rows.shape[-1:])
        logits = self.heads(self.features(rows)).split(list(HEADS.values()), dim=-1)
        return {name: part.log_softmax(-1) for name, part in zip(HEADS, logits, strict=True)}

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """The weights as the encoder names them, with matrices as (inputs, outputs)."""
        named = {name: value for name, value in self.named_parameters() if not name.startswith("beside")}
        for name, layer in self.beside.items():
            named |= {f"{name}.{part}": value for part, value in layer.folded().items()}
        return {
            name.replace(".", "/"): (value.T if name.endswith("weight") else value).half().cpu().numpy()
            for name, value in named.items()
        }


class Muon(torch.optim.Optimizer):
    """Momentum that is made nearly orthogonal. Unlike torch's, it treats all matrices of a shape at once."""

    def __init__(self, matrices, rate: float, decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[tuple(sorted(matrix.shape))].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        def lying(matrix):
            return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix

        for group in self.param_groups:
            slopes = torch.stack([lying(matrix.grad) for matrix in group["params"]])
            momentum = self.state[group["params"][0]].setdefault("momentum", torch.zeros_like(slopes))
            updates = slopes.lerp(momentum.lerp_(slopes, 0.05), 0.95)
            updates /= updates.norm(dim=(1, 2), keepdim=True) + 1e-9
            updates = updates.bfloat16()
            for _ in range(5):
                gram = updates @ updates.mT
                polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                updates = torch.baddbmm(updates, polynomial, updates, beta=3.4445)
            updates = updates.float() * (-0.2 * updates.shape[-1] ** 0.5 / group["decay"])
            for matrix, update in zip(group["params"], updates, strict=True):
                lying(matrix).lerp_(update, group["lr"] * group["decay"])  # decays and moves in one pass
