"""Figures for print."""

from typing import BinaryIO

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from segmenter.writers.plot import layout
from segmenter.writers.plot.alignment import draw_panels, panels_of
from segmenter.writers.plot.chains import draw_rows, rows_of
from segmenter.writers.plot.consensus import Family
from segmenter.writers.plot.styles import Observations, Predictions, several
from segmenter.writers.plot.theme import METADATA, house_style, save


def draw(predictions: Predictions, *, columns: int | None = None, observed: Observations = ()) -> Figure:
    """A matplotlib figure of one or a few chains, with every target that was predicted.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
    columns : int, optional
        Residues in each row. By default, the chain's length decides.
    observed : iterable of LabelledProtein, or a mapping from id to one
        Each is drawn above the prediction that has its id.

    Raises
    ------
    InputError
        If there is nothing to draw or too much, or an observed chain has another sequence.
    """
    rows = layout.image(rows_of(several(predictions), observed, columns, paged=False))
    with house_style():
        return draw_rows(rows)


def draw_alignment(predictions: Predictions, *, columns: int | None = None) -> Figure:
    """A matplotlib figure of an alignment's rows under their consensus, marked where they differ from it.

    Parameters
    ----------
    predictions : iterable of Prediction
        At most 50: of proteins read with `aligned=True`, or of one length, as point mutants are.
    columns : int, optional
        Columns in each block. By default, the alignment's width decides.

    Raises
    ------
    InputError
        If there is nothing to draw or too much, or the rows differ in width or targets.
    """
    panels = layout.image(panels_of(Family(several(predictions)), columns, paged=False))
    with house_style():
        return draw_panels(panels)


def write_figure(
    predictions: Predictions,
    stream: BinaryIO,
    format: str,
    *,
    columns: int | None = None,
    observed: Observations = (),
    aligned: bool = False,
) -> None:
    """Write a figure as `segmenter plot` does.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
    stream : binary file
    format : str
        "svg" or "png" for one image, or "pdf" for as many pages as it takes.
    columns, observed
        As for `draw`.
    aligned : bool
        Stack the predictions as `draw_alignment` does. That figure has no place for `observed`.
    """
    if format not in METADATA:
        raise ValueError(f"unknown figure format {format!r}; choose from {', '.join(METADATA)}")
    if aligned and observed:
        raise ValueError("observed states are drawn above single chains, not in an alignment")
    if format != "pdf" and aligned:
        save(draw_alignment(predictions, columns=columns), stream, format)
    elif format != "pdf":
        save(draw(predictions, columns=columns, observed=observed), stream, format)
    else:
        chains = several(predictions)
        figures = (
            map(draw_panels, layout.pages(panels_of(Family(chains), columns, paged=True)))
            if aligned
            else map(draw_rows, layout.pages(rows_of(chains, observed, columns, paged=True)))
        )
        with house_style(), PdfPages(stream, metadata=METADATA["pdf"]) as document:
            for figure in figures:
                document.savefig(figure)
