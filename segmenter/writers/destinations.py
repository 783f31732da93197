"""What is to be written where, and sending one stream of predictions to all of those places."""

import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from segmenter.errors import OutputError, SegmenterError
from segmenter.io.text import split_suffix
from segmenter.records import Prediction
from segmenter.writers.contents import room_for
from segmenter.writers.files import Place, StagedFolder, is_folder, is_path, open_file, open_folder
from segmenter.writers.formats import (
    DEFAULT_FORMAT,
    FORMATS,
    Append,
    Format,
    StreamingFormat,
    Targets,
    format_of_path,
    listing_options,
)
from segmenter.writers.guard import OverwriteGuard, PathLike, resolved

Warn = Callable[[str], object]


class Destination(NamedTuple):
    """A file, stream or folder, and what it is to hold."""

    place: Place
    format: Format
    targets: Targets = ()  # by default, as many of the predictions' targets as the format holds

    def with_options(self, kind: type[Format], **options: Any) -> "Destination":
        """With these options if its format is of this kind, and otherwise as it is."""
        is_meant = isinstance(self.format, kind)
        return self._replace(format=self.format.with_options(**options)) if is_meant else self

    def targets_of(self, prediction: Prediction) -> Targets:
        return self.targets or self.format.select([output.target for output in prediction.outputs.values()])


