"""The output formats: what each holds, and how it is written."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any, BinaryIO, Self

from segmenter.errors import OutputError
from segmenter.io.text import split_suffix
from segmenter.records import Prediction
from segmenter.targets import Target, get_target
from segmenter.writers import fasta, gff3, jalview, jsonl, membranes, psipred, summary, tables, viewers
from segmenter.writers.contents import Contents, choose_states, fact_names, room_for

Targets = tuple[Target, ...]
Append = Callable[[Prediction], None]


def _holding(pattern: bytes) -> Callable[[bytes, bytes], object]:
    return lambda old, _new: re.search(pattern, old)


_NAMES_SEGMENTER = _holding(b"segmenter")


@dataclass(frozen=True)
class Format:
    name: str
    other_extensions: str = ""  # that also choose it, separated by blanks
    one_record: bool = False
    binary: bool = False
    needs: str = ""  # the name of the target that it was made for
    # From a file in an output folder, and the new one of that name: is the old one only an earlier result?
    replaces: Callable[[bytes, bytes], object] = _NAMES_SEGMENTER
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def extension(self) -> str:
        return f".{self.name}"

    @property
    def extensions(self) -> list[str]:
        return [self.extension, *self.other_extensions.split()]

    def with_options(self, **options: Any) -> Self:
        """A copy with keywords for whatever does the writing: a function of `segmenter.plot`, or Contents."""
        return replace(self, options={**self.options, **options})

    def usual(self, available: Targets) -> Sequence[Target]:
        """Those of a model's targets that it is offered unless the user chooses."""
        return available if self.needs else available[:1]

    def select(self, targets: Sequence[Target]) -> Targets:
        """Those of `targets` that this format writes. Raises OutputError if there are none."""
        if not self.needs:
            return tuple(targets)
        needed = get_target(self.needs)
        for target in targets:
            if target.name == needed.name and set(target.classes) == set(needed.classes):
                return (target,)
        what = "three states (H, E, C)" if needed.name == "ss3" else needed.title.lower()
        raise OutputError(
            f"{self.name} holds only {what}, and what is predicted is {_names(targets)}; "
            f"choose a model with the target {needed.name} and ask for that, or a format such as tsv"
        )

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        """Write one whole file of `targets`, as `select` gave them. A streaming format has no need of it."""
        raise NotImplementedError

    @contextmanager
    def appending(self, first: Prediction, targets: Targets, stream: BinaryIO) -> Iterator[Append]:
        """As `write`, for predictions that are handed over one at a time, starting with `first`."""
        kept: list[Prediction] = []
        yield kept.append
        self.write(kept, targets, stream)


def _names(targets: Sequence[Target]) -> str:
    return ", ".join(target.name for target in targets)


@dataclass(frozen=True, kw_only=True)
class StreamingFormat(Format):
    """Its `header`, and then the pieces that `render` gives for each prediction.

    So a file can also be made in parts, by several processes, and joined.
    """

    header: bytes | Callable[[Contents], bytes] = b""
    render: Callable[[Prediction, Contents], Iterable[bytes]] = lambda *_: ()

    @contextmanager
    def appending(self, first: Prediction, targets: Targets, stream: BinaryIO) -> Iterator[Append]:
        contents = Contents(targets, **{**self.options, **room_for([first.protein])})
        self.write_header(contents, stream)
        with self.appending_part(contents, stream) as append:
            yield append

    def write_header(self, contents: Contents, stream: BinaryIO) -> None:
        stream.write(self.header(contents) if callable(self.header) else self.header)

    def appending_part(self, contents: Contents, stream: BinaryIO) -> AbstractContextManager[Append]:
        return nullcontext(lambda prediction: stream.writelines(self.render(prediction, contents)))

    def join_parts(self, parts: Iterable[Iterable[bytes]], contents: Contents, stream: BinaryIO) -> None:
        """Write one file from parts, each given as the chunks of what `appending_part` wrote."""
        self.write_header(contents, stream)
        stream.writelines(chain.from_iterable(parts))


class SegmentFormat(StreamingFormat):
    """A list of segments, which the options `states` and `min_length` shorten."""

    def usual(self, available: Targets) -> Sequence[Target]:
        chosen = choose_states(self.options.get("states", ()), available)
        return [target for target in available if target.name in chosen] or available[:1]

    def select(self, targets: Sequence[Target]) -> Targets:
        choose_states(self.options.get("states", ()), targets)  # so that a wrong one is refused at the start
        return tuple(targets)


class SummaryFormat(StreamingFormat):
    """A row for each protein."""

    def usual(self, available: Targets) -> Sequence[Target]:
        return [available[0], *filter(fact_names, available[1:])]


class ThreeLineFormat(StreamingFormat):
    """It was made for topology, and holds any other target that is predicted alone."""

    def select(self, targets: Sequence[Target]) -> Targets:
        chosen = [target for target in targets if target.name == self.needs] or targets
        if len(chosen) > 1:
            raise OutputError(
                f"{self.name} holds topology or one other target, and what is predicted is "
                f"{_names(targets)}; ask for one of them, or choose a model with the target topology"
            )
        return tuple(chosen)


class ParquetFormat(StreamingFormat):
    """Each part is a whole file. The module is imported late, so that text does not pay for pyarrow."""

    def appending_part(self, contents: Contents, stream: BinaryIO) -> AbstractContextManager[Append]:
        from segmenter.writers.parquet import appending_parquet

        return appending_parquet(contents, stream)

    def join_parts(self, parts: Iterable[Iterable[bytes]], contents: Contents, stream: BinaryIO) -> None:
        from segmenter.writers.parquet import join_parquet

        join_parquet(parts, contents, stream)


