"""One self-contained page for any number of proteins."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segmenter._util.printable import printable
from segmenter._util.version import __version__
from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.records import LabelledProtein, Output, Prediction
from segmenter.targets import Target
from segmenter.writers.plot import styles
from segmenter.writers.plot.styles import Observations, Predictions

_SCRIPTS = ("data.js", "drawing.js", "chain.js", "segments.js", "summary.js", "address.js")
_NO_READING = 255


def write_report(
    predictions: Predictions,
    stream: BinaryIO,
    *,
    skipped: Iterable[object] = (),
    count_skipped: Callable[[], int] | None = None,
    observed: Observations = (),
) -> None:
    """Write an HTML page with a sortable summary, and each chain's picture and segments.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
        Written one at a time.
    stream : binary file
    skipped : iterable of segmenter.io.Skipped
        Records to list as left out. It is read after the last prediction, so it may be the list that
        `read_proteins(..., on_skip=skipped.append)` is still filling.
    count_skipped : callable, optional
        Gives the number of skipped records, if `skipped` holds only some of them.
    observed : iterable of LabelledProtein, or a mapping from id to one
        Each is drawn above the prediction that has its id.
    """
    script = "".join(map(_asset, _SCRIPTS))
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    head, tail = page.split("<!-- proteins -->\n")
    stream.write(head.encode())
    known = styles.by_id(observed)
    targets: dict[Target, int] = {}
    for prediction in styles.several(predictions):
        stream.write(_element('class="protein"', _summary(prediction, targets)))
        # Apart, so that the page parses them only for the protein that it draws.
        stream.write(
            _element('class="values"', _values(prediction, styles.observation_of(prediction, known)))
        )
    records = [printable(str(record)) for record in skipped]
    run = {
        "version": __version__,
        "targets": list(map(_description, targets)),
        "veilMeaning": styles.MASK_MEANING,
        "skipped": records,
        "skippedCount": count_skipped() if count_skipped else len(records),
    }
    stream.write(_element('id="run"', run) + tail.encode())


def _asset(name: str) -> str:
    return (files("segmenter.writers.plot") / "page" / name).read_text(encoding="utf-8")


def _element(attribute: str, content: dict[str, Any]) -> bytes:
    # With no "<" left, nothing in a header can close the element or open a comment.
    text = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" {attribute}>{text}</script>\n'.encode()


def _description(target: Target) -> dict[str, Any]:
    cartoon = styles.has_cartoon(target)
    return {
        "name": target.name,
        "title": target.title,
        "classes": target.classes,
        "states": {
            state.letter: {
                "name": state.name,
                "colour": state.colour,
                "family": family_of(state.letter) if cartoon else "",
            }
            for state in target.states
        },
        "cartoon": cartoon,
        "background": target.background,
        **styles.stack_of(target)._asdict(),
        "quantity": target.quantity,
        "quantityName": styles.quantity_name(target),
        "range": styles.quantity_range(target),
        "veiledBy": "" if target.name == styles.DISORDER.name else styles.DISORDERED,
    }


def _summary(prediction: Prediction, targets: dict[Target, int]) -> dict[str, Any]:
    """What the table of proteins needs. `targets` gains those that it has not met."""
    outputs = list(prediction.outputs.values())
    figures: dict[str, tuple[float, int]] = {}
    for output in outputs:
        for title, figure in _figures(output).items():
            figures.setdefault(title, figure)
    figures["Confidence"] = float(prediction.confidence.mean()), 1
    disorder = prediction.outputs.get(styles.DISORDER.name)
    return {
        "id": printable(prediction.id),
        "description": printable(prediction.description),
        "model": printable(prediction.model),
        "targets": [targets.setdefault(output.target, len(targets)) for output in outputs],
        "states": [output.states for output in outputs],
        "disorder": outputs.index(disorder) if disorder else -1,
        "figures": {title: (round(value, 5), places) for title, (value, places) in figures.items()},
        "columns": list(map(int, prediction.protein.columns)),
        "width": int(prediction.protein.width),
    }


def _figures(output: Output) -> dict[str, tuple[float, int]]:
    """Columns of the table, by heading: each value, and its decimal places."""
    target, states = output.target, output.states
    if target.quantity:
        return {f"Mean {styles.quantity_name(target)}": (float(output.expected.mean()), 2)}
    if styles.has_cartoon(target):
        states, names = family_of(states), {letter: STATE_NAMES[letter] for letter in "HEC"}
    else:
        names = {state.letter: state.name for state in target.states if state.letter != target.background}
    return {
        f"{name[:1].upper()}{name[1:]} %": (100 * states.count(letter) / len(states), 1)
        for letter, name in names.items()
    }


def _values(prediction: Prediction, chain: LabelledProtein | None) -> dict[str, Any]:
    observed = styles.observed_states(prediction, chain)
    outputs = []
    for name, output in prediction.outputs.items():
        target = output.target
        values = {
            "confidence": (output.confidence + ord("0")).tobytes().decode(),
            "percent": _percent(output.probabilities),
            "observed": observed.get(name, ""),
        }
        if target.quantity:
            values["expected"] = _percent(styles.on_track(target, output.expected))
        if (readings := getattr(chain, target.quantity, None)) is not None:
            values["readings"] = _percent(styles.on_track(target, readings))
        outputs.append(values)
    return {
        "sequence": prediction.sequence,
        "chain": printable(prediction.protein.chain),
        "numbers": list(map(printable, prediction.protein.numbers)),
        "facts": printable(", ".join(styles.facts_of(prediction, observed))),
        "outputs": outputs,
    }


def _percent(fractions: NDArray[np.floating]) -> str:
    """A byte for each value, row by row."""
    rounded = np.nan_to_num(np.rint(100 * fractions), nan=_NO_READING)
    return b64encode(rounded.astype(np.uint8).tobytes()).decode()
