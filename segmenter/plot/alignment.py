"""The figure of an alignment: for each target, its rows stacked under their consensus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from segmenter._util.text import counted
from segmenter.errors import InputError
from segmenter.plot import layout, styles
from segmenter.plot.lanes import NARROWEST_LETTER, Lanes
from segmenter.plot.layout import Key
from segmenter.plot.sheet import Sheet, shortened, text_width
from segmenter.plot.styles import UNKNOWN, Style, disorder_mask, is_blank
from segmenter.plot.subject import Excerpt, TemplateLane
from segmenter.plot.theme import FAINT_INK, GROUND, INK, drawable, tint
from segmenter.records import Prediction
from segmenter.targets import Target

MOST_ALIGNED_ROWS = 50  # what one page holds

# Lengths in inches.
_LEAST_LEFT, _MOST_LEFT = 1.08, 1.5
_RULER, _LETTERS, _CARTOON, _STRIP, _SPREAD = 0.17, 0.15, 0.14, 0.08, 0.14
_LETTERED_ROW, _PLAIN_ROW, _SEAM = 0.13, 0.1, 0.012
_WITHIN, _AFTER = 0.035, 0.1
_MOST_BLOCKS = 30  # of one image
_PALE_INK = "#737373"


class AlignedLayer(NamedTuple):
    """One target in every column."""

    target: Target
    style: Style
    rows: list[str]
    consensus: str
    spread: NDArray[np.float64]


class AlignedRows:
    """The rows of one alignment. Its strings have a letter for each column, and UNKNOWN in a gap."""

    def __init__(self, predictions: Iterable[Prediction]) -> None:
        self.rows = list(islice(predictions, MOST_ALIGNED_ROWS + 1))
        self.width = _common_width(self.rows)
        self.places = [
            np.array(row.protein.columns) - 1 if row.protein.columns else np.arange(len(row))
            for row in self.rows
        ]
        self.sequences = self._gapped(row.sequence for row in self.rows)
        self.masks = self._gapped(map(disorder_mask, self.rows))
        self.sequence, self.mask = consensus(self.sequences), consensus(self.masks)
        letters, stretches, hits = zip(*map(TemplateLane.of, self.rows), strict=True)
        self.templates = list(map(TemplateLane, self._gapped(letters), self._gapped(stretches), hits))
        self.layers: list[AlignedLayer] = []
        for name, output in self.rows[0].outputs.items():
            target, states = output.target, self._gapped(row.outputs[name].states for row in self.rows)
            if not self.layers or not is_blank(target, "".join(states)):
                style = styles.style_of(target, is_first=True)
                self.layers.append(AlignedLayer(target, style, states, consensus(states), self.spread(name)))

    def spread(self, name: str) -> NDArray[np.float64]:
        """In each column, the most that two rows differ in the probability of one class. Shape (width,)."""
        shape = self.width, len(self.rows[0].outputs[name].classes)
        least, most = np.ones(shape), np.zeros(shape)
        for row, places in zip(self.rows, self.places, strict=True):
            least[places] = np.minimum(least[places], row.outputs[name].probabilities)
            most[places] = np.maximum(most[places], row.outputs[name].probabilities)
        return np.maximum(most - least, 0).max(axis=1)

    def _gapped(self, strings: Iterable[str]) -> list[str]:
        grid = np.full((len(self.rows), self.width), UNKNOWN)
        for line, places, letters in zip(grid, self.places, strings, strict=True):
            line[places] = list(letters)
        return ["".join(line) for line in grid]


def consensus(rows: Sequence[str]) -> str:
    """Each column's commonest letter, or a gap where most rows have one. The earliest row settles a tie."""
    letters = []
    for column in zip(*rows, strict=True):
        counts = Counter(column)
        excess_of_gaps = 2 * counts.pop(UNKNOWN, 0) - len(column)
        is_gap = excess_of_gaps > 0 or (excess_of_gaps == 0 and column[0] == UNKNOWN)
        letters.append(UNKNOWN if is_gap else counts.most_common(1)[0][0])
    return "".join(letters)


def _common_width(rows: list[Prediction]) -> int:
    if not rows:
        raise InputError("nothing to draw")
    if len(rows) > MOST_ALIGNED_ROWS:
        raise InputError(
            f"a figure stacks at most {MOST_ALIGNED_ROWS} rows of an alignment: choose some with --id, "
            "or write an HTML page or a table"
        )
    first, *others = rows
    width = first.protein.width or len(first)
    for row in others:
        if (own := row.protein.width or len(row)) != width:
            raise InputError(
                f"not one alignment: {first.id} has {width:,} columns and {row.id} has {own:,}",
                row.protein.source,
                row.protein.line,
            )
        if _classes(row) != _classes(first):
            raise InputError(f"{row.id}: its targets differ from those of {first.id}")
    return width


