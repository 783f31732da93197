"""How the time of `predict --aligned -m profile` grows with the rows of an alignment.

python -m scripts.measure.aligned [--rows N]

It times N rows and ten times as many, in CPU seconds and without start-up, and fails if the ratio is over 13.
"""

import argparse
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from segmenter.alphabet import AMINO_ACIDS
from segmenter.cli import main as segmenter

COLUMNS = 60
WORST_RATIO = 13


def write_family(path: Path, rows: int) -> None:
    """Each row differs from an ancestor in a third of its residues, and has gaps of its own."""
    rng = random.Random(0)
    ancestor = rng.choices(AMINO_ACIDS, k=COLUMNS)
    with path.open("w") as stream:
        for number in range(rows):
            row = (rng.choices([letter, rng.choice(AMINO_ACIDS), "-"], [6, 3, 1])[0] for letter in ancestor)
            stream.write(f">row{number}\n{''.join(row)}\n")


def seconds_for(rows: int) -> float:
    with TemporaryDirectory() as folder:
        write_family(family := Path(folder, "family.afa"), rows)
        options = ["--aligned", "-m", "profile", "-j", "1", "--quiet", "-o", f"{folder}/out.fas"]
        started = time.process_time()
        if segmenter(["predict", str(family), *options]):
            sys.exit("the prediction failed")
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    rows = parser.parse_args().rows
    seconds_for(2)  # imports and compiles
    few, many = seconds_for(rows), seconds_for(10 * rows)
    print(f"{rows:,} rows: {few:.1f} s; {10 * rows:,} rows: {many:.1f} s; ratio {many / few:.1f}")
    sys.exit(many / few > WORST_RATIO)


if __name__ == "__main__":
    main()
