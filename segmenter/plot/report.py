"""One self-contained page for any number of proteins."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any, BinaryIO

import numpy as np

from segmenter._util.printable import printable
from segmenter._util.version import __version__
from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.records import Prediction
from segmenter.targets.secondary import STATE_COLOURS


def write_report(
    predictions: Prediction | Iterable[Prediction],
    stream: BinaryIO,
    *,
    skipped: Iterable[Any] = (),
    count_skipped: Callable[[], int] | None = None,
) -> None:
    """Write an HTML page with a sortable summary and each chain's cartoon, one prediction at a time."""
    script = _asset("chain.js") + _asset("summary.js")
    states = {
        state: {"name": name, "colour": STATE_COLOURS[state], "family": family_of(state)}
        for state, name in STATE_NAMES.items()
    }
    page = Template(_asset("page.html")).substitute(
        version=__version__,
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        states=json.dumps(states),
    )
    head, tail = page.split("<!-- proteins -->\n")
    stream.write(head.encode())
    for prediction in [predictions] if isinstance(predictions, Prediction) else predictions:
        stream.write(_data_element(prediction).encode())
    records = [printable(str(record)) for record in skipped]
    left_out = {"records": records, "count": count_skipped() if count_skipped else len(records)}
    text = json.dumps(left_out).replace("<", "\\u003c")
    stream.write(f'<script type="application/json" id="skipped-records">{text}</script>\n'.encode())
    stream.write(tail.encode())


def _asset(name: str) -> str:
    return (files("segmenter.plot") / "page" / name).read_text(encoding="utf-8")


def _data_element(prediction: Prediction) -> str:
    percent = np.rint(100 * prediction.probabilities).astype(np.uint8)
    protein = {
        "id": printable(prediction.id),
        "description": printable(prediction.description),
        "sequence": prediction.sequence,
        "states": prediction.states,
        "classes": prediction.classes,
        "confidence": (prediction.confidence + ord("0")).tobytes().decode(),
        "percent": b64encode(percent.tobytes()).decode(),  # a byte for each residue and class, row by row
    }
    # With no "<" left, nothing in a header can close the element or open a comment.
    text = json.dumps(protein, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" class="protein">{text}</script>\n'
