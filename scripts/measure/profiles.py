"""Compare the profiles that segmenter computes from alignments with PSI-BLAST's, on real families.

    python -m scripts.measure.profiles PROTEINS.fasta[.gz] [--queries N] [--keep DIR]

MMseqs2 gathers the homologues of randomly chosen proteins from the same file. Needs mmseqs and psiblast;
if hhmake is installed, profiles converted from its .hhm files are compared too.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from segmenter.inputs.proteins import read_proteins
from segmenter.profiles import read_profile

TARGET = 0.9
FEWEST_ROWS = 4
LENGTHS = range(80, 501)


def run(*command: object) -> None:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{command[0]} failed:\n{result.stdout[-1000:]}{result.stderr}")


def gather_families(database: Path, folder: Path, count: int, threads: int, seed: int) -> None:
    """Write the hits of each query as aligned FASTA, on the query's columns."""
    proteins = read_proteins(database, on_skip=lambda _: None, on_note=lambda _: None)
    candidates = [protein.sequence for protein in proteins if len(protein.sequence) in LENGTHS]
    queries = random.Random(seed).sample(candidates, min(count, len(candidates)))
    hits = folder / "hits.tsv"
    (folder / "queries.fasta").write_text("".join(f">{n}\n{query}\n" for n, query in enumerate(queries)))
    run(
        *("mmseqs", "easy-search", folder / "queries.fasta", database, hits, folder / "mmseqs"),
        *("-s", 7.5, "-e", 1e-3, "--threads", threads, "--format-output", "query,qstart,qaln,taln"),
    )
    families: dict[int, list[str]] = defaultdict(list)
    for hit in hits.read_text().splitlines():
        number, start, ours, theirs = hit.split("\t")
        row = "-" * (int(start) - 1) + "".join(b for a, b in zip(ours, theirs, strict=True) if a != "-")
        families[int(number)].append(row.ljust(len(queries[int(number)]), "-"))
    for index, found in families.items():
        rows = dict.fromkeys([queries[index], *found])
        if len(rows) >= FEWEST_ROWS:
            (folder / f"{index}.afa").write_text("".join(f">row{n}\n{row}\n" for n, row in enumerate(rows)))


def psiblast_scores(alignment: Path) -> np.ndarray:
    # psiblast writes the profile of the alignment only if it then finds a hit.
    subject, pssm = alignment.with_suffix(".query"), alignment.with_suffix(".pssm")
    subject.write_text("\n".join(alignment.read_text().splitlines()[:2]) + "\n")
    run("psiblast", "-in_msa", alignment, "-subject", subject, "-out_ascii_pssm", pssm)
    return scores_of(pssm)


def hhmake_scores(alignment: Path) -> np.ndarray:
    run("hhmake", "-i", alignment, "-o", alignment.with_suffix(".hhm"), "-M", "first")
    return scores_of(alignment.with_suffix(".hhm"))


def scores_of(path: Path) -> np.ndarray:
    return np.ravel(np.asarray(read_profile(path).profile))


def report(title: str, ours: list[np.ndarray], references: list[np.ndarray]) -> float:
    """Print the agreement, and return the correlation of the worst family."""
    each = [np.corrcoef(pair)[0, 1] for pair in zip(ours, references, strict=True)]
    computed, reference = np.concatenate(ours), np.concatenate(references)
    slope, intercept = np.polyfit(reference, computed, 1)
    print(
        f"{title}: correlation {np.corrcoef(computed, reference)[0, 1]:.3f} "
        f"(by family: median {np.median(each):.3f}, lowest {min(each):.3f}); "
        f"ours = {slope:.3f} * psiblast {intercept:+.2f}; "
        f"standard deviation {computed.std():.2f} against {reference.std():.2f}"
    )
    return min(each)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("proteins", type=Path, help="a FASTA file of many proteins")
    parser.add_argument("--queries", type=int, default=30)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--keep", type=Path, help="keep the families in this folder, and reuse any that it has"
    )
    options = parser.parse_args()
    if missing := [program for program in ("mmseqs", "psiblast") if not shutil.which(program)]:
        sys.exit(f"install {' and '.join(missing)} first")

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.glob("*.afa")):
            gather_families(options.proteins, folder, options.queries, options.threads, options.seed)
        alignments = sorted(folder.glob("*.afa"))
        if not alignments:
            sys.exit("no query has enough homologues; try more queries")
        depths = [alignment.read_text().count(">") for alignment in alignments]
        print(
            f"{len(depths)} families of {min(depths)} to {max(depths)} rows, median {np.median(depths):.0f}"
        )
        references = [psiblast_scores(alignment) for alignment in alignments]
        lowest = report("from the alignment", [scores_of(alignment) for alignment in alignments], references)
        if shutil.which("hhmake"):
            report("through hhmake", [hhmake_scores(alignment) for alignment in alignments], references)
    return 0 if lowest >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
