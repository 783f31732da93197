"""`segmenter predict`, and the path from inputs to outputs that `segmenter plot` shares."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter._util.text import counted
from segmenter.cli import options
from segmenter.cli.inputs import Tally, require_inputs
from segmenter.cli.messages import say
from segmenter.errors import InputError, OutputError
from segmenter.model.bundled import resolve_model

if TYPE_CHECKING:
    from segmenter.model.model import Model
    from segmenter.records import Prediction, Protein
    from segmenter.writers.destinations import Destination

_FORMAT_HELP = (
    "To read: fas, html, svg, png or pdf. Tables: summary (a row for each protein), segments, tsv or csv (a "
    "row for each residue), jsonl or parquet. For other programs: fasta, mature (FASTA without signal "
    "peptides), gff3, ss2, horiz, a3m, tmhmm, phobius, signalp, 3line, caid, jalview, pml or cxc. Default: "
    "the format that the extension of -o names, or else fas."
)
_OUTPUT_HELP = (
    "A file, or a folder (existing, or ending in /) to get a file for each protein. Repeat it to write "
    "several formats from one prediction. Default: standard output."
)
FormatNames = Annotated[list[str] | None, typer.Option("--format", "-f", metavar="FORMAT", help=_FORMAT_HELP)]
Outputs = Annotated[list[str] | None, typer.Option("--output", "-o", metavar="PATH", help=_OUTPUT_HELP)]


def command(
    inputs: options.Inputs,
    model: options.ModelName = options.DEFAULT_MODEL,
    format_names: FormatNames = None,
    outputs: Outputs = None,
    targets: options.Targets = None,
    *,
    listing: options.Listing,
    reading: options.Reading,
    profiles: options.Profiles,
    choosing: options.Choosing,
    running: options.Running,
) -> None:
    """Predict secondary structure, burial, disorder and membrane topology.

    Examples:
      # Print each sequence with its helices (H), strands (E) and coil (C).
      segmenter predict proteins.fasta

      # Make a table of secreted, membrane and disordered proteins.
      segmenter predict proteins.fasta -f summary -o proteins.tsv

      # Write PSIPRED's two files for one protein.
      segmenter predict query.fasta -o query.ss2 -o query.horiz

      # List each protein's folded regions, and its disordered regions of 30 residues or more.
      segmenter predict proteins.fasta -f summary --min-length 30
    """
    from segmenter.writers.destinations import choose_destinations

    if not all(outputs or ()):
        raise typer.BadParameter("the path is empty", param_hint="-o")
    try:
        destinations = choose_destinations(
            outputs or ["-"],
            [name.lower() for name in format_names or ()],
            listing.states or (),
            listing.min_length,
            lambda text: say(f"warning: {text}; see -f"),
        )
    except OutputError as error:
        raise typer.BadParameter(str(error)) from None
    predict_to(destinations, inputs, model, targets, reading, profiles, choosing, running)


def predict_to(
    destinations: "list[Destination]",
    inputs: list[str],
    model_name: str,
    targets: str | None,
    reading: options.Reading,
    profiles: options.Profiles,
    choosing: options.Choosing,
    running: options.Running,
    select: "Callable[[Iterator[Protein]], Iterator[Protein]] | None" = None,
    watch: "Callable[[Iterator[Prediction]], Iterator[Prediction]]" = iter,
) -> None:
    """Read, predict and write, a protein at a time. `select` filters proteins, and `watch` sees results."""
    from segmenter.inputs.proteins import read_proteins
    from segmenter.writers.destinations import write_all
    from segmenter.writers.formats import StreamingFormat
    from segmenter.writers.guard import OverwriteGuard

    for place, output_format, _ in destinations:
        if output_format.binary and place == "-" and sys.stdout is not None and sys.stdout.isatty():
            raise typer.BadParameter(f"{output_format.name} is binary; name a file with -o", param_hint="-f")
    require_inputs(inputs)
    kept = profiles.alignments if any(each.format.name == "a3m" for each in destinations) else None
    others = [kept, resolve_model(model_name), *options.files_named(profiles, choosing, running)]
    guard = OverwriteGuard([*inputs, *others])
    model, tally = choosing.load(model_name, running), Tally()
    destinations = [
        _with_picture_options(each, tally, reading.aligned)
        for each in _with_targets(destinations, model, targets)
    ]
    if later := inputs[1:]:  # a table's header is written before their chains are read
        from segmenter.io.structures.reader import holds_structure  # one FASTA file never loads this

        numbered = any(map(holds_structure, later))
        destinations = [each.with_options(StreamingFormat, numbered=numbered) for each in destinations]
    names = list(dict.fromkeys(target.name for each in destinations for target in each.targets))

    def predictions() -> "Iterator[Prediction]":
        proteins = read_proteins(
            inputs,
            profile=model.evidence(**asdict(profiles), progress=say).profiles,
            needs_profile=model.needs_profile,
            select=select,
            on_skip=tally.skip,
            on_note=tally.note,
            **asdict(reading),
        )
        on_skip = None if reading.strict else tally.skip
        for each in model.predict_many(proteins, targets=names, on_skip=on_skip):
            tally.count(each.protein, model.needs_profile)
            yield each
        if not tally.proteins:
            raise InputError(f"nothing could be predicted: {counted(tally.skipped, 'record')} skipped")

    write_all(watch(predictions()), destinations, guard)
    tally.summarise(model.label)


def _with_targets(
    destinations: "list[Destination]", model: "Model", request: str | None
) -> "list[Destination]":
    """Each output gets the targets that it would get alone: those asked for, or else its usual ones."""
    asked, available = model.choose_targets(request) if request else (), model.choose_targets("all")
    chosen = [
        each._replace(targets=each.format.select(asked or each.format.usual(available)))
        for each in destinations
    ]
    written = dict.fromkeys(target.name for each in chosen for target in each.targets)
    if len(asked) > len(written):
        formats = " and ".join(dict.fromkeys(each.format.name for each in chosen))
        say(f"warning: {formats} can hold one target, so writing only {' and '.join(written)}")
    return chosen


def _with_picture_options(destination: "Destination", tally: Tally, aligned: bool) -> "Destination":
    from segmenter.writers.formats import PictureFormat

    if destination.format.name != "html":
        return destination.with_options(PictureFormat, aligned=aligned)
    return destination.with_options(
        PictureFormat, skipped=tally.skipped_records, count_skipped=lambda: tally.skipped
    )
