"""The table with one row for each protein."""

from collections.abc import Iterator, Sequence

from segmenter.alphabet import family_of
from segmenter.records import Prediction
from segmenter.targets import Target
from segmenter.writers.cells import table_cell
from segmenter.writers.layout import is_secondary

_FAMILIES = {"H": "helix", "E": "strand", "C": "coil"}


def summary_header(targets: Sequence[Target], *, with_depth: bool) -> bytes:
    names = ["id", "length"]
    for index, target in enumerate(targets):
        if index == 0 and is_secondary(target):
            names += _FAMILIES.values()
        else:
            names += [f"{target.name}_{letter}" for letter in target.classes]
        names.append(f"{target.name}_mean_confidence" if index else "mean_confidence")
        if target.quantity:
            names.append(f"mean_{target.quantity}")
    return ("\t".join(names + ["depth"] * with_depth) + "\n").encode()


def summary_row(prediction: Prediction, *, with_depth: bool) -> bytes:
    cells = [table_cell(prediction.id), str(len(prediction)), *_statistics(prediction)]
    return ("\t".join(cells + [str(prediction.protein.depth)] * with_depth) + "\n").encode()


def _statistics(prediction: Prediction) -> Iterator[str]:
    length = len(prediction)
    for index, output in enumerate(prediction.outputs.values()):
        states, letters = output.states, output.classes
        if index == 0 and is_secondary(output.target):
            states, letters = family_of(states), tuple(_FAMILIES)
        yield from (f"{states.count(letter) / length:.4f}" for letter in letters)
        yield f"{int(output.confidence.sum()) / length:.2f}"
        if output.target.quantity:
            yield f"{output.expected.mean():.4f}"