def _classes(prediction: Prediction) -> dict[str, tuple[str, ...]]:
    return {name: output.classes for name, output in prediction.outputs.items()}


@dataclass(frozen=True)
class Panel(layout.Block):
    """One target in a stretch of columns, or else each row's templates there."""

    aligned: AlignedRows
    numbers: Sequence[str]  # of the columns; empty if they count from 1
    layer: AlignedLayer | None

    @property
    def is_lettered(self) -> bool:
        """The first target's panel has the ruler and all the letters."""
        return self.layer is self.aligned.layers[0]


def _heights(aligned: AlignedRows, layer: AlignedLayer) -> tuple[float, float]:
    """Of the consensus's states, and of each row's."""
    states = _STRIP if layer.style.symbols == "strip" else _CARTOON
    return states, _LETTERED_ROW if layer is aligned.layers[0] else _PLAIN_ROW


def _panel_height(aligned: AlignedRows, layer: AlignedLayer | None) -> float:
    if layer is None:
        return _CARTOON + len(aligned.rows) * (_PLAIN_ROW + _SEAM) + _AFTER
    states, row = _heights(aligned, layer)
    letters = (_RULER + _LETTERS) * (layer is aligned.layers[0])
    return letters + states + len(aligned.rows) * row + _SPREAD + 2 * _WITHIN + _AFTER


def panels_of(
    aligned: AlignedRows, columns: int | None, excerpt: Excerpt, *, paged: bool
) -> Iterator[list[Panel]]:
    """The panels of each stretch of columns."""
    numbers = excerpt.renumber((), aligned.width)
    start, end = excerpt.locate(numbers, aligned.width, "the alignment")
    layers = [*aligned.layers, *[None] * any(lane.hits for lane in aligned.templates)]
    for cut in layout.wrap(start, end, columns, None if paged else _MOST_BLOCKS):
        panels: list[Panel] = []
        for layer in layers:
            height, opens = _panel_height(aligned, layer), cut[0] == start and not panels
            panels.append(Panel(*cut, height, layout.HEADING, opens, aligned, numbers, layer))
        yield panels


def draw_panels(panels: list[Panel]) -> Figure:
    aligned = panels[0].aligned
    names = [_row_name(row.id) for row in aligned.rows]
    left = max(_LEAST_LEFT, *(text_width(name, 6) + 0.15 for name in names))
    pitch = panels[0].pitch(left)
    span = pitch * max(panel.end - panel.start for panel in panels)
    legend = layout.Legend(_keys(panels, fine=pitch >= NARROWEST_LETTER), aligned.rows, left, span)
    # A page that begins between two targets repeats the ruler.
    lead = 0.0 if panels[0].is_lettered else _RULER
    sheet = Sheet(legend.width, layout.height_of(panels) + lead + legend.height)
    facts = [counted(len(aligned.rows), "row"), counted(aligned.width, "column")]
    facts += ["continued"] * (not panels[0].opens)
    layout.add_heading(sheet, left, layout.TOP, "Alignment", "", facts)
    top = layout.TOP + layout.HEADING + lead
    for index, panel in enumerate(panels):
        lanes = Lanes(sheet, left, pitch, panel.start, panel.end)
        if index == 0 and lead:
            lanes.ruler(panel.numbers, top - _WITHIN)
        if panel.layer:
            _add_layer(lanes, panel, panel.layer, names, top)
        else:
            _add_templates(lanes, aligned, names, top)
        top += panel.height
    legend.draw(sheet, top)
    return sheet.finish()


def _row_name(name: str) -> str:
    """Cut in the middle, since relatives and mutants often differ only at the end."""
    room = _MOST_LEFT - 0.15
    if shortened(name, room, 6) == drawable(name[:300]):
        return drawable(name)
    tail = shortened(drawable(name[-100:])[::-1], room / 2, 6).removesuffix("…")[::-1]
    return shortened(name, room / 2, 6) + tail


