"""Figures for print."""

from collections.abc import Iterator
from typing import BinaryIO

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from segmenter.plot import layout
from segmenter.plot.alignment import AlignedRows, draw_panels, panels_of
from segmenter.plot.chains import draw_rows, rows_of
from segmenter.plot.subject import Excerpt, Observations, Predictions, several, subjects
from segmenter.plot.theme import METADATA, house_style, save


def draw(
    predictions: Predictions,
    *,
    columns: int | None = None,
    observed: Observations = (),
    range: tuple[int, int] | None = None,
    first_number: int | None = None,
) -> Figure:
    """A matplotlib figure of one or a few chains, with every target that was predicted.

    The first target is drawn with its probabilities, and each later one on a line of its own.
    A later topology is left out for a chain that has no signal peptide and no membrane segment.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
    columns : int, optional
        Residues in each row. By default, the chain's length decides.
    observed : iterable of LabelledProtein, or a mapping from id to one
        Each is drawn above the prediction that has its id.
    range : (int, int), optional
        The first and last residue to draw, by the numbers that the figure shows.
    first_number : int, optional
        The number of the chain's first residue. By default that is 1, or a structure's own.

    Raises
    ------
    InputError
        If there is nothing to draw or too much, or an observed chain has another sequence.

    Examples
    --------
    >>> from segmenter import load_model
    >>> prediction = load_model("fast").predict("MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEG", targets="ss3,burial")
    >>> figure = draw(prediction, range=(20, 35))
    >>> figure.savefig("helix.pdf")  # doctest: +SKIP
    """
    with house_style():
        return next(_figures(predictions, columns, Excerpt(range, first_number), observed))


def draw_alignment(
    predictions: Predictions,
    *,
    columns: int | None = None,
    range: tuple[int, int] | None = None,
    first_number: int | None = None,
) -> Figure:
    """A matplotlib figure of an alignment's rows under their consensus, marked where they differ from it.

    Parameters
    ----------
    predictions : iterable of Prediction
        At most 50: of proteins read with `aligned=True`, or of one length, as point mutants are.
    columns : int, optional
        Columns in each block. By default, the alignment's width decides.
    range, first_number
        As for `draw`, but they count the alignment's columns.

    Raises
    ------
    InputError
        If there is nothing to draw or too much, or the rows differ in width or targets.
    """
    with house_style():
        return next(_figures(predictions, columns, Excerpt(range, first_number), aligned=True))


def write_figure(
    predictions: Predictions,
    stream: BinaryIO,
    format: str,
    *,
    columns: int | None = None,
    observed: Observations = (),
    aligned: bool = False,
    range: tuple[int, int] | None = None,
    first_number: int | None = None,
) -> None:
    """Write a figure as `segmenter plot` does.

    Parameters
    ----------
    predictions : Prediction, or an iterable of them
    stream : binary file
    format : str
        "svg" or "png" for one image, or "pdf" for as many pages as it takes.
    columns, observed, range, first_number
        As for `draw`.
    aligned : bool
        Stack the predictions as `draw_alignment` does. That figure has no place for `observed`.
    """
    if format not in METADATA:
        raise ValueError(f"unknown figure format {format!r}; choose from {', '.join(METADATA)}")
    if aligned and observed:
        raise ValueError("observed states are drawn above single chains, not in an alignment")
    paged = format == "pdf"
    figures = _figures(predictions, columns, Excerpt(range, first_number), observed, aligned, paged)
    with house_style():
        if not paged:
            save(next(figures), stream, format)
            return
        with PdfPages(stream, metadata=METADATA["pdf"]) as document:
            for figure in figures:
                document.savefig(figure)


def _figures(
    predictions: Predictions,
    columns: int | None,
    excerpt: Excerpt,
    observed: Observations = (),
    aligned: bool = False,
    paged: bool = False,
) -> Iterator[Figure]:
    if aligned:
        panels = panels_of(AlignedRows(several(predictions)), columns, excerpt, paged=paged)
        return map(draw_panels, layout.pages(panels, paged=paged))
    rows = rows_of(subjects(predictions, observed, excerpt), columns, paged=paged)
    return map(draw_rows, layout.pages(rows, paged=paged))
