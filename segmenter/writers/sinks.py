"""Sending one stream of predictions to any number of files and folders."""

import warnings
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from segmenter.errors import OutputError, SegmenterError
from segmenter.records import Prediction
from segmenter.writers.destinations import Destination, identity, is_folder, open_destination
from segmenter.writers.folders import StagedFolder, open_folder
from segmenter.writers.guard import InputGuard
from segmenter.writers.kinds import Append, Format, PartedFormat
from segmenter.writers.orders import Order, pair_formats, with_options, with_segment_choice


def write_predictions(
    predictions: Iterable[Prediction],
    destination: Destination | list[Destination] | tuple[Destination, ...],
    format: str | Sequence[str] | None = None,
    *,
    states: str | Iterable[str] = (),
    min_length: int = 1,
) -> None:
    """Stream predictions in any output format, with as many of their targets as it holds.

    A file or folder gets the whole result or is left as it was.

    Parameters
    ----------
    predictions : iterable of Prediction
        All with the same targets. They are read once, however many destinations there are.
    destination : path or binary stream, or a list of them
        A file, "-" for standard output, or a folder (existing, or ending in a slash) for a file each.
    format : str, or a list with one for each destination, optional
        Such as "tsv", "summary" or "svg". By default a file's extension chooses it, and otherwise it is
        "fas", with a warning if the extension is not known.
    states : str or iterable of str, optional
        For "gff3" and "segments": list only these states, as in "H,E" or "topology:SM".
    min_length : int
        For "gff3" and "segments": leave out shorter segments.

    Raises
    ------
    OutputError
        If the write fails, the format cannot hold the predictions, or there are none.

    Examples
    --------
    >>> import segmenter
    >>> proteins = segmenter.io.read_proteins("data/example.fasta")
    >>> predictions = segmenter.load_model().predict_many(proteins, targets="all")
    >>> write_predictions(predictions, ["example.summary", "example.tsv.gz"])
    """
    destinations = destination if isinstance(destination, list | tuple) else [destination]
    names = [] if format is None else [format] if isinstance(format, str) else format
    remarks: list[str] = []
    orders = with_segment_choice(pair_formats(destinations, names, remarks.append), states, min_length)
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    if isinstance(predictions, Collection):
        proteins = [prediction.protein for prediction in predictions]
        orders = with_options(
            orders,
            PartedFormat,
            aligned=any(protein.columns for protein in proteins),
            numbered=any(protein.numbers for protein in proteins),
            profiled=any(protein.depth is not None for protein in proteins),
        )
    write_orders(predictions, orders, InputGuard([]))


def write_output(
    predictions: Iterable[Prediction], destination: Destination, output_format: Format, guard: InputGuard
) -> None:
    write_orders(predictions, [Order(destination, output_format)], guard)


def write_orders(predictions: Iterable[Prediction], orders: Sequence[Order], guard: InputGuard) -> None:
    """Carry out every order in one pass over the predictions.

    Each destination is opened before a prediction is asked for, so that a bad path costs no work. No file
    takes its place until all are written.
    """
    with ExitStack() as opened:
        folders: dict[str | int, StagedFolder] = {}
        files: list[tuple[Order, BinaryIO]] = []
        for order in orders:
            if not is_folder(order.destination):
                files.append((order, opened.enter_context(open_destination(order.destination, guard))))
                continue
            if (key := identity(order.destination)) not in folders:
                folders[key] = opened.enter_context(open_folder(Path(order.destination), guard))
            folders[key].orders.append(order)
        try:
            _deliver(_checked(predictions), files, [folder.append for folder in folders.values()])
            for _, stream in files:
                stream.flush()
        except BrokenPipeError as error:
            if len(orders) == 1:
                raise  # its reader has had enough, and nothing is lost
            raise OutputError("the reader of one output closed its pipe, so no other was finished") from error


def _deliver(
    predictions: Iterator[Prediction], files: list[tuple[Order, BinaryIO]], folders: list[Append]
) -> None:
    single = next((order.format for order, _ in files if order.format.one_record), None)
    first, *second = islice(predictions, 2 if single else 1)
    jobs = [(order, order.targets_of(first), stream) for order, stream in files]
    if single and second:
        raise OutputError(
            f"{single.name} holds one chain, and there are several; "
            "write to a folder, as in -o results/, to get a file for each"
        )
    # Pictures and scripts ask for their predictions, and only one can do so: the others must keep theirs
    # until the end. The report is the last choice, as the rest refuse a large input before memory fills.
    askers = [job for job in jobs if not isinstance(job[0].format, PartedFormat)]
    asker = min(askers, key=lambda job: job[0].format.name == "html", default=None)
    with ExitStack() as writing:
        appends = [*folders]
        for order, targets, stream in (job for job in jobs if job is not asker):
            append = writing.enter_context(order.format.appending(first, targets, stream))
            appends.append(partial(_append_view, order, append))
        passing = _passing(chain([first], predictions), appends)
        if asker:
            order, targets, stream = asker
            order.format.write(map(order.view, passing), targets, stream)
        deque(passing, maxlen=0)


def _append_view(order: Order, append: Append, prediction: Prediction) -> None:
    append(order.view(prediction))


def _passing(predictions: Iterable[Prediction], appends: Sequence[Append]) -> Iterator[Prediction]:
    for prediction in predictions:
        for append in appends:
            append(prediction)
        yield prediction


def _checked(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    expected = None
    try:
        for prediction in predictions:
            classes = [(name, output.classes) for name, output in prediction.outputs.items()]
            if expected not in (None, classes):
                raise OutputError(
                    f"{prediction.id}: its targets or classes differ from those of the predictions before it"
                )
            expected = classes
            yield prediction
    except BrokenPipeError as error:
        # Callers take a broken pipe to mean that the output's reader has had enough.
        raise SegmenterError(f"a pipe broke while predicting, and not the output's: {error}") from error
    if expected is None:
        raise OutputError("there are no predictions to write")
