"""One self-contained page for any number of proteins.

The page's script comes before its data, so that a browser shows proteins while the rest are still loading.
The data are JSON elements: a target before the first protein that has it, two for each protein, and one
that ends the page. Without that last one, the page says that it was cut short.
"""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segmenter._util.text import printable
from segmenter._util.version import __version__
from segmenter.alphabet import family_of
from segmenter.plot import calls, styles
from segmenter.plot.subject import (
    ChainLayer,
    Excerpt,
    Observations,
    Predictions,
    Subject,
    subjects,
)
from segmenter.records.table import TARGETS_BEFORE_PLACES
from segmenter.targets import Target
from segmenter.targets.target import runs_of

_SCRIPTS = ("data", "symbols", "drawing", "chain", "segments", "summary", "address", "loading")
_PLACES = 4  # of a segment's probability and a template's identity, as in the tables


def write_report(
    predictions: Predictions,
    stream: BinaryIO,
    *,
    skipped: Iterable[object] = (),
    count_skipped: Callable[[], int] | None = None,
    observed: Observations = (),
    first_number: int | None = None,
) -> None:
    """Write an HTML page with a sortable summary, and each chain's picture and segments.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
        Written one at a time.
    stream : binary file
    skipped : iterable of Skipped
        Records to list as left out. It is read after the last prediction, so it may be the list that
        `read_proteins(..., on_skip=skipped.append)` is still filling.
    count_skipped : callable, optional
        Gives the number of skipped records, if `skipped` holds only some of them.
    observed : iterable of LabelledProtein, or a mapping from id to one
        Each is drawn above the prediction that has its id.
    first_number : int, optional
        The number of each chain's first residue. By default that is 1, or a structure's own.
    """
    script = "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    settings = {
        "version": __version__,
        "disordered": styles.DISORDERED,
        "templateShades": styles.TEMPLATE_SHADES,
        "topic": calls.STRUCTURE,
        "placesAfter": TARGETS_BEFORE_PLACES,
        "maskMeaning": styles.MASK_MEANING,
        "membrane": {
            "features": styles.MEMBRANE_FEATURES,
            "extents": styles.MEMBRANE_EXTENTS,
            "bilayer": styles.BILAYER,
        },
    }
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        settings=_element('id="settings"', settings).decode(),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    head, tail = page.split("<!-- proteins -->\n")
    stream.write(head.encode())
    targets: dict[tuple[Target, styles.Style], int] = {}
    for subject in subjects(predictions, observed, Excerpt(first_number=first_number)):
        styled = [(layer.output.target, layer.style) for layer in subject.layers]
        for each in styled:
            if each not in targets:
                targets[each] = len(targets)
                stream.write(_element('class="target"', _description(*each)))
        stream.write(
            _element('class="protein"', _summary(subject) | {"targets": [targets[at] for at in styled]})
        )
        # Apart, so that the page parses them only for the protein that it draws.
        stream.write(_element('class="values"', _values(subject)))
    records = [printable(str(record)) for record in skipped]
    end = {"skipped": records, "skippedCount": count_skipped() if count_skipped else len(records)}
    stream.write(_element('class="end"', end) + tail.encode())


def _asset(name: str) -> str:
    return (files("segmenter.plot") / "page" / name).read_text(encoding="utf-8")


def _element(attribute: str, content: dict[str, Any]) -> bytes:
    # With no "<" left, nothing in a header can close the element or open a comment.
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" {attribute}>{text}</script>\n'.encode()


def _description(target: Target, style: styles.Style) -> dict[str, Any]:
    return {
        "name": target.name,
        "title": printable(target.title),
        "classes": target.classes,
        "states": {
            state.letter: {
                "name": printable(state.name),
                "fullName": printable(styles.name_of(state, target)),
                "colour": state.colour,
                "family": family_of(state.letter) if style.symbols == "cartoon" else "",
            }
            for state in target.states
        },
        "background": target.background,
        "symbols": style.symbols,
        "hasLane": style.has_lane,
        "isMasked": style.is_masked,
        "tracks": [
            {
                "label": printable(track.label),
                "letters": list(track.letters),
                "bounds": track.bounds,
                "value": track.value.name if track.value else "",
                "circular": bool(track.value and track.value.circular),
            }
            for track in style.tracks
        ],
    }


def _summary(subject: Subject) -> dict[str, Any]:
    """What the table of proteins needs. Its `cells` hold each column's value, decimal places and topic."""
    prediction, lane = subject.prediction, subject.templates
    cells: dict[str, tuple[object, ...]] = {}
    for title, value, places, topic in calls.columns(subject):
        shown = printable(value) if isinstance(value, str) else value and round(value, places)
        cells.setdefault(printable(title), (shown, places, topic))
    return {
        "id": printable(prediction.id),
        "description": printable(prediction.description),
        "model": printable(prediction.model),
        "states": prediction.states,
        "mask": subject.mask if styles.DISORDERED in subject.mask else "",
        "covered": runs_of("".join(lane.hits), lane.letters) if lane.hits else [],
        "cells": cells,
        "groups": calls.groups(subject.summary),
        "columns": list(map(int, prediction.protein.columns)),
        "width": int(prediction.protein.width),
    }


def _values(subject: Subject) -> dict[str, Any]:
    prediction, protein, lane = subject.prediction, subject.prediction.protein, subject.templates
    return {
        "sequence": prediction.sequence,
        "chain": printable(protein.chain),
        "numbers": list(map(printable, subject.numbers)),
        "facts": printable(", ".join(subject.facts())),
        "caption": printable(" ".join(calls.caption(subject.summary))),
        "details": {title: list(map(printable, lines)) for title, lines in calls.details(subject).items()},
        "outputs": list(map(_output, subject.layers)),
        "isTemplated": prediction.templates is not None,
        "leading": lane.letters if lane.hits else "",
        "stretches": lane.stretches if lane.hits else "",
        "templates": {
            letter: {
                "name": printable(hit.name),
                "identity": f"{hit.identity:.{_PLACES}f}",
                "percent": styles.percent(hit.identity),
                "shade": styles.template_shade(hit.identity),
            }
            for letter, hit in lane.hits.items()
        },
    }


def _output(layer: ChainLayer) -> dict[str, Any]:
    output = layer.output
    return {
        "states": output.states,
        "confidence": (output.confidence + ord("0")).tobytes().decode(),
        "percent": _packed(np.rint(100 * output.probabilities), "u1"),
        "means": _packed(np.rint(10**_PLACES * output.segment_probabilities), "<u2"),
        "values": {name: _packed(values, "<f4") for name, values in output.values.items()},
        "observed": layer.observed,
        "readings": {name: _packed(values, "<f4") for name, values in layer.readings.items()},
        "isDrawn": layer.is_drawn,
    }


def _packed(numbers: NDArray[np.floating], dtype: str) -> str:
    return b64encode(numbers.astype(dtype).tobytes()).decode()
