"""Train the learned window of a bundled model. Needs torch. Run it again to resume.

python scripts/train_window.py PREPARED WORK STAGE [--device cuda]

Writes WORK/STAGE-window.npz. The stage fast needs WORK/taught.npz, from teach.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from preparation.pool import is_held_out
from window.chains import with_frequencies
from window.examples import Examples, labelled_examples, taught_examples
from window.learning import Lessons, learn, set_up_torch
from window.stages import STAGES

from segmenter import Runtime
from segmenter.encoders import Encoder, cache


def labelled_lessons(prepared: Path, encoder: Encoder, device: str) -> Lessons:
    def usable(table: str) -> Examples:
        pairs = with_frequencies(prepared, table)
        pairs = [pair for pair in pairs if table != "train.tsv" or not is_held_out(pair[0].cluster)]
        if encoder.needs_profile:
            # ProMod3 has profiles only for resolved residues, which would give disorder away.
            pairs = [(replace(chain, disorder=None), rows) for chain, rows in pairs if rows is not None]
        examples = labelled_examples(pairs, device)
        if encoder.kind == "esm":
            rows = np.empty((len(examples.codes), encoder.bare.width), np.float16)
            for start, (chain, _) in zip(examples.starts, pairs, strict=True):
                embedding = cache.encode(encoder.bare, [chain.protein], Runtime(device))[0]
                rows[start : start + len(embedding)] = embedding
            examples.embeddings = torch.from_numpy(rows).to(device)
        return examples

    return Lessons(usable("train.tsv"), usable("validation.tsv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    stage = STAGES[options.stage]
    set_up_torch()
    lessons = labelled_lessons(options.prepared, stage.encoder, options.device)
    if stage.taught:
        lessons.taught = taught_examples(options.work / "taught.npz", options.device)
    learn(options.stage, stage, stage.encoder, lessons, options.work)


if __name__ == "__main__":
    main()
