"""What is to be written where: each destination with its format and its targets."""

import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from segmenter.errors import OutputError
from segmenter.records import Prediction
from segmenter.writers.destinations import Destination, identity, is_folder
from segmenter.writers.formats import DEFAULT_FORMAT, FORMATS, format_for_path, format_of_path
from segmenter.writers.kinds import Format, Predictor, SegmentFormat, TargetRequest, Targets

Warn = Callable[[str], object]


class Order(NamedTuple):
    """One thing to write."""

    destination: Destination
    format: Format
    targets: Targets = ()  # by default, as many of the predictions' targets as the format holds
    predicted: tuple[str, ...] = ()  # the targets that a run with no other order would predict

    def with_targets(self, model: Predictor, request: TargetRequest) -> "Order":
        targets = self.format.choose_targets(model, request)
        predicted = tuple(target.name for target in self.format.targets_to_predict(model, targets))
        return self._replace(targets=targets, predicted=predicted)

    def targets_of(self, prediction: Prediction) -> Targets:
        return self.targets or self.format.targets_of(prediction)

    def view(self, prediction: Prediction) -> Prediction:
        """The prediction without the outputs that only other orders need."""
        if self.predicted in ((), tuple(prediction.outputs)):
            return prediction
        outputs = [prediction.outputs[name] for name in self.predicted]
        return Prediction.of(prediction.protein, outputs, prediction.model)


def pair_formats(destinations: Sequence[Destination], names: Sequence[str], warn: Warn) -> list[Order]:
    """Give each destination its format, from the `names` that the user gave or from its extension.

    As many names as destinations pair up in order. A lone folder takes any number of formats. One name
    among several destinations is for those whose own names say no format.
    """
    if not destinations:
        raise OutputError("there is no destination to write to")
    formats = list(map(_named, names))
    if len(destinations) == 1 and len(formats) > 1:
        if is_folder(destinations[0]):
            destinations = [destinations[0]] * len(formats)
        else:
            warn(f"one file holds one format, so writing only {formats[-1].name}")
            formats = formats[-1:]
    if not formats:
        formats = [_guessed(destination, warn) for destination in destinations]
    elif len(formats) != len(destinations):
        given = formats
        formats = [_of_extension(destination) or given[0] for destination in destinations]
        if len(given) > 1 or given[0] not in formats:
            raise OutputError(
                f"it is not clear which of the {len(destinations)} outputs is to be {given[0].name}; "
                "name a format for each, in the same order"
            )
    orders = list(map(Order, destinations, formats))
    _require_distinct(orders)
    return orders


def with_options(orders: Sequence[Order], kind: type[Format], **options: Any) -> list[Order]:
    """The same orders, with these options for the formats of this kind."""
    return [
        order._replace(format=order.format.with_options(**options))
        if isinstance(order.format, kind)
        else order
        for order in orders
    ]


def with_segment_choice(orders: Sequence[Order], states: str | Iterable[str], min_length: int) -> list[Order]:
    options = segment_options([order.format for order in orders], states, min_length)
    return with_options(orders, SegmentFormat, **options)


def segment_options(
    formats: Iterable[Format], states: str | Iterable[str], min_length: int
) -> dict[str, Any]:
    """A choice of segments as options of a Layout. Raises OutputError if all `formats` would ignore it."""
    states = (states,) if isinstance(states, str) else tuple(states)
    if not isinstance(min_length, Integral) or min_length < 1:
        raise OutputError(f"the shortest length must be a whole number from 1, not {min_length!r}")
    if (states or min_length > 1) and not any(isinstance(each, SegmentFormat) for each in formats):
        listing = " and ".join(name for name, each in FORMATS.items() if isinstance(each, SegmentFormat))
        raise OutputError(f"states and a shortest length can be chosen only for the formats {listing}")
    return {"states": states, "min_length": int(min_length)}


def _named(name: str) -> Format:
    if name not in FORMATS:
        raise OutputError(f"unknown format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def _of_extension(destination: Destination) -> Format | None:
    if isinstance(destination, str | os.PathLike) and not is_folder(destination):
        return format_of_path(destination)
    return None


def _guessed(destination: Destination, warn: Warn) -> Format:
    if isinstance(destination, str | os.PathLike) and not is_folder(destination):
        return format_for_path(destination, warn)
    return DEFAULT_FORMAT


def _require_distinct(orders: Sequence[Order]) -> None:
    seen = set()
    for destination, output_format, *_ in orders:
        key = identity(destination), output_format.name if is_folder(destination) else None
        if key in seen:
            name = "standard output" if destination == "-" else destination
            raise OutputError(f"{name} is named twice as an output")
        seen.add(key)
