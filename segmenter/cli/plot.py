"""`segmenter plot`."""

import re
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from segmenter.cli import options
from segmenter.cli.messages import say
from segmenter.cli.predict import predict_to
from segmenter.errors import InputError, InputWarning

if TYPE_CHECKING:
    from segmenter.records import LabelledProtein, Prediction, Protein

_RANGE = re.compile(r"\s*(-?[0-9]{1,9})\s*(?:[-:\N{EN DASH}]|\.\.)\s*(-?[0-9]{1,9})\s*")
_OUTPUT_HELP = (
    "The file to write, ending in .svg, .png, .pdf or .html. "
    "Name a folder, ending in /, to get one file for each protein."
)
_FORMAT_HELP = "svg, png, pdf or html. Default: the ending of -o, or svg in a folder."
_ID_HELP = "Draw only the protein with this id, UniProt accession or chain name. May be repeated."
_COLUMNS_HELP = "The number of residues in each row of a figure, at least 10. Default: by its length."
_RANGE_HELP = "Draw only these residues, such as 94-312. The whole chain is still predicted."
_FIRST_HELP = "Give the first residue this number. --range then uses the new numbers."


def command(
    inputs: options.Inputs,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)],
    model: options.ModelName = options.DEFAULT_MODEL,
    kind: Annotated[
        Literal["svg", "png", "pdf", "html"] | None,
        typer.Option("--format", "-f", metavar="FORMAT", case_sensitive=False, help=_FORMAT_HELP),
    ] = None,
    ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help=_ID_HELP)] = None,
    columns: Annotated[int | None, typer.Option("--columns", metavar="N", min=10, help=_COLUMNS_HELP)] = None,
    residues: Annotated[str | None, typer.Option("--range", metavar="FROM-TO", help=_RANGE_HELP)] = None,
    first_number: Annotated[int | None, typer.Option("--first-number", metavar="N", help=_FIRST_HELP)] = None,
    targets: options.Targets = None,
    *,
    reading: options.Reading,
    profiles: options.Profiles,
    choosing: options.Choosing,
    running: options.Running,
) -> None:
    """Predict each protein and draw it, as a figure or a web page.

    A figure shows secondary structure, disorder, relative solvent accessibility (RSA), and any templates and
    membrane topology. Use --targets to draw fewer of these, or to add eight states and backbone angles.

    Examples:
      segmenter plot p53.fasta --range 94-312 -o core.pdf
      segmenter plot mature.fasta --first-number 19 -o mature.svg
      segmenter plot proteome.fasta -o report.html
    """
    from segmenter.writers.destinations import Destination
    from segmenter.writers.files import is_folder
    from segmenter.writers.formats import FORMATS, PictureFormat, format_of_path

    if not output:
        raise typer.BadParameter("the path is empty", param_hint="-o")
    picture = FORMATS[kind or "svg"] if kind or is_folder(output) else format_of_path(output)
    if not isinstance(picture, PictureFormat):
        advice = "end the name with .svg, .png, .pdf or .html, or choose with -f"
        raise typer.BadParameter(advice, param_hint="-o")
    picture = picture.with_options(first_number=first_number)
    if picture.name != "html":
        picture = picture.with_options(columns=columns, range=_parse_range(residues))
    elif columns is not None or residues is not None:
        flag = "--range" if columns is None else "--columns"
        raise typer.BadParameter("applies to svg, png and pdf, not to a page", param_hint=flag)
    observed: dict[str, LabelledProtein] = {}
    if not reading.aligned:
        picture = picture.with_options(observed=observed)
    elif is_folder(output):
        raise typer.BadParameter("an alignment is drawn in one file, not in a folder", param_hint="-o")
    select, watch = partial(_select, ids=ids) if ids else None, partial(_observing, observed=observed)
    destinations = [Destination(output, picture)]
    predict_to(destinations, inputs, model, targets, reading, profiles, choosing, running, select, watch)


def _parse_range(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := _RANGE.fullmatch(text)):
        raise typer.BadParameter(f"{text!r} is not two residue numbers, such as 94-312", param_hint="--range")
    first, last = int(match[1]), int(match[2])
    if first > last:
        raise typer.BadParameter(f"put the lower number first, as in {last}-{first}", param_hint="--range")
    return first, last


def _observing(
    predictions: "Iterable[Prediction]", observed: "dict[str, LabelledProtein]"
) -> "Iterator[Prediction]":
    """Put what its structure shows into `observed` as each chain passes, and so before it is drawn."""
    said = set()
    for (source, is_structure), chains in groupby(
        predictions, lambda each: (each.protein.source, bool(each.protein.numbers))
    ):
        try:
            labelled = _read_states(source) if is_structure else []
        except InputError as error:
            labelled = []
            if error.reason not in said:
                said.add(error.reason)
                say(f"warning: drawing the prediction without the observed states: {error}")
        for prediction in chains:
            protein = prediction.protein
            # An id may have gained a suffix since, to keep it apart from another file's.
            same = [known for known in labelled if _residues(known.protein) == _residues(protein)]
            if same:
                observed[protein.id] = max(same, key=lambda known: known.protein.id == protein.id)
            elif labelled:
                say(f"warning: {source}: no states were assigned to {protein.id}")
            yield prediction


def _read_states(source: str) -> "list[LabelledProtein]":
    from segmenter.inputs.labelled import read_labelled

    if not Path(source).is_file():
        raise InputError("a pipe cannot be read a second time; name the structure's file", source)
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # given at the first reading
        return read_labelled(source)


def _residues(protein: "Protein") -> tuple[object, ...]:
    return protein.chain, protein.sequence, protein.numbers


def _select(proteins: "Iterable[Protein]", ids: list[str]) -> "Iterator[Protein]":
    wanted, found = set(ids), set()
    for protein in proteins:
        if matches := wanted & {protein.id, protein.chain or protein.id, *protein.id.split("|")[1:3]}:
            found |= matches
            yield protein
    if missing := wanted - found:
        raise InputError(f"no usable record has the id {', '.join(map(repr, sorted(missing)))}")
