"""What every output format can do, and the kinds that they come in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, BinaryIO, Protocol, Self

from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.targets import Target, get_target
from segmenter.writers.layout import Layout
from segmenter.writers.selection import choose_states
from segmenter.writers.summary import fact_names, with_hiding_targets

Targets = tuple[Target, ...]
TargetRequest = str | Iterable[str] | None
Append = Callable[[Prediction], None]


class Predictor(Protocol):
    """What a format needs of a model."""

    def choose_targets(self, targets: Any) -> Targets: ...


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # the first is the one written
    one_record: bool = False
    binary: bool = False
    one_target: bool = False
    needs: str = ""  # the name of the only target that it holds
    default_request: str | None = None  # the targets that a model is asked for, unless the user says
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def extension(self) -> str:
        return self.extensions[0]

    def with_options(self, **options: Any) -> Self:
        """A copy with keywords for whatever does the writing: a function of `segmenter.plot`, or Layout."""
        return replace(self, options={**self.options, **options})

    def choose_targets(self, model: Predictor, request: TargetRequest = None) -> Targets:
        """The targets that this format writes, given a user's `request` or None."""
        return self.select(model.choose_targets(request or ("all" if self.needs else self.default_request)))

    def targets_to_predict(self, model: Predictor, written: Targets) -> Targets:
        return written

    def targets_of(self, prediction: Prediction) -> Targets:
        return self.select([output.target for output in prediction.outputs.values()])

    def select(self, targets: Sequence[Target]) -> Targets:
        """Those of `targets` that this format writes. Raises OutputError if there are none."""
        if not self.needs:
            return tuple(targets[:1] if self.one_target else targets)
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
        """Write one whole file of `targets`, as `select` gave them."""
        raise NotImplementedError

    @contextmanager
    def appending(self, first: Prediction, targets: Targets, stream: BinaryIO) -> Iterator[Append]:
        """As `write`, for predictions that are handed over one at a time, starting with `first`."""
        kept: list[Prediction] = []
        yield kept.append
        self.write(kept, targets, stream)


def _names(targets: Sequence[Target]) -> str:
    return ", ".join(target.name for target in targets)


class PartedFormat(Format):
    """A format whose file can be written in parts, by different processes, and then joined."""

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        rest = iter(predictions)
        first = next(rest)
        with self.appending(first, targets, stream) as append:
            for prediction in chain([first], rest):
                append(prediction)

    @contextmanager
    def appending(self, first: Prediction, targets: Targets, stream: BinaryIO) -> Iterator[Append]:
        layout = Layout(targets, **self.options).with_room_for(first.protein)
        self.write_header(layout, stream)
        with self.appending_part(layout, stream) as append:
            yield append

    def write_part(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        with self.appending_part(layout, stream) as append:
            for prediction in predictions:
                append(prediction)

    def write_header(self, layout: Layout, stream: BinaryIO) -> None:
        """Write what a whole file has before its one part."""

    def appending_part(self, layout: Layout, stream: BinaryIO) -> AbstractContextManager[Append]:
        raise NotImplementedError

    def join_parts(self, parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
        """Write one file from parts, each given as the chunks of what `write_part` wrote."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TextFormat(PartedFormat):
    """A file is its `header`, and then the pieces that `render` gives for each prediction."""

    render: Callable[[Prediction, Layout], Iterable[bytes]]
    header: Callable[[Layout], bytes] = lambda layout: b""

    def write_header(self, layout: Layout, stream: BinaryIO) -> None:
        stream.write(self.header(layout))

    @contextmanager
    def appending_part(self, layout: Layout, stream: BinaryIO) -> Iterator[Append]:
        yield lambda prediction: stream.writelines(self.render(prediction, layout))

    def join_parts(self, parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
        stream.writelines(chain([self.header(layout)], chain.from_iterable(parts)))


class SegmentFormat(TextFormat):
    """A list of segments, which the options `states` and `min_length` shorten."""

    def choose_targets(self, model: Predictor, request: TargetRequest = None) -> Targets:
        """Without a request, the targets are those of the chosen states."""
        if request or not self.options.get("states"):
            return super().choose_targets(model, request)
        available = model.choose_targets("all")
        chosen = choose_states(self.options["states"], available)
        return tuple(target for target in available if target.name in chosen)

    def select(self, targets: Sequence[Target]) -> Targets:
        choose_states(self.options.get("states", ()), targets)  # so that a wrong one is refused at the start
        return tuple(targets)


class SummaryFormat(TextFormat):
    """A row for each protein."""

    def choose_targets(self, model: Predictor, request: TargetRequest = None) -> Targets:
        """Without a request, the first target and those that say something about a whole protein."""
        if request:
            return model.choose_targets(request)
        first, *others = model.choose_targets("all")
        return (first, *filter(fact_names, others))

    def targets_to_predict(self, model: Predictor, written: Targets) -> Targets:
        return with_hiding_targets(written, model.choose_targets("all"))


@dataclass(frozen=True, kw_only=True)
class OneTargetFormat(TextFormat):
    """A format that was made for one target, and holds any other that is predicted alone."""

    made_for: str
    default_request: str | None = "all"

    def select(self, targets: Sequence[Target]) -> Targets:
        chosen = [target for target in targets if target.name == self.made_for] or targets
        if len(chosen) > 1:
            raise OutputError(
                f"{self.name} holds {self.made_for} or one other target, and what is predicted is "
                f"{_names(targets)}; ask for one of them, or choose a model with the target {self.made_for}"
            )
        return tuple(chosen)


class ParquetFormat(PartedFormat):
    def appending_part(self, layout: Layout, stream: BinaryIO) -> AbstractContextManager[Append]:
        from segmenter.writers.parquet import appending_parquet

        return appending_parquet(layout, stream)

    def join_parts(self, parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
        from segmenter.writers.parquet import join_parquet

        join_parquet(parts, layout, stream)


@dataclass(frozen=True, kw_only=True)
class ScriptFormat(Format):
    """Commands that colour one structure."""

    lines: Callable[[Iterable[Prediction], Target], Iterable[str]]

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        # All at once, so that a refusal leaves no half of a script in a pipe.
        stream.write("".join(self.lines(predictions, targets[0])).encode())


class PictureFormat(Format):
    """A figure or a page. What draws it is imported late, so that text does not pay for matplotlib."""

    def choose_targets(self, model: Predictor, request: TargetRequest = None) -> Targets:
        from segmenter.plot.styles import figure_targets, report_targets

        offered = model.choose_targets("all")
        if request:
            # A signal peptide is no disorder, so disorder brings topology, which is drawn where there is any.
            return with_hiding_targets(model.choose_targets(request), offered)
        return (report_targets if self.name == "html" else figure_targets)(offered)

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        if self.name == "html":
            from segmenter.plot.report import write_report

            write_report(predictions, stream, **self.options)
        else:
            from segmenter.plot.figure import write_figure

            write_figure(predictions, stream, self.name, **self.options)