def write_predictions(
    predictions: Iterable[Prediction],
    destination: Place | list[Place] | tuple[Place, ...],
    format: str | Sequence[str] | None = None,
    *,
    states: str | Iterable[str] = (),
    min_length: int | None = None,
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
    min_length : int, optional
        For "gff3" and "segments": leave out shorter segments. For "summary": the shortest disordered region
        to list, in place of 10.

    Raises
    ------
    OutputError
        If the write fails, would replace a file that a protein was read from, the format cannot hold the
        predictions, or there are none.

    Examples
    --------
    >>> import segmenter
    >>> proteins = segmenter.io.read_proteins("data/example.fasta")
    >>> predictions = segmenter.load_model().predict_many(proteins, targets="all")
    >>> write_predictions(predictions, ["example.summary", "example.tsv.gz"])
    """
    places = destination if isinstance(destination, list | tuple) else [destination]
    names = [] if format is None else [format] if isinstance(format, str) else format
    remarks: list[str] = []
    destinations = choose_destinations(places, names, states, min_length, remarks.append)
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    if isinstance(predictions, Collection):
        room = room_for([prediction.protein for prediction in predictions])
        destinations = [each.with_options(StreamingFormat, **room) for each in destinations]
    write_all(predictions, destinations, OverwriteGuard())


def choose_destinations(
    places: Sequence[Place],
    names: Sequence[str],
    states: str | Iterable[str],
    min_length: int | None,
    warn: Warn,
) -> list[Destination]:
    """Give each place its format, from the `names` that the user gave or from its extension.

    As many names as places pair up in order. A lone folder takes any number of formats. One name among
    several places is for those whose own names say no format.
    """
    if not places:
        raise OutputError("there is no destination to write to")
    if unknown := [name for name in names if name not in FORMATS]:
        raise OutputError(f"unknown format {unknown[0]!r}; choose from {', '.join(FORMATS)}")
    formats = given = [FORMATS[name] for name in names]
    if len(places) == 1 and len(given) > 1:
        if is_folder(places[0]):
            places = [places[0]] * len(given)
        else:
            warn(f"one file holds one format, so writing only {given[-1].name}")
            formats = given[-1:]
    elif len(given) != len(places):
        formats = [_format_of(place, given[0] if given else None, warn) for place in places]
        if given and (len(given) > 1 or given[0] not in formats):
            raise OutputError(
                f"it is not clear which of the {len(places)} outputs is to be {given[0].name}; "
                "name a format for each, in the same order"
            )
    listing = listing_options(formats, states, min_length)
    destinations = [
        each.with_options(StreamingFormat, **listing) for each in map(Destination, places, formats)
    ]
    _claim(destinations, OverwriteGuard())  # so that an output named twice is refused before a model loads
    return destinations


def _format_of(place: Place, given: Format | None, warn: Warn) -> Format:
    if not is_path(place) or is_folder(place):
        return given or DEFAULT_FORMAT
    found, (_, extension) = format_of_path(place) or given, split_suffix(Path(place))
    if not found and extension not in ("", ".txt"):
        warn(f"{extension} is not a known format, so writing {DEFAULT_FORMAT.name}")
    return found or DEFAULT_FORMAT


def _claim(destinations: Sequence[Destination], guard: OverwriteGuard) -> None:
    for place, output_format, _ in destinations:
        if is_path(place):
            guard.claim(resolved(place) / f"*{output_format.extension}" if is_folder(place) else place)


def write_all(
    predictions: Iterable[Prediction], destinations: Sequence[Destination], guard: OverwriteGuard
) -> None:
    """Fill every destination in one pass over the predictions.

    Each is opened before a prediction is asked for, so that a bad path costs no work. No file takes its
    place until all are written and closed.
    """
    _claim(destinations, guard)
    with ExitStack() as renames, ExitStack() as opened:
        files: list[tuple[Destination, BinaryIO]] = []
        by_folder: dict[Path, tuple[PathLike, list[Destination]]] = {}
        for each in destinations:
            if is_folder(each.place):
                by_folder.setdefault(resolved(each.place), (each.place, []))[1].append(each)
            else:
                files.append((each, opened.enter_context(open_file(each.place, renames))))
        folders: list[Append] = []
        for place, sharing in by_folder.values():
            extensions = [each.format.extension for each in sharing]
            folder = opened.enter_context(open_folder(place, extensions, guard, renames))
            folders.append(partial(_write_in_folder, folder, sharing))
        try:
            _deliver(_checked(predictions, guard), files, folders)
            for _, stream in files:
                stream.flush()
        except BrokenPipeError as error:
            if len(destinations) == 1:
                raise  # its reader has had enough, and nothing is lost
            raise OutputError("the reader of one output closed its pipe, so no other was finished") from error


def _write_in_folder(folder: StagedFolder, destinations: list[Destination], prediction: Prediction) -> None:
    stem = folder.stem_for(prediction.id)
    for each in destinations:
        with (
            folder.open(prediction.id, stem + each.format.extension, each.format.replaces) as stream,
            each.format.appending(prediction, each.targets_of(prediction), stream) as append,
        ):
            append(prediction)


def _deliver(
    predictions: Iterator[Prediction], files: list[tuple[Destination, BinaryIO]], folders: list[Append]
) -> None:
    single = next((each.format for each, _ in files if each.format.one_record), None)
    first, *second = islice(predictions, 2 if single else 1)
    jobs = [(each.format, each.targets_of(first), stream) for each, stream in files]
    if single and second:
        raise OutputError(
            f"{single.name} holds one chain, and there are several; "
            "write to a folder, as in -o results/, to get a file for each"
        )
    # Pictures and scripts ask for their predictions, and only one can do so: the others must keep theirs
    # until the end. The report is the last choice, as the rest refuse a large input before memory fills.
    askers = [job for job in jobs if not isinstance(job[0], StreamingFormat)]
    asker = min(askers, key=lambda job: job[0].name == "html", default=None)
    with ExitStack() as writing:
        appends = [*folders]
        for output_format, targets, stream in (job for job in jobs if job is not asker):
            appends.append(writing.enter_context(output_format.appending(first, targets, stream)))
        passing = _passing(chain([first], predictions), appends)
        if asker:
            output_format, targets, stream = asker
            output_format.write(passing, targets, stream)
        deque(passing, maxlen=0)


def _passing(predictions: Iterable[Prediction], appends: Sequence[Append]) -> Iterator[Prediction]:
    for prediction in predictions:
        for append in appends:
            append(prediction)
        yield prediction


def _checked(predictions: Iterable[Prediction], guard: OverwriteGuard) -> Iterator[Prediction]:
    expected, source = None, ""
    try:
        for prediction in predictions:
            classes = [(name, output.classes) for name, output in prediction.outputs.items()]
            if expected not in (None, classes):
                raise OutputError(
                    f"{prediction.id}: its targets or classes differ from those of the predictions before it"
                )
            expected = classes
            if prediction.protein.source not in ("", source):  # a library's caller names no inputs
                guard.protect(source := prediction.protein.source)
            yield prediction
    except BrokenPipeError as error:
        # Callers take a broken pipe to mean that the output's reader has had enough.
        raise SegmenterError(f"a pipe broke while predicting, and not the output's: {error}") from error
    if expected is None:
        raise OutputError("there are no predictions to write")