@dataclass(frozen=True, kw_only=True)
class ScriptFormat(Format):
    """Commands that colour one structure."""

    lines: Callable[[Iterable[Prediction], Target], Iterable[str]]

    def select(self, targets: Sequence[Target]) -> Targets:
        return tuple(targets[:1])

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        # All at once, so that a refusal leaves no half of a script in a pipe.
        stream.write("".join(self.lines(predictions, targets[0])).encode())


class PictureFormat(Format):
    """A figure or a page. What draws it is imported late, so that text does not pay for matplotlib."""

    def usual(self, available: Targets) -> Sequence[Target]:
        from segmenter.plot.styles import figure_targets, report_targets

        return (report_targets if self.name == "html" else figure_targets)(available)

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        # A picture draws every output, so it must not see those that only other files asked for.
        shown = (
            Prediction.of(each.protein, [each.outputs[target.name] for target in targets], each.model)
            for each in predictions
        )
        if self.name == "html":
            from segmenter.plot.report import write_report

            write_report(shown, stream, **self.options)
        else:
            from segmenter.plot.figure import write_figure

            write_figure(shown, stream, self.name, **self.options)


def _residue_table(name: str, other_extensions: str, separator: str) -> StreamingFormat:
    return StreamingFormat(
        name,
        other_extensions,
        header=partial(tables.residues_header, separator=separator),
        render=partial(tables.residues, separator=separator),
        replaces=_holding(rb"\Aid.position.residue.state.confidence.p_"),
    )


# Only predictions have the extensions of these, so whatever is there is an earlier result.
_ANY = _holding(b"")
_TABLE = _holding(rb"\Aid\t(length|target)\t")
_three_states = partial(StreamingFormat, one_record=True, needs="ss3")
_topology = partial(StreamingFormat, needs="topology", replaces=_ANY)

FORMATS: dict[str, Format] = {
    entry.name: entry
    for entry in (
        StreamingFormat("fas", render=fasta.fas, replaces=fasta.has_lines_of_states),
        StreamingFormat("fasta", fasta.EXTENSIONS, render=fasta.fasta, replaces=fasta.has_states_in_header),
        _topology("mature", render=fasta.mature),
        _residue_table("tsv", ".tab", "\t"),
        _residue_table("csv", "", ","),
        SummaryFormat("summary", header=summary.summary_header, render=summary.summary_row, replaces=_TABLE),
        SegmentFormat("segments", header=tables.segments_header, render=tables.segments, replaces=_TABLE),
        StreamingFormat("jsonl", ".ndjson .json", render=jsonl.jsonl, replaces=_holding(jsonl.MARK)),
        ParquetFormat("parquet", ".pq", binary=True, replaces=_holding(rb"(?s)states.+confidence.+p_")),
        SegmentFormat("gff3", ".gff", header=gff3.HEADER, render=gff3.gff3, replaces=_holding(gff3.MARK)),
        StreamingFormat(
            "jalview", ".jva", header=jalview.HEADER, render=jalview.jalview, replaces=_holding(jalview.MARK)
        ),
        StreamingFormat("caid", needs="disorder", render=tables.caid, replaces=_ANY),
        _topology("tmhmm", render=membranes.tmhmm),
        _topology("phobius", header=membranes.PHOBIUS_HEADER, render=membranes.phobius),
        _topology("signalp", header=membranes.SIGNALP_HEADER, render=membranes.signalp),
        ThreeLineFormat(
            "3line", needs="topology", render=fasta.three_lines, replaces=fasta.has_type_or_is_same
        ),
        _three_states("ss2", header=psipred.SS2_HEADER, render=psipred.ss2),
        _three_states("horiz", header=psipred.HORIZ_HEADER, render=psipred.horiz),
        _three_states("a3m", render=psipred.a3m, replaces=psipred.loses_no_row),
        ScriptFormat("pml", lines=viewers.pml),
        ScriptFormat("cxc", lines=viewers.cxc),
        PictureFormat("html", ".htm"),
        PictureFormat("svg"),
        PictureFormat("png", binary=True),
        PictureFormat("pdf", binary=True),
    )
}
DEFAULT_FORMAT = FORMATS["fas"]
JOINABLE_FORMATS = {
    name: entry
    for name, entry in FORMATS.items()
    if isinstance(entry, StreamingFormat) and not entry.one_record
}


def format_of_path(path: str | os.PathLike[str]) -> Format | None:
    _, extension = split_suffix(os.fspath(path))
    return next((entry for entry in FORMATS.values() if extension in entry.extensions), None)


def listing_options(
    formats: Sequence[Format], states: str | Iterable[str], min_length: int | None
) -> dict[str, Any]:
    """A choice of segments as keywords of Contents. Raises OutputError if all `formats` would ignore it."""
    states = (states,) if isinstance(states, str) else tuple(states)
    if min_length is not None and (not isinstance(min_length, Integral) or min_length < 1):
        raise OutputError(f"the shortest length must be a whole number from 1, not {min_length!r}")
    if states and not any(isinstance(each, SegmentFormat) for each in formats):
        raise OutputError("states can be chosen only for the formats segments and gff3")
    if (min_length or 1) > 1 and not any(isinstance(each, SegmentFormat | SummaryFormat) for each in formats):
        raise OutputError("a shortest length can be chosen only for the formats segments, gff3 and summary")
    return {"states": states, "min_length": min_length and int(min_length)}
