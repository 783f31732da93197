"""`segmenter plot`."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter.cli import options
from segmenter.cli.inputs import Tally, predict_inputs, require_inputs
from segmenter.cli.messages import say
from segmenter.errors import InputError, InputWarning

if TYPE_CHECKING:
    from segmenter.records import LabelledProtein, Prediction, Protein

_KINDS = ("svg", "png", "pdf", "html")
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
    kind: Annotated[str | None, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)] = None,
    ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help=_ID_HELP)] = None,
    columns: Annotated[int | None, typer.Option("--columns", metavar="N", min=10, help=_COLUMNS_HELP)] = None,
    residues: Annotated[str | None, typer.Option("--range", metavar="FROM-TO", help=_RANGE_HELP)] = None,
    first_number: Annotated[int | None, typer.Option("--first-number", metavar="N", help=_FIRST_HELP)] = None,
    targets: options.Targets = None,
    aligned: options.Aligned = False,
    *,
    profiles: options.Profiles,
    choosing: options.Choosing,
    strict: options.Strict = False,
    allow_nucleotides: options.AllowNucleotides = False,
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
    from segmenter.model import resolve_model
    from segmenter.writers.destinations import Destination, write_all
    from segmenter.writers.files import is_folder
    from segmenter.writers.formats import FORMATS
    from segmenter.writers.guard import OverwriteGuard

    picture = FORMATS[_choose_kind(kind, output)]
    is_page = picture.name == "html"
    for flag, given in (("--columns", columns), ("--range", residues)):
        if is_page and given is not None:
            raise typer.BadParameter("applies to svg, png and pdf, not to a page", param_hint=flag)
    ends = None if residues is None else _parse_range(residues)
    if aligned and is_folder(output):
        raise typer.BadParameter("an alignment is drawn in one file, not in a folder", param_hint="-o")
    if picture.binary and output == "-" and sys.stdout is not None and sys.stdout.isatty():
        raise typer.BadParameter(f"{picture.name} is binary; name a file with -o", param_hint="-f")
    require_inputs(inputs)
    evidence = [profiles.profile, profiles.database, *(choosing.templates or ())]
    guard = OverwriteGuard([*inputs, *evidence, resolve_model(model), running.esm_weights])
    loaded = choosing.load(model, running)
    chosen = loaded.choose_targets(targets or picture.default_targets(loaded.choose_targets("all")))

    tally = Tally()
    predictions = predict_inputs(
        inputs,
        loaded,
        [target.name for target in chosen],
        tally,
        profiles=profiles,
        strict=strict,
        allow_nucleotides=allow_nucleotides,
        aligned=aligned,
        select=partial(_select, ids=ids) if ids else None,
    )
    picture = picture.with_options(first_number=first_number)
    if is_page:
        picture = picture.with_options(skipped=tally.skipped_records, count_skipped=lambda: tally.skipped)
    else:
        picture = picture.with_options(columns=columns, aligned=aligned, range=ends)
    if not aligned:
        observed: dict[str, LabelledProtein] = {}
        predictions, picture = _observing(predictions, observed), picture.with_options(observed=observed)
    write_all(predictions, [Destination(output, picture)], guard)
    tally.summarise()


def _parse_range(text: str) -> tuple[int, int]:
    match = _RANGE.fullmatch(text)
    if not match:
        raise typer.BadParameter(f"{text!r} is not two residue numbers, such as 94-312", param_hint="--range")
    first, last = int(match[1]), int(match[2])
    if first > last:
        raise typer.BadParameter(f"put the lower number first, as in {last}-{first}", param_hint="--range")
    return first, last


def _choose_kind(named: str | None, output: str) -> str:
    from segmenter.writers.files import is_folder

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
