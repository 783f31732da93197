"""`segmenter predict`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter.cli import options
from segmenter.cli.inputs import Tally, require_inputs
from segmenter.cli.messages import say
from segmenter.errors import InputError

if TYPE_CHECKING:
    from segmenter.model.model import Model
    from segmenter.writers.kinds import Format

_FORMAT_HELP = (
    "fas, tsv, csv, segments, jsonl, parquet, gff3, jalview, caid, ss2, horiz, a3m, pml, cxc, html, svg, png "
    "or pdf.  [default: by the extension of -o, else fas]"
)
_OUTPUT_HELP = (
    "A file, or a folder (existing, or ending in /) for one file per record.  [default: standard output]"
)


def command(
    inputs: options.Inputs,
    model: options.ModelName = options.DEFAULT_MODEL,
    format_name: Annotated[
        str | None, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP, show_default=False)
    ] = "-",
    targets: options.Targets = None,
    aligned: options.Aligned = False,
    *,
    profiles: options.Profiles,
    strict: options.Strict = False,
    allow_nucleotides: options.AllowNucleotides = False,
    running: options.Running,
) -> None:
    """Predict the secondary structure, burial and disorder of each protein."""
    from segmenter.model import load_model, resolve_model
    from segmenter.writers.guard import InputGuard
    from segmenter.writers.kinds import PartedFormat, PictureFormat
    from segmenter.writers.sinks import write_output

    output_format = _choose_format(format_name, output)
    require_inputs(inputs)
    kept_alignments = profiles.alignments if output_format.name == "a3m" else None
    sources = filter(None, [profiles.profile, profiles.database, kept_alignments])
    guard = InputGuard([*inputs, resolve_model(model), *sources])
    loaded = load_model(model, runtime=running.runtime)
    names = _choose_targets(output_format, loaded, targets)

    tally = Tally()
    if output_format.name == "html":
        output_format = output_format.with_options(
            skipped=tally.skipped_records, count_skipped=lambda: tally.skipped
        )
    elif isinstance(output_format, PictureFormat):
        output_format = output_format.with_options(aligned=aligned)
    elif isinstance(output_format, PartedFormat) and any(map(_holds_structure, inputs[1:])):
        output_format = output_format.with_options(numbered=True)  # the header precedes its chains
    proteins = tally.read(
        inputs, loaded, profiles=profiles, strict=strict, allow_nucleotides=allow_nucleotides, aligned=aligned
    )
    write_output(loaded.predict_many(proteins, targets=names), output, output_format, guard)
    tally.summarise()


def _choose_format(name: str | None, output: str) -> "Format":
    from segmenter.writers.formats import DEFAULT_FORMAT, FORMATS, format_for_path
    from segmenter.writers.sinks import is_folder

    if not output:
        raise typer.BadParameter("the path is empty", param_hint="-o")
    if name is None:
        if is_folder(output):
            return DEFAULT_FORMAT
        return format_for_path(output, lambda message: say(f"warning: {message}; see -f"))
    if name.lower() not in FORMATS:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(FORMATS)}", param_hint="-f")
    chosen = FORMATS[name.lower()]
    if chosen.binary and output == "-" and sys.stdout is not None and sys.stdout.isatty():
        raise typer.BadParameter(f"{chosen.name} is binary; name a file with -o", param_hint="-f")
    return chosen


def _choose_targets(output_format: "Format", model: "Model", request: str | None) -> list[str]:
    names = [target.name for target in output_format.choose_targets(model, request)]
    if request and len(model.choose_targets(request)) > len(names):
        say(f"warning: {output_format.name} holds one target, so writing only {names[0]}")
    return names


def _holds_structure(name: str) -> bool:
    from segmenter.io.structures import is_structure
    from segmenter.io.text import read_blocks

    if name != "-" and os.path.isfile(name):  # noqa: PTH113 - looking into a pipe would use it up
        with suppress(InputError):  # reported when the file's turn comes
            return is_structure(next(read_blocks(name), (1, ""))[1])
    return False
