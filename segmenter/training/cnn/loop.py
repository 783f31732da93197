"""Training a CNN encoder: weighted cross-entropy, Muon for its matrices and AdamW for the rest."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from segmenter._util.files import atomic_write
from segmenter.encoders import Encoder
from segmenter.encoders.profile import Profile
from segmenter.training.cnn import augmentation
from segmenter.training.cnn.datasets import Dataset, Head
from segmenter.training.cnn.network import Network

_WARM_UP_STEPS, _CHECKPOINT_STEPS = 60, 250
_VALIDATION_BATCH = 4000
_MATRICES = ("up.weight", "down.weight", "esm.weight")


@dataclass(frozen=True)
class Schedule:
    heads: tuple[Head, ...]
    steps: int
    labelled: int  # residues in a step
    teacher: int = 0  # residues in a step that a teacher labelled
    rate: float = 0.003
    decay: float = 0.05
    dropout: float = 0.0
    input_dropout: float = 0.0
    mutated: float = 0.0  # the largest share of a chain's letters
    shallow: float = 0.0  # the share of labelled chains whose profile is a sample
    keep_starts: bool = False  # for targets that depend on the N terminus
    local: bool = False  # the network ignores the chain's mean, so that a distant domain changes nothing
    seed: int = 0
    bfloat16: bool = False  # faster on a GPU, or with AMX or AVX-512 BF16, and far slower on other CPUs


@dataclass
class Datasets:
    labelled: Dataset
    validation: Dataset
    teacher: Dataset | None = None


def train_cnn(
    encoder: Encoder,
    schedule: Schedule,
    datasets: Datasets,
    checkpoint: Path,
    progress: Callable[[str], None],
) -> dict[str, NDArray]:
    """The weights of the encoder's CNN and of its heads. It starts from the encoder's own, if it has any."""
    torch.manual_seed(schedule.seed)
    device = datasets.labelled.codes.device
    network = _new_network(encoder, schedule).to(device)
    named = dict(network.named_parameters())
    matrices = [named.pop(key) for key in list(named) if key.endswith(_MATRICES)]
    optimisers = [
        Muon(matrices, schedule.rate, schedule.decay, schedule.bfloat16),
        torch.optim.AdamW(named.values(), schedule.rate, (0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    done, began = 0, time.monotonic()
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, device)
        for part, state in zip([network, *optimisers], states, strict=True):
            part.load_state_dict(state)
    elif datasets.labelled.embeddings is not None:
        network.beside["esm"].measure(datasets.labelled.embeddings[:100_000])

    sources = [(datasets.labelled, schedule.labelled)]
    sources += [(datasets.teacher, schedule.teacher)] if datasets.teacher and schedule.teacher else []
    streams = [
        dataset.random_batches(residues, schedule.keep_starts, np.random.default_rng(seed))
        for seed, (dataset, residues) in enumerate(sources, 1 + len(sources) * schedule.seed)
    ]
    weights = torch.tensor([weight for head in schedule.heads for weight in head.weights], device=device)
    for step, batches in itertools.islice(enumerate(zip(*streams, strict=True), 1), done, schedule.steps):
        for (dataset, _), places in zip(sources, batches, strict=True):
            predicted = network(*_inputs(network, dataset, places, schedule), schedule.bfloat16)
            loss = -(predicted * dataset.soft_labels[places] * weights).sum()
            (loss / (schedule.labelled + schedule.teacher)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate * min(step / _WARM_UP_STEPS, 1 - (step - 1) / schedule.steps)
            optimiser.step()
        network.zero_grad()
        if step % _CHECKPOINT_STEPS == 0 or step == schedule.steps:
            with atomic_write(checkpoint) as stream:
                torch.save([step, *(part.state_dict() for part in [network, *optimisers])], stream)
            progress(f"step {step:,} after {time.monotonic() - began:.0f} s")
    network.round_matrices()
    progress(_validate(network.eval(), schedule.heads, datasets.validation))
    return network.arrays()


def _new_network(encoder: Encoder, schedule: Schedule) -> Network:
    if encoder.base:
        shape, beside = encoder.settings.window, {"esm": encoder.base.width}
    else:
        shape, beside = encoder.settings, {"profile": Profile.width} if encoder.needs_profile else {}
    sizes = [len(head.target.classes) for head in schedule.heads]
    network = Network(shape, beside, sizes, schedule.dropout, schedule.input_dropout)
    if encoder.arrays:
        network.start_from(encoder.arrays)
    if schedule.local:
        network.ignore_the_chain()
    return network


def _inputs(
    network: Network, dataset: Dataset, places: Tensor, schedule: Schedule | None = None
) -> tuple[Tensor, Mapping[str, Tensor]]:
    """The letters, and the tracks beside them. With a `schedule`, those of invented relatives."""
    codes = dataset.codes[places].long()
    if dataset.embeddings is not None:
        return codes, {"esm": dataset.embeddings[places]}
    if dataset.frequencies is None:
        return codes, {}
    frequencies = dataset.frequencies[places]
    if schedule:
        codes = augmentation.mutated(codes, frequencies, schedule.mutated)
    if "profile" not in network.beside:
        return codes, {}
    if schedule:
        scores = augmentation.sampled_profile(codes, frequencies, schedule.shallow)
    else:
        scores = augmentation.whole_profile(codes, frequencies)
    return codes, {"profile": augmentation.split_scores(scores)}


@torch.no_grad()
def _validate(network: Network, heads: tuple[Head, ...], dataset: Dataset) -> str:
    """Accuracy and log loss of the network's own softmax."""
    outputs = torch.empty_like(dataset.soft_labels)
    for places in dataset.whole_batches(_VALIDATION_BATCH):
        outputs[places] = network(*_inputs(network, dataset, places))
    columns = (each.split(network.head_sizes, dim=-1) for each in (outputs, dataset.soft_labels))
    figures = []
    for head, predicted, labels in zip(heads, *columns, strict=True):
        if total := labels.sum():
            right = labels.gather(-1, predicted.argmax(-1, keepdim=True)).sum()
            loss = -(labels * predicted).sum()
            figures.append(f"{head.target.name} {100 * right / total:.2f}% {loss / total:.4f}")
    return ", ".join(figures)


class Muon(torch.optim.Optimizer):
    """Momentum that is made nearly orthogonal (Jordan et al. 2024), for all matrices of a shape at once."""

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
