"""Pictures of predictions: figures for print, and a page to explore."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segmenter.plot.report import write_report

if TYPE_CHECKING:
    from segmenter.plot.figure import draw, draw_alignment, write_figure

__all__ = ["draw", "draw_alignment", "write_figure", "write_report"]


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that writing a page does not pay for matplotlib.
    if name in __all__:
        return getattr(import_module("segmenter.plot.figure"), name)
    raise AttributeError(f"module 'segmenter.plot' has no attribute {name!r}")
