"""What every output format can do, and the kinds that they come in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, BinaryIO, Protocol, Self

from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.targets import Target, get_target
from segmenter.writers.layout import Layout

Targets = tuple[Target, ...]


class _Model(Protocol):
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

    def choose_targets(self, model: _Model, request: str | Iterable[str] | None = None) -> Targets:
        """The targets to predict for this format, given a user's `request` or None."""
        return self.select(model.choose_targets(request or ("all" if self.needs else self.default_request)))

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
            f"{self.name} holds only {what}, and what is predicted is "
            f"{', '.join(target.name for target in targets)}; "
            f"choose a model with the target {needed.name} and ask for that, or a format such as tsv"
        )

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        """Write one whole file of `targets`, as `select` gave them."""
        raise NotImplementedError


class PartedFormat(Format):
    """A format whose file can be written in parts, by different processes, and then joined."""

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        rest = iter(predictions)
        first = next(rest, None)
        layout = Layout(targets, **self.options)
        if first is not None:
            layout, rest = layout.with_room_for(first.protein), chain([first], rest)
        self.write_whole(rest, layout, stream)

    def write_whole(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        raise NotImplementedError

    def write_part(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        raise NotImplementedError

    def join_parts(self, parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
        """Write one file from parts, each given as the chunks of what `write_part` wrote."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TextFormat(PartedFormat):
    """A file is its `header`, and then the pieces that `render` gives for each prediction."""

    render: Callable[[Prediction, Layout], Iterable[bytes]]
    header: Callable[[Layout], bytes] = lambda layout: b""

    def write_whole(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        stream.write(self.header(layout))
        self.write_part(predictions, layout, stream)

    def write_part(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        for prediction in predictions:
            stream.writelines(self.render(prediction, layout))

    def join_parts(self, parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
        stream.writelines(chain([self.header(layout)], chain.from_iterable(parts)))


class ParquetFormat(PartedFormat):
    def write_part(self, predictions: Iterable[Prediction], layout: Layout, stream: BinaryIO) -> None:
        from segmenter.writers.parquet import write_parquet

        write_parquet(predictions, layout, stream)

    write_whole = write_part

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

    def write(self, predictions: Iterable[Prediction], targets: Targets, stream: BinaryIO) -> None:
        if self.name == "html":
            from segmenter.writers.plot.report import write_report

            write_report(predictions, stream, **self.options)
        else:
            from segmenter.writers.plot.figure import write_figure

            write_figure(predictions, stream, self.name, **self.options)
