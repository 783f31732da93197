"""Arguments and options that several commands share."""

from typing import Annotated

import typer

DEFAULT_MODEL = "fast"
DEFAULT_DEVICE = "cpu"

# Paths are kept as typed, because Path would drop a final slash and turn "./-" into "-".
Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT",
        help="FASTA, GenBank or UniProt files, alignments or PSSMs, compressed or not; - is standard input.",
        show_default=False,
    ),
]
ModelName = Annotated[
    str,
    typer.Option("--model", "-m", metavar="MODEL", help="A name from `segmenter models`, or a model file."),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", metavar="N", min=1, help="Cores to use.  [default: all]", show_default=False
    ),
]
Profile = Annotated[
    str | None,
    typer.Option(
        "--profile",
        metavar="PATH",
        help="An alignment or PSSM, or a folder of them named by record id, for a profile model.",
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Stop at the first bad record instead of skipping it.")
]
AllowNucleotides = Annotated[
    bool, typer.Option("--allow-nucleotides", help="Predict records that look like DNA or RNA as proteins.")
]
Device = Annotated[
    str, typer.Option("--device", metavar="DEVICE", help="Where ESM-2 runs: cpu, cuda, cuda:N or mps.")
]
EsmWeights = Annotated[
    str | None,
    typer.Option("--esm-weights", metavar="FOLDER", help="ESM-2 weights to use instead of downloading them."),
]