def _add_layer(lanes: Lanes, panel: Panel, layer: AlignedLayer, names: list[str], top: float) -> None:
    aligned = panel.aligned
    states_height, row_height = _heights(aligned, layer)
    if panel.is_lettered:
        lanes.ruler(panel.numbers, top + _RULER)
        lanes.letters(aligned.sequence.replace(UNKNOWN, "-"), top + _RULER + 0.11)
        lanes.label("Consensus", top + _RULER + 0.075)
        top += _RULER + _LETTERS
    lanes.states(layer.target, layer.style.symbols, layer.consensus, top, top + states_height)
    if layer.style.is_masked:
        lanes.mask(aligned.mask, top, top + states_height)
    lanes.label(layer.target.title, top + states_height / 2)
    top += states_height + _WITHIN
    for index, name in enumerate(names):
        foot = top + row_height - _SEAM
        lanes.label(name, top + row_height / 2, 6, FAINT_INK)
        _add_states(lanes, layer, layer.rows[index], top, foot)
        if layer.style.is_masked:
            lanes.mask(aligned.masks[index], top, foot)
        _add_residues(lanes, panel, index, top, foot)
        top += row_height
    top += _WITHIN
    lanes.sheet.box(lanes.left, lanes.right, top, top + _SPREAD, GROUND)
    lanes.bars(layer.spread[panel.start : panel.end], top + _SPREAD, top, FAINT_INK)
    lanes.label("Spread", top + _SPREAD / 2, 6, FAINT_INK)
    lanes.scale("0", "1", top, top + _SPREAD)


def _add_templates(lanes: Lanes, aligned: AlignedRows, names: list[str], top: float) -> None:
    lanes.label("Template", top + _CARTOON / 2)
    for index, (name, lane) in enumerate(zip(names, aligned.templates, strict=True)):
        roof = top + _CARTOON + index * (_PLAIN_ROW + _SEAM)
        lanes.label(name, roof + _PLAIN_ROW / 2, 6, FAINT_INK)
        lanes.templates(lane, roof, roof + _PLAIN_ROW)


def _add_states(lanes: Lanes, layer: AlignedLayer, states: str, top: float, foot: float) -> None:
    """A tint of each state's colour; stronger, and framed, where it is not the consensus."""
    pairs = zip(states[lanes.start : lanes.end], layer.consensus[lanes.start : lanes.end], strict=True)
    differing = UNKNOWN * lanes.start + "".join(
        own if usual not in (own, UNKNOWN) else UNKNOWN for own, usual in pairs
    )
    for letters, strength in ((states, 0.25), (differing, 0.6)):
        for letter, first, last in lanes.runs(letters):
            left, right = lanes.x(first), lanes.x(last)
            lanes.sheet.box(left, right, top, foot, tint(layer.target.state(letter).colour, strength))
            if letters is differing:
                _frame(lanes.sheet, left, right, top, foot)


def _add_residues(lanes: Lanes, panel: Panel, index: int, top: float, foot: float) -> None:
    sequence, middle = panel.aligned.sequences[index], (top + foot) / 2
    size = min(lanes.letter_size, 7.5 if panel.is_lettered else 6.5)
    for column in range(panel.start, panel.end):
        letter, x = sequence[column], lanes.x(column + 0.5)
        is_substituted = letter not in (UNKNOWN, panel.aligned.sequence[column])
        if not lanes.is_fine:
            if is_substituted:
                lanes.sheet.line([(x, middle - 0.025), (x, middle + 0.025)], INK)
        elif is_substituted:
            lanes.sheet.letter(x, middle + size / 200, letter, size, INK, "bold")
        elif panel.is_lettered:
            lanes.sheet.letter(x, middle + size / 200, "-" if letter == UNKNOWN else "·", size, _PALE_INK)
    if panel.is_lettered:
        so_far = int(np.searchsorted(panel.aligned.places[index], panel.end))
        so_far += int(panel.numbers[0]) - 1 if panel.numbers else 0
        lanes.sheet.text(lanes.right + 0.03, middle + 0.025, str(so_far), 5)


def _frame(sheet: Sheet, left: float, right: float, top: float, foot: float) -> None:
    sheet.line([(left, top), (right, top), (right, foot), (left, foot), (left, top)], INK, 0.5)


def _letter_key(letter: str, colour: str, sheet: Sheet, left: float, right: float, middle: float) -> None:
    sheet.letter((left + right) / 2, middle + 0.035, letter, 7.5, colour, "bold")


def _keys(panels: list[Panel], *, fine: bool) -> list[list[Key]]:
    aligned = panels[0].aligned
    marks = [
        Key("state differs", lambda sheet, left, right, y: _frame(sheet, left, right, y - 0.05, y + 0.05)),
        Key("residue differs", partial(_letter_key, "P" if fine else "|", INK), 0.07),
        *[Key("same residue", partial(_letter_key, "·", _PALE_INK), 0.07)] * fine,
    ]
    masked = [slice(each.start, each.end) for each in panels if each.layer and each.layer.style.is_masked]
    if any(styles.DISORDERED in mask[columns] for mask in aligned.masks for columns in masked):
        marks.append(layout.MASK_KEY)
    note = Key("Spread: the largest difference in a probability between two rows.")
    return [
        *layout.state_keys(((each.target, each.target.classes) for each in aligned.layers), fine=fine),
        marks,
        layout.TEMPLATE_KEYS * any(panel.layer is None for panel in panels),
        [note],
    ]
