"""The Muon optimiser (Jordan et al. 2024): momentum that is made nearly orthogonal."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Unlike torch's, it treats all matrices of a shape at once."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float, bfloat16: bool) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[tuple(sorted(matrix.shape))].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": rate, "decay": decay})
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            gradients = torch.stack([_wide(matrix.grad) for matrix in group["params"]])
            momentum = self.state[group["params"][0]].setdefault("momentum", torch.zeros_like(gradients))
            updates = gradients.lerp(momentum.lerp_(gradients, 0.05), 0.95)
            updates /= updates.norm(dim=(1, 2), keepdim=True) + 1e-9
            updates = updates.to(self._dtype)
            for _ in range(5):  # Newton-Schulz iterations
                gram = updates @ updates.mT
                polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                updates = torch.baddbmm(updates, polynomial, updates, beta=3.4445)
            updates = updates.float() * (-0.2 * updates.shape[-1] ** 0.5 / group["decay"])
            for matrix, update in zip(group["params"], updates, strict=True):
                _wide(matrix).lerp_(update, group["lr"] * group["decay"])  # decays and moves in one pass


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix
