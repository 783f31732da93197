"""What all figures share: type, colours of ink and how they are saved."""

from contextlib import AbstractContextManager
from typing import Any, BinaryIO

import matplotlib.style
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from segmenter._util.text import printable

FULL_WIDTH = 7.2  # inches: a journal's two columns
INK = "#1A1A1A"
FAINT_INK = "#595959"
GROUND = "#F0F0F0"  # of an empty track
VALUE = "#8FA7BA"  # of a continuous value's bars
ANGLE = "#3F5B73"
BILAYER = "#EFE8D6"
TRACK_STRENGTH = 0.65  # tracks are paler than the states above them
SHADING_STRENGTH = 0.22  # behind a track, over its predicted segments
NO_TEMPLATE = "#C8C8C8"
HATCH = "#B9A2C8"
FONT = "DejaVu Sans"  # ships with matplotlib, so figures look the same everywhere

_SETTINGS = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Verdana"],  # an SVG repeats this list at every label
    "font.size": 8,
    "axes.linewidth": 0.6,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",  # labels stay editable
    "svg.hashsalt": "segmenter",
}
# Without dates, the same input gives the same bytes. The name marks a figure as one that a run may replace.
METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": "segmenter", "Date": None},
    "png": {"Software": "segmenter"},
    "pdf": {"Creator": "segmenter", "CreationDate": None},
}


def house_style() -> AbstractContextManager[None]:
    """Our settings in place of the user's matplotlibrc, for the length of a block."""
    return matplotlib.style.context(["default", _SETTINGS])


def save(figure: Figure, stream: BinaryIO, format: str) -> None:
    with house_style():
        figure.savefig(stream, format=format, metadata=METADATA[format])


def tint(colour: str, strength: float) -> tuple[float, ...]:
    """The colour mixed with white: all of it at `strength` 1, and none at 0."""
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))


def drawable(text: str) -> str:
    """Text in which characters that the font lacks are spelt as escapes, not drawn as identical boxes."""
    font = get_font(findfont(FontProperties(family=[FONT], weight="bold")))
    return "".join(
        letter if font.get_char_index(ord(letter)) else letter.encode("unicode_escape").decode()
        for letter in printable(text)
    )
