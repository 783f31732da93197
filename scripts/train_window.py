"""Train the convolutional encoder of `fast` or of `profile`. Needs torch. Run it again to resume.

python scripts/train_window.py PREPARED WORK {start,fast,profile}

`start` learns from the labelled chains. The other two go on from it, with a falling rate: `fast` adds the
proteins in WORK/taught.npz (see teach.py), and `profile` adds profiles. Each writes WORK/NAME-window.npz.
"""

import argparse
import itertools
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from window import examples
from window.examples import HEADS
from window.network import Muon, Network

from segmenter._util.files import atomic_write
from segmenter.alphabet import SCHEMES
from segmenter.encoders.profile import split_scores
from segmenter.encoders.window import WindowSettings

RATE, DECAY, WARM_UP = 0.004, 0.03, 200_000
CHECKPOINT_RESIDUES = 1_000_000
REDUCE = torch.eye(3)[SCHEMES["standard"].encode("".join(SCHEMES["none"].classes))]


class Stage(NamedTuple):
    residues: int
    last_rate: float  # as a share of the first


STAGES = {"start": Stage(14_000_000, 1), "fast": Stage(12_000_000, 0), "profile": Stage(8_000_000, 0)}


def tensors(batch, rng, reads_profile, augment=True):
    """Codes, profile features and labels. Longer chains lose an end, so that nothing needs padding."""
    length = min(len(example.codes) for example in batch)
    columns = []
    for example in batch:
        part = slice(length) if rng.random() < 0.5 else slice(-length, None)
        codes = examples.mutated(example, rng, 0.3 if reads_profile else 0.6) if augment else example.codes
        profile = examples.sampled_profile(codes, example.frequencies, rng) if reads_profile else codes
        columns.append((codes[part].astype(np.int64), profile[part], example.wanted[part].astype(np.float32)))
    codes, profiles, wanted = map(np.stack, zip(*columns, strict=True))
    profiles = torch.from_numpy(split_scores(profiles)) if reads_profile else None
    parts = torch.from_numpy(wanted).split(list(HEADS.values()), dim=-1)
    return torch.from_numpy(codes), profiles, dict(zip(HEADS, parts, strict=True))


def with_three_states(predicted, wanted):
    return predicted | {"ss3": (predicted["ss8"].exp() @ REDUCE).log()}, wanted | {
        "ss3": wanted["ss8"] @ REDUCE
    }


def loss_of(predicted, wanted):
    predicted, wanted = with_three_states(predicted, wanted)
    weights = {"ss3": 1.0, "ss8": 0.7, "burial": 0.6, "disorder": 0.7}
    return -sum(weight * (predicted[name] * wanted[name]).sum() for name, weight in weights.items())


@torch.no_grad()
def validate(network, validation, reads_profile):
    rng, totals = np.random.default_rng(0), {}
    for batch in examples.batches(validation, rng):
        codes, profiles, wanted = tensors(batch, rng, reads_profile, augment=False)
        predicted, wanted = with_three_states(network(codes, profiles), wanted)
        for name, labels in wanted.items():
            right = labels.gather(-1, predicted[name].argmax(-1, keepdim=True)).sum()
            sums = np.array([100 * right, -(labels * predicted[name]).sum(), labels.sum()])
            totals[name] = totals.get(name, 0) + sums
    return ", ".join(
        f"{name} {sums[0] / sums[2]:.2f}% {sums[1] / sums[2]:.4f}" for name, sums in totals.items() if sums[2]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("stage", choices=STAGES)
    options = parser.parse_args()
    stage, reads_profile = STAGES[options.stage], options.stage == "profile"
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)

    def usable(table):
        pairs = examples.with_frequencies(options.prepared, table)
        if not reads_profile:
            return pairs
        # ProMod3 has profiles only for resolved residues, which would give disorder away.
        return [(replace(chain, disorder=None), rows) for chain, rows in pairs if rows is not None]

    training = examples.labelled_examples(
        [pair for pair in usable("train.tsv") if not examples.is_held_out(pair[0])]
    )
    validation = examples.labelled_examples(usable("validation.tsv"))
    if options.stage == "fast":
        training += examples.taught_examples(options.work / "taught.npz")

    network = Network(WindowSettings(reads_profile=reads_profile))
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name in list(named) if name.endswith(("widen.weight", "narrow.weight"))]
    optimisers = [
        Muon(matrices, RATE, DECAY),
        torch.optim.AdamW(named.values(), RATE, (0.9, 0.98), weight_decay=0.01),
    ]
    checkpoint, step, seen = options.work / f"{options.stage}.pt", 0, 0
    if checkpoint.exists():
        step, seen, *states = torch.load(checkpoint)
        for part, state in zip([network, *optimisers], states, strict=True):
            part.load_state_dict(state)
    elif options.stage != "start":
        network.load_state_dict(torch.load(options.work / "start.pt")[2], strict=not reads_profile)
        if reads_profile:
            network.profile.weight.data *= 0.3

    seed = list(STAGES).index(options.stage)
    passes = (
        examples.batches(training, np.random.default_rng([seed, number])) for number in itertools.count()
    )
    for batch in itertools.islice(itertools.chain.from_iterable(passes), step, None):
        if seen >= stage.residues:
            break
        codes, profiles, wanted = tensors(batch, np.random.default_rng([seed, step, 1]), reads_profile)
        step, seen = step + 1, seen + codes.numel()
        (loss_of(network(codes, profiles), wanted) / 3500).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        share = min(seen / WARM_UP, 1 - (1 - stage.last_rate) * min(seen / stage.residues, 1))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * share
            optimiser.step()
        network.zero_grad()
        if seen % CHECKPOINT_RESIDUES < codes.numel():
            with atomic_write(checkpoint) as stream:
                torch.save([step, seen, *(part.state_dict() for part in [network, *optimisers])], stream)
            figures = validate(network, validation, reads_profile)
            print(f"{seen:,} residues, {time.process_time():.0f} CPU seconds: {figures}", flush=True)
    with atomic_write(options.work / f"{options.stage}-window.npz") as stream:
        np.savez(stream, **network.arrays())


if __name__ == "__main__":
    main()
