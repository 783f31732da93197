"""`segmenter predict`."""

import sys
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from segmenter.cli import options
from segmenter.cli.inputs import Tally, require_inputs
from segmenter.cli.messages import say

if TYPE_CHECKING:
    from segmenter.io.writers.formats import Classes, Format
    from segmenter.records import Prediction

_FORMAT_HELP = (
    "fas, tsv, jsonl, ss2, horiz, a3m, gff3, jalview, parquet or html.  "
    "[default: by the extension of -o, else fas]"
)
_OUTPUT_HELP = (
    "A file, or a folder (existing, or ending in /) for one file per record.  [default: standard output]"
)
_PICTURE_EXTENSIONS = (".svg", ".png", ".pdf")


def command(
    inputs: options.Inputs,
    model: options.ModelName = options.DEFAULT_MODEL,
    format_name: Annotated[
        str | None, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP, show_default=False)
    ] = "-",
    profile: options.Profile = None,
    strict: options.Strict = False,
    allow_nucleotides: options.AllowNucleotides = False,
    *,
    running: options.Running,
) -> None:
    """Predict the secondary structure of each protein."""
    from segmenter.io.writers.guard import InputGuard
    from segmenter.io.writers.sinks import write_output
    from segmenter.model import load_model, resolve_model

    output_format = _choose_format(format_name, output)
    require_inputs(inputs)
    guard = InputGuard([*inputs, resolve_model(model), *filter(None, [profile])])
    loaded = load_model(model, runtime=running.runtime)
    output_format.check_classes(loaded.classes)

    tally = Tally()
    proteins = tally.read(
        inputs, loaded, profiles=options.Profiles(profile), strict=strict, allow_nucleotides=allow_nucleotides
    )
    write_output(loaded.predict_many(proteins), output, output_format, guard)
    tally.summarise()


def _formats() -> "dict[str, Format]":
    from segmenter.io.writers.formats import FORMATS, Format

    class Report(Format):
        def write(self, predictions: "Iterable[Prediction]", classes: "Classes", stream: BinaryIO) -> None:
            from segmenter.plot import write_report

            write_report(predictions, stream)

    return {**FORMATS, "html": Report("html", (".html", ".htm"))}


def _choose_format(name: str | None, output: str) -> "Format":
    from segmenter.io.writers.formats import DEFAULT_FORMAT, format_of_path
    from segmenter.io.writers.sinks import is_folder

    if not output:
        raise typer.BadParameter("the path is empty", param_hint="-o")
    formats = _formats()
    if name is not None:
        if name.lower() not in formats:
            raise typer.BadParameter(f"{name!r} is not one of {', '.join(formats)}", param_hint="-f")
        if name.lower() == "parquet" and output == "-" and sys.stdout is not None and sys.stdout.isatty():
            raise typer.BadParameter("parquet is binary; name a file with -o", param_hint="-f")
        return formats[name.lower()]
    if is_folder(output):
        return DEFAULT_FORMAT
    if guessed := format_of_path(output, formats):
        return guessed
    extension = PurePath(output).suffix.lower()
    if extension in _PICTURE_EXTENSIONS:
        raise typer.BadParameter("pictures are drawn by `segmenter plot`", param_hint="-o")
    if extension not in ("", ".txt"):
        say(f"warning: {extension} is not a known format, so writing {DEFAULT_FORMAT.name}; see -f")
    return DEFAULT_FORMAT
