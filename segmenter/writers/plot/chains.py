"""The figure of single chains: under the sequence, each target's states above its track."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from matplotlib.figure import Figure

from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.targets import Target
from segmenter.writers.plot import captions, layout, styles
from segmenter.writers.plot.captions import Key
from segmenter.writers.plot.lanes import NARROWEST_LETTER, WIDEST_RESIDUE, Lanes, dashes
from segmenter.writers.plot.numbering import numbering
from segmenter.writers.plot.sheet import Sheet
from segmenter.writers.plot.theme import FAINT_INK, FULL_WIDTH, INK

# Lengths in inches.
_LEFT = 0.65
_RULER, _LETTERS = 0.14, 0.15
_CARTOON, _STRIP, _TRACK = 0.14, 0.055, 0.2
_OBSERVED_STRIP = 0.075  # leaves room for its label
_WITHIN, _BETWEEN, _AFTER = 0.025, 0.06, 0.06

_JUMP_KEY = Key("numbering jumps", lambda sheet, x, _, y: dashes(sheet, x + 0.02, y - 0.065, y + 0.07), 0.04)
_READING_KEY = Key(
    "observed value", lambda sheet, x, right, y: sheet.line([(x, y), (right, y)], INK, 0.7), 0.06
)


class Row(NamedTuple):
    """Residues `start` to `end` of a chain, as a slice, on a line with room for `columns`."""

    prediction: Prediction
    chain: LabelledProtein | None
    observed: Mapping[str, str]
    start: int
    end: int
    columns: int

    @property
    def opens(self) -> bool:
        return self.start == 0

    @property
    def pitch(self) -> float:
        return min((FULL_WIDTH - _LEFT - layout.RIGHT) / self.columns, WIDEST_RESIDUE)

    @property
    def height(self) -> float:
        height = _RULER + _LETTERS + _AFTER
        for name, output in self.prediction.outputs.items():
            lane = _lane_height(output.target, name in self.observed)
            height += (1 + (name in self.observed)) * (lane + _WITHIN) + _TRACK + _BETWEEN
        return height


def rows_of(
    predictions: Iterable[Prediction], observed: styles.Observations, columns: int | None, *, paged: bool
) -> Iterator[list[Row]]:
    """The rows of each chain."""
    known = styles.by_id(observed)
    for prediction in predictions:
        chain = styles.observation_of(prediction, known)
        states = styles.observed_states(prediction, chain)
        yield [
            Row(prediction, chain, states, *cut) for cut in layout.wrap(len(prediction), columns, paged=paged)
        ]


def draw_rows(rows: list[Row]) -> Figure:
    span = max((row.end - row.start) * row.pitch for row in rows)
    legend = captions.Legend(_keys(rows), (row.prediction for row in rows), _LEFT, span)
    sheet = Sheet(legend.width, layout.height_of(rows) + legend.height)
    top = layout.TOP
    for index, row in enumerate(rows):
        prediction = row.prediction
        if index == 0 or row.opens:
            facts = styles.facts_of(prediction, row.observed) + ["continued"] * (not row.opens)
            captions.add_heading(sheet, _LEFT, top, prediction.id, prediction.description, facts)
            top += layout.HEADING
        lanes = Lanes(sheet, _LEFT, row.pitch, row.start, row.end)
        ruler_foot = top + _RULER + (0 if lanes.is_fine else _LETTERS - _WITHIN)
        lanes.ruler(prediction.protein.numbers, ruler_foot, top + row.height - _AFTER - _BETWEEN)
        lanes.letters(prediction.sequence, top + _RULER + 0.11)
        y = top + _RULER + _LETTERS
        for output in prediction.outputs.values():
            y = _add_output(lanes, row, output, y) + _BETWEEN
        top += row.height
    legend.draw(sheet, top)
    return sheet.finish()


def _lane_height(target: Target, is_observed: bool) -> float:
    return _CARTOON if styles.has_cartoon(target) else _OBSERVED_STRIP if is_observed else _STRIP


def _add_output(lanes: Lanes, row: Row, output: Output, top: float) -> float:
    """Returns the foot of what it drew."""
    target = output.target
    height = _lane_height(target, target.name in row.observed)
    if target.name in row.observed:
        lanes.states(target, row.observed[target.name], top, top + height)
        lanes.label("observed", top + height / 2, 6, FAINT_INK)
        top += height + _WITHIN
    lanes.states(target, output.states, top, top + height)
    lanes.label(target.name, top + height / 2)
    roof = top + height + _WITHIN
    foot = roof + _TRACK
    lanes.track(output, roof, foot)
    lanes.label(styles.quantity_name(target) or "probability", (roof + foot) / 2, 6, FAINT_INK)
    if row.opens:
        low, high = styles.quantity_range(target) if target.quantity else (0, 1)
        lanes.scale(low, high, roof, foot)
    if (readings := getattr(row.chain, target.quantity, None)) is not None:
        lanes.readings(styles.on_track(target, readings), roof, foot)
    lanes.veil(styles.disorder_mask(row.prediction, target), top, foot)
    return foot


def _keys(rows: list[Row]) -> list[list[Key]]:
    shown = [(row, output.target) for row in rows for output in row.prediction.outputs.values()]
    targets = list(dict.fromkeys(target for _, target in shown))
    marks = []
    if any(
        styles.DISORDERED in styles.disorder_mask(row.prediction, of)[row.start : row.end]
        for row, of in shown
    ):
        marks.append(captions.VEIL_KEY)
    if any(getattr(row.chain, target.quantity, None) is not None for row, target in shown):
        marks.append(_READING_KEY)
    if any(numbering(row.prediction.protein.numbers, row.start, row.end).jumps for row in rows):
        marks.append(_JUMP_KEY)
    if any(styles.UNKNOWN in states for row in rows for states in row.observed.values()):
        marks.append(Key("blank: not observed"))
    notes = [Key("Probability: helix from below, strand from above.")]
    fine = any(row.pitch >= NARROWEST_LETTER for row in rows)
    return [*captions.state_keys(targets, fine=fine), marks, notes * any(map(styles.has_cartoon, targets))]
