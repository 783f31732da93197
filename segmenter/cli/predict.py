"""`segmenter predict`."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from segmenter.cli import options
from segmenter.cli.inputs import Tally, require_inputs
from segmenter.cli.messages import say
from segmenter.errors import InputError, OutputError

if TYPE_CHECKING:
    from segmenter.model.model import Model
    from segmenter.writers.orders import Order

_FORMAT_HELP = (
    "To read: fas, html, svg, png or pdf. Tables: summary (a row for each protein), segments, tsv or csv (a "
    "row for each residue), jsonl or parquet. For other programs: gff3, ss2, horiz, a3m, tmhmm, phobius, "
    "3line, caid, jalview, pml or cxc. Default: the format that the extension of -o names, or else fas."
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
    aligned: options.Aligned = False,
    profiles: options.Profiles,
    choosing: options.Choosing,
    strict: options.Strict = False,
    allow_nucleotides: options.AllowNucleotides = False,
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

      # List the disordered regions of 30 residues or more.
      segmenter predict proteins.fasta -f segments --states disordered --min-length 30
    """
    from segmenter.model import resolve_model
    from segmenter.writers.guard import InputGuard
    from segmenter.writers.kinds import PartedFormat
    from segmenter.writers.orders import with_options
    from segmenter.writers.sinks import write_orders

    orders = _orders(outputs or ["-"], format_names or [], listing)
    require_inputs(inputs)
    kept_alignments = profiles.alignments if any(order.format.name == "a3m" for order in orders) else None
    sources = filter(None, [profiles.profile, profiles.database, kept_alignments])
    guard = InputGuard([*inputs, resolve_model(model), *sources, *(choosing.templates or ())])
    loaded = choosing.load(model, running)
    orders = _with_targets(orders, loaded, targets)

    tally = Tally()
    orders = [_with_picture_options(order, tally, aligned) for order in orders]
    if any(map(_holds_structure, inputs[1:])):
        orders = with_options(orders, PartedFormat, numbered=True)  # the header precedes its chains
    proteins = tally.read(
        inputs, loaded, profiles=profiles, strict=strict, allow_nucleotides=allow_nucleotides, aligned=aligned
    )
    names = list(dict.fromkeys(name for order in orders for name in order.predicted))
    write_orders(loaded.predict_many(proteins, targets=names), orders, guard)
    tally.summarise()


def _orders(outputs: list[str], format_names: list[str], listing: options.Listing) -> "list[Order]":
    from segmenter.writers.orders import pair_formats, with_segment_choice

    if not all(outputs):
        raise typer.BadParameter("the path is empty", param_hint="-o")
    try:
        names = [name.lower() for name in format_names]
        orders = pair_formats(outputs, names, lambda message: say(f"warning: {message}; see -f"))
        orders = with_segment_choice(orders, listing.states or (), listing.min_length)
    except OutputError as error:
        raise typer.BadParameter(str(error)) from None
    for order in orders:
        if (
            order.format.binary
            and order.destination == "-"
            and sys.stdout is not None
            and sys.stdout.isatty()
        ):
            raise typer.BadParameter(f"{order.format.name} is binary; name a file with -o", param_hint="-f")
    return orders


def _with_targets(orders: "list[Order]", model: "Model", request: str | None) -> "list[Order]":
    """Each output gets the targets that it would get alone."""
    orders = [order.with_targets(model, request) for order in orders]
    written = dict.fromkeys(target.name for order in orders for target in order.targets)
    if request and len(model.choose_targets(request)) > len(written):
        formats = " and ".join(dict.fromkeys(order.format.name for order in orders))
        say(f"warning: {formats} can hold one target, so writing only {' and '.join(written)}")
    return orders


def _with_picture_options(order: "Order", tally: Tally, aligned: bool) -> "Order":
    from segmenter.writers.kinds import PictureFormat

    picture = order.format
    if picture.name == "html":
        picture = picture.with_options(skipped=tally.skipped_records, count_skipped=lambda: tally.skipped)
    elif isinstance(picture, PictureFormat):
        picture = picture.with_options(aligned=aligned)
    return order._replace(format=picture)


def _holds_structure(name: str) -> bool:
    from segmenter.io.structures import is_structure
    from segmenter.io.text import read_blocks

    if name != "-" and os.path.isfile(name):  # noqa: PTH113 - looking into a pipe would use it up
        with suppress(InputError):  # reported when the file's turn comes
            return is_structure(next(read_blocks(name), (1, ""))[1])
    return False
