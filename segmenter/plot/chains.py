"""The figure of single chains: under the sequence, each target's states and tracks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from segmenter.plot import calls, layout, styles, theme
from segmenter.plot.lanes import NARROWEST_LETTER, Lanes, dashes, numbering, template_labels
from segmenter.plot.layout import Key
from segmenter.plot.sheet import Sheet, shortened, text_width
from segmenter.plot.styles import Track
from segmenter.plot.subject import ChainLayer, Subject
from segmenter.plot.theme import FAINT_INK, INK, drawable

# Lengths in inches.
_LEAST_LEFT, _MOST_LEFT = 0.65, 1.6
_RULER, _LETTERS = 0.14, 0.15
_LANES = {"cartoon": 0.14, "membrane": 0.13, "strip": 0.08}
_TRACK, _ANGLES, _TEMPLATES = 0.14, 0.26, 0.1
_WITHIN, _BETWEEN, _AFTER = 0.03, 0.02, 0.06
_MOST_ROWS, _PAGE = 6, 8.7  # one chain's rows in an image, and the room for them on a journal's page
_MOST_UNLABELLED, _LEAST_LISTED = 4, 10  # templates that the legend lists, and the residues of each

_JUMP_KEY = Key("numbering jumps", lambda sheet, x, _, y: dashes(sheet, x + 0.02, y - 0.065, y + 0.07), 0.04)
_READING_KEY = Key(
    "observed value", lambda sheet, x, right, y: sheet.line([(x, y), (right, y)], INK, 0.7), 0.06
)


@dataclass(frozen=True)
class ChainRow(layout.Block):
    subject: Subject


def _height_of(layer: ChainLayer) -> float:
    style = layer.style
    lanes = (bool(layer.observed) + style.has_lane) * (_LANES[style.symbols] + _WITHIN)
    return lanes + sum(_track_height(track) + _WITHIN for track in style.tracks) + _BETWEEN


def _track_height(track: Track) -> float:
    return _ANGLES if track.value and track.value.circular else _TRACK


def rows_of(subjects: Iterable[Subject], columns: int | None, *, paged: bool) -> Iterator[list[ChainRow]]:
    """The rows of each chain."""
    for subject in subjects:
        templates = (_TEMPLATES + _WITHIN) * bool(subject.templates.hits)
        height = _RULER + _LETTERS + templates + sum(map(_height_of, subject.drawn)) + _AFTER
        heading = layout.HEADING + layout.CAPTION * len(calls.caption(subject.summary))
        most_rows = _MOST_ROWS - (_MOST_ROWS * height > _PAGE)
        cuts = layout.wrap(subject.start, subject.end, columns, None if paged else most_rows)
        yield [ChainRow(*cut, height, heading, cut[0] == subject.start, subject) for cut in cuts]


def draw_rows(rows: list[ChainRow]) -> Figure:
    captions = {row.subject: calls.caption(row.subject.summary) for row in rows}
    layers = [layer for subject in captions for layer in subject.drawn]
    left = _margin(layers)
    fine = any(row.pitch(left) >= NARROWEST_LETTER for row in rows)
    keys = layout.state_keys(((layer.output.target, _lettered(layer)) for layer in layers), fine=fine)
    span = max((row.end - row.start) * row.pitch(left) for row in rows)
    span = max([span, *(text_width(drawable(line), 7) for lines in captions.values() for line in lines)])
    keys += [_mark_keys(rows, layers), *_template_keys(rows, left)]
    legend = layout.Legend(keys, (row.subject.prediction for row in rows), left, span)
    sheet = Sheet(legend.width, layout.height_of(rows) + legend.height)
    top = layout.TOP
    for index, row in enumerate(rows):
        subject, prediction = row.subject, row.subject.prediction
        if is_headed := index == 0 or row.opens:
            facts = subject.facts() + ["continued"] * (not row.opens)
            layout.add_heading(sheet, left, top, prediction.id, prediction.description, facts)
            layout.add_caption(sheet, left, top, captions[subject])
            top += row.heading
        lanes = Lanes(sheet, left, row.pitch(left), row.start, row.end)
        ruler_foot = top + _RULER + (0 if lanes.is_fine else _LETTERS - _WITHIN)
        lanes.ruler(subject.numbers, ruler_foot, top + row.height - _AFTER - _BETWEEN - _WITHIN)
        lanes.letters(prediction.sequence, top + _RULER + 0.11)
        y = top + _RULER + _LETTERS
        if subject.templates.hits:
            lanes.templates(subject.templates, y, y + _TEMPLATES)
            lanes.label("Template", y + _TEMPLATES / 2)
            y += _TEMPLATES + _WITHIN
        for layer in subject.drawn:
            _add_layer(lanes, layer, subject.mask, y, scaled=is_headed)
            y += _height_of(layer)
        top += row.height
    legend.draw(sheet, top)
    return sheet.finish()


def _margin(layers: list[ChainLayer]) -> float:
    labels = {track.label for layer in layers for track in layer.style.tracks}
    labels |= {layer.output.target.title for layer in layers if layer.style.has_lane}
    widest = max(text_width(shortened(label, _MOST_LEFT, 6.5), 6.5) for label in labels)
    return min(max(_LEAST_LEFT, widest + 0.16), _MOST_LEFT)


def _add_layer(lanes: Lanes, layer: ChainLayer, mask: str, top: float, *, scaled: bool) -> None:
    output, style = layer.output, layer.style
    target, height = output.target, _LANES[style.symbols]
    if layer.observed:
        lanes.states(target, style.symbols, layer.observed, top, top + height)
        lanes.label("Observed", top + height / 2, 6, FAINT_INK)
        top += height + _WITHIN
    roof = top
    if style.has_lane:
        lanes.states(target, style.symbols, output.states, top, top + height)
        lanes.label(target.title, top + height / 2)
        if style.symbols == "membrane":
            lanes.scale("in", "out", top - 0.015, top + height)
        top += height + _WITHIN
    for track in style.tracks:
        foot = top + _track_height(track)
        lanes.track(output, track, top, foot, shaded=not style.has_lane)
        lanes.label(track.label, (top + foot) / 2, *((6, FAINT_INK) if style.has_lane else (6.5, INK)))
        if scaled:
            low, high = (f"{bound:.3g}" for bound in track.bounds)
            lanes.scale(low, high, top, foot)
        if track.value and track.value.name in layer.readings:
            lanes.readings(track.heights(layer.readings[track.value.name]), top, foot)
        top = foot + _WITHIN
    if style.is_masked:
        lanes.mask(mask, roof, top - _WITHIN)


def _lettered(layer: ChainLayer) -> Iterable[str]:
    """The classes whose colours need a key."""
    style, classes = layer.style, layer.output.classes
    if style.symbols == "membrane":
        present = styles.MEMBRANE_FEATURES if style.tracks else layer.output.states + layer.observed
        return [letter for letter in classes if letter in styles.MEMBRANE_FEATURES and letter in present]
    return classes if style.has_lane or layer.observed else ""


def _template_keys(rows: list[ChainRow], left: float) -> list[list[Key]]:
    """The shades, and then the templates whose stretches are all too short for their names."""
    used = Counter(
        (row.subject, own)
        for row in rows
        for own in row.subject.templates.stretches[row.start : row.end]
        if own != styles.UNKNOWN
    )
    labelled = {
        (row.subject, letter)
        for row in rows
        for letter in template_labels(row.subject.templates, row.start, row.end, row.pitch(left))
    }
    unlabelled = [each for each, size in used.most_common() if size >= _LEAST_LISTED and each not in labelled]
    notes = []
    for subject, letter in unlabelled[:_MOST_UNLABELLED]:
        owner = "" if rows[0].subject is rows[-1].subject else f" of {subject.prediction.id}:"
        notes.append(Key(f"Template{owner} {subject.describe_template(letter)}."))
    if more := len(unlabelled[_MOST_UNLABELLED:]):
        notes.append(Key(f"The report lists {more:,} more."))
    return [layout.TEMPLATE_KEYS * bool(used), *([note] for note in notes)]


def _mark_keys(rows: list[ChainRow], layers: list[ChainLayer]) -> list[Key]:
    shadings = {}
    for layer in layers:
        target = layer.output.target
        for state in map(target.state, "" if layer.style.has_lane else layer.style.tracks[0].letters):
            swatch = partial(layout.swatch, theme.tint(state.colour, theme.SHADING_STRENGTH))
            shadings[target.name] = Key(f"predicted {styles.name_of(state, target)}", swatch)
    marks = list(shadings.values())
    masked = [row for row in rows if any(layer.style.is_masked for layer in row.subject.drawn)]
    if any(styles.DISORDERED in row.subject.mask[row.start : row.end] for row in masked):
        marks.append(layout.MASK_KEY)
    if any(layer.readings for layer in layers):
        marks.append(_READING_KEY)
    if any(numbering(row.subject.numbers, row.start, row.end).jumps for row in rows):
        marks.append(_JUMP_KEY)
    if any(styles.UNKNOWN in layer.observed for layer in layers):
        marks.append(Key("blank: not observed"))
    return marks
