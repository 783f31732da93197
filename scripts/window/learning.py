"""The training loop of a learned window."""

import itertools
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from segmenter._util.files import atomic_write
from segmenter.encoders import Encoder
from segmenter.encoders.profile import Profile

from . import relatives
from .examples import HEADS, Examples
from .network import Muon, Network
from .stages import Stage

_WEIGHTS = {"ss3": 1.0, "ss8": 0.7, "burial": 0.6, "disorder": 0.7}
_WARM_UP_STEPS, _CHECKPOINT_STEPS = 60, 1000
_VALIDATION_BATCH = 4000


@dataclass
class Lessons:
    labelled: Examples
    validation: Examples
    taught: Examples | None = None


def set_up_torch() -> None:
    torch.set_flush_denormal(True)
    # cuDNN makes a plan for every new length of chain, which takes longer than the work.
    torch.backends.cudnn.enabled = False


def new_network(encoder: Encoder, stage: Stage, device: torch.device | str) -> Network:
    if encoder.kind == "esm":
        shape, beside = encoder.settings.window, {"esm": encoder.bare.width}
    else:
        shape, beside = encoder.settings, {"profile": Profile.width} if encoder.needs_profile else {}
    return Network(shape, beside, stage.dropout, stage.input_dropout).to(device)


def learn(name: str, stage: Stage, encoder: Encoder, lessons: Lessons, work: Path) -> None:
    """Writes WORK/NAME-window.npz, and resumes from WORK/NAME.pt."""
    torch.manual_seed(0)
    device = lessons.labelled.codes.device
    network = new_network(encoder, stage, device)
    named = dict(network.named_parameters())
    hidden = ("widen.weight", "narrow.weight", "esm.weight")
    optimisers = [
        Muon([named.pop(key) for key in list(named) if key.endswith(hidden)], stage.rate, stage.decay),
        torch.optim.AdamW(named.values(), stage.rate, (0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    checkpoint, done, began = work / f"{name}.pt", 0, time.monotonic()
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, device)
        for part, state in zip([network, *optimisers], states, strict=True):
            part.load_state_dict(state)
    elif "esm" in network.beside:
        network.beside["esm"].measure(lessons.labelled.embeddings[:100_000])

    sources = [lessons.labelled.random_batches(stage.labelled, np.random.default_rng(1))]
    if stage.taught:
        sources.append(lessons.taught.random_batches(stage.taught, np.random.default_rng(2)))
    for step, batches in itertools.islice(enumerate(zip(*sources, strict=True), 1), done, stage.steps):
        for examples, places in zip([lessons.labelled, lessons.taught], batches, strict=False):
            predicted = network(*_varied_inputs(network, stage, examples, places))
            wanted = _by_head(examples.wanted[places])
            loss = -sum(weight * (predicted[head] * wanted[head]).sum() for head, weight in _WEIGHTS.items())
            (loss / (stage.labelled + stage.taught)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = stage.rate * min(step / _WARM_UP_STEPS, 1 - (step - 1) / stage.steps)
            optimiser.step()
        network.zero_grad()
        if step % _CHECKPOINT_STEPS == 0 or step == stage.steps:
            with atomic_write(checkpoint) as stream:
                torch.save([step, *(part.state_dict() for part in [network, *optimisers])], stream)
            print(f"{name}: step {step:,} after {time.monotonic() - began:.0f} s", flush=True)
    with atomic_write(work / f"{name}-window.npz") as stream:
        np.savez(stream, **network.arrays())
    print(f"{name}: {_validate(network.eval(), lessons.validation)}", flush=True)


def _varied_inputs(network: Network, stage: Stage, examples: Examples, places):
    codes = examples.codes[places].long()
    if "esm" in network.beside:
        return codes, {"esm": examples.embeddings[places]}
    if examples.frequencies is None:
        return codes, {}
    codes = relatives.mutated(codes, examples.frequencies[places], stage.mutated)
    if "profile" not in network.beside:
        return codes, {}
    scores = relatives.sampled_profile(codes, examples.frequencies[places], stage.shallow)
    return codes, {"profile": relatives.split_scores(scores)}


def _by_head(columns):
    return dict(zip(HEADS, columns.float().split(list(HEADS.values()), dim=-1), strict=True))


@torch.no_grad()
def _validate(network: Network, examples: Examples) -> str:
    """Accuracy and log loss of the network's own softmax."""
    outputs = torch.empty_like(examples.wanted)
    for places in examples.whole_batches(_VALIDATION_BATCH):
        codes, beside = examples.codes[places].long(), {}
        if "esm" in network.beside:
            beside["esm"] = examples.embeddings[places]
        if "profile" in network.beside:
            beside["profile"] = relatives.split_scores(
                relatives.whole_profile(codes, examples.frequencies[places])
            )
        predicted = network(codes, beside)
        outputs[places] = torch.cat([predicted[head] for head in HEADS], dim=-1)
    predicted, wanted = _by_head(outputs), _by_head(examples.wanted)
    figures = []
    for head, labels in wanted.items():
        if total := labels.sum():
            right = labels.gather(-1, predicted[head].argmax(-1, keepdim=True)).sum()
            figures.append(
                f"{head} {100 * right / total:.2f}% {-(labels * predicted[head]).sum() / total:.4f}"
            )
    return ", ".join(figures)
