"""Train the learned window of a bundled model. Needs torch. Run it again to resume.

python scripts/train_window.py PREPARED WORK STAGE [--device cuda]

Writes WORK/STAGE-window.npz. All but ESM-2 150M and 650M need WORK/taught.npz, from teach.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from preparation.pool import is_held_out
from window.chains import with_frequencies
from window.examples import Examples, labelled_examples, taught_examples
from window.language import Language
from window.learning import Lessons, learn, set_up_torch
from window.stages import STAGES

from segmenter.encoders import Encoder


def labelled_lessons(prepared: Path, encoder: Encoder, device: str) -> Lessons:
    def usable(table: str) -> Examples:
        pairs = with_frequencies(prepared, table)
        pairs = [pair for pair in pairs if table != "train.tsv" or not is_held_out(pair[0].cluster)]
        if encoder.needs_profile:
            # ProMod3 has profiles only for resolved residues, which would give disorder away.
            pairs = [(replace(chain, disorder=None), rows) for chain, rows in pairs if rows is not None]
        return labelled_examples(pairs, device)

    lessons = Lessons(usable("train.tsv"), usable("validation.tsv"))
    if encoder.kind == "esm":
        language = Language(encoder.settings, device)
        language.embed(lessons.labelled)
        language.embed(lessons.validation)
    return lessons


def add_taught(lessons: Lessons, work: Path, encoder: Encoder, device: str) -> None:
    lessons.taught = taught_examples(work / "taught.npz", device, encoder.needs_profile)
    if encoder.kind == "esm":
        lessons.language = Language(encoder.settings, device, draft=True)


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
        add_taught(lessons, options.work, stage.encoder, options.device)
    learn(options.stage, stage, stage.encoder, lessons, options.work)


if __name__ == "__main__":
    main()
