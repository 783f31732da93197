"""The reliability diagram and confusion matrix of an evaluation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.plot.theme import FAINT_INK, FULL_WIDTH, INK, drawable, house_style
from segmenter.targets import Target

_CURVE, _COUNTS = "#0072B2", "#B3B3B3"


def draw_diagnostics(
    reliability: metrics.Floats, confusion: NDArray[np.int64], target: Target, title: str
) -> Figure:
    """Draw the results of `metrics.reliability_bins` and `metrics.confusion_matrix` side by side."""
    with house_style():
        figure = Figure(figsize=(FULL_WIDTH, 3.7), layout="constrained")
        axes = figure.subplot_mosaic([["curve", "matrix"], ["counts", "matrix"]], height_ratios=[4, 1])
        figure.suptitle(drawable(title), size=9, weight="bold", parse_math=False)
        _draw_reliability(axes["curve"], axes["counts"], reliability)
        _draw_confusion(axes["matrix"], confusion, target)
    return figure


def _draw_reliability(curve: Axes, counts: Axes, reliability: metrics.Floats) -> None:
    residues, claimed, right = reliability
    used = residues > 0
    curve.plot([0, 1], [0, 1], "--", color=FAINT_INK, linewidth=0.7, label="perfect calibration")
    points = claimed[used] / residues[used], right[used] / residues[used]
    curve.plot(*points, "o-", color=_CURVE, markersize=4, clip_on=False, label="model")
    curve.set(xlim=(0, 1), ylim=(0, 1), xticklabels=[], ylabel="Fraction correct")
    curve.set_title(f"Reliability (calibration error {metrics.calibration_error(reliability):.3f})", size=8)
    curve.legend(frameon=False, loc="upper left")

    width = 1 / len(residues)
    centres = (np.arange(len(residues)) + 0.5) * width
    counts.bar(centres, 100 * residues / max(residues.sum(), 1), 0.9 * width, color=_COUNTS)
    counts.set(xlim=(0, 1), xlabel="Probability of the most likely state", ylabel="Residues\n(%)")
    for axes in (curve, counts):
        axes.spines[["top", "right"]].set_visible(False)


def _draw_confusion(axes: Axes, confusion: NDArray[np.int64], target: Target) -> None:
    classes, names = target.classes, [f"{state.name}, {state.letter}" for state in target.states]
    totals = confusion.sum(axis=1)
    shares = 100 * metrics.ratio(confusion, totals[:, None])
    positions = np.arange(len(classes))
    axes.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=100, ec="white", linewidth=0.5)
    for (row, column), share in np.ndenumerate(shares):
        label = "n/a" if np.isnan(share) else f"{share:.1f}" if len(classes) <= 4 else f"{share:.0f}"
        axes.text(column, row, label, ha="center", va="center", color="white" if share > 60 else INK)
    axes.set_xticks(positions, classes)
    axes.set_yticks(positions, [f"{name} ({total:,})" for name, total in zip(names, totals, strict=True)])
    axes.set(xlabel="Predicted", ylabel="Observed (residues)", aspect="equal")
    axes.set_title(f"Confusion, % of each row (Q{len(classes)} {metrics.accuracy(confusion):.1f})", size=8)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
