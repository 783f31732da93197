"""`segmenter plot`."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter.cli import options
from segmenter.cli.inputs import Tally, require_inputs
from segmenter.cli.messages import counted, say
from segmenter.errors import InputError

if TYPE_CHECKING:
    from segmenter.io.writers.kinds import Format
    from segmenter.records import Protein

_KINDS = ("svg", "png", "pdf", "html")
_OUTPUT_HELP = "A .svg, .png, .pdf or .html file, or a folder (existing, or ending in /) for one per record."
_FORMAT_HELP = "svg, png, pdf or html.  [default: by the extension of -o; svg in a folder]"
_ID_HELP = "Draw only this record, by id or UniProt accession; may be repeated."
_COLUMNS_HELP = "Residues in each row of a figure.  [default: by the chain's length]"


def command(
    inputs: options.Inputs,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)],
    model: options.ModelName = options.DEFAULT_MODEL,
    kind: Annotated[str | None, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)] = None,
    ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help=_ID_HELP)] = None,
    columns: Annotated[int | None, typer.Option("--columns", metavar="N", min=10, help=_COLUMNS_HELP)] = None,
    profile: options.Profile = None,
    strict: options.Strict = False,
    allow_nucleotides: options.AllowNucleotides = False,
    *,
    running: options.Running,
) -> None:
    """Predict each protein and draw it, as a figure or a web page."""
    from segmenter.io.writers.guard import InputGuard
    from segmenter.io.writers.sinks import write_output
    from segmenter.model import load_model, resolve_model

    picture = _picture_format(_choose_kind(kind, output), columns)
    require_inputs(inputs)
    guard = InputGuard([*inputs, resolve_model(model), *filter(None, [profile])])
    loaded = load_model(model, runtime=running.runtime)

    tally = Tally()
    proteins = tally.read(
        inputs, loaded, profiles=options.Profiles(profile), strict=strict, allow_nucleotides=allow_nucleotides
    )
    if ids:
        proteins = _select(proteins, ids)
    write_output(loaded.predict_many(proteins), output, picture, guard)
    if ids:
        say(f"drew {', '.join(ids)}, out of {counted(tally.proteins, 'protein')}")
    else:
        tally.summarise()


def _choose_kind(named: str | None, output: str) -> str:
    from segmenter.io.writers.sinks import is_folder

    choices = ", ".join(_KINDS)
    if not output:
        raise typer.BadParameter("the path is empty", param_hint="-o")
    if named is not None:
        if named.lower() not in _KINDS:
            raise typer.BadParameter(f"{named!r} is not one of {choices}", param_hint="-f")
        return named.lower()
    if is_folder(output):
        return "svg"
    extension = PurePath(output).suffix.lower()[1:]
    if extension not in (*_KINDS, "htm"):
        raise typer.BadParameter(f"end the name with one of {choices}, or choose with -f", param_hint="-o")
    return "html" if extension == "htm" else extension


def _picture_format(kind: str, columns: int | None) -> "Format":
    from segmenter.io.writers.formats import FORMATS

    if kind == "html" and columns is not None:
        raise typer.BadParameter("applies to svg, png and pdf, not to a page", param_hint="--columns")

    return FORMATS[kind] if kind == "html" else FORMATS[kind].with_options(columns=columns)


def _select(proteins: "Iterable[Protein]", ids: list[str]) -> "Iterator[Protein]":
    wanted, found = set(ids), set()
    for protein in proteins:
        if matches := wanted & {protein.id, *protein.id.split("|")[1:3]}:
            found |= matches
            yield protein
    if missing := wanted - found:
        raise InputError(f"no usable record has the id {', '.join(map(repr, sorted(missing)))}")
