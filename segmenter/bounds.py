"""Margins, and the capacity bounds of Guermeur's papers on M-SVMs and linear ensembles.

A classifier's risk is its error rate on new examples. The theory bounds it from the scores h, shape (m, Q),
of m training examples. An example's margin is Delta h_y = (h_y - max_{k != y} h_k) / 2, and the margin risk
R_gamma is the fraction of margins below gamma. Then, with probability 1 - delta,

    risk <= R_gamma + sqrt(2/m (ln(2 covering number) + ln(2 / (gamma delta)))) + 1/m

The covering number measures capacity: how many different things the classifier could have learned. It is
bounded through a dimension, and the dimension through the size of the weights.

    Guermeur et al. (2005), Theorem 1    guaranteed_risk              the formula above
                            Theorem 2    fat_shattering_sum_bound     the dimension, from each class's own
                            Theorem 3    covering_number_bound        the covering number, from the dimension
                            Theorem 4    msvm_fat_shattering_bound    an M-SVM's dimension, from its weights
    Guermeur (2013),        Theorem 1    natarajan_dimension_bound    a linear ensemble's dimension

These are diagnostics for comparing models, never guarantees: some constants could not be confirmed, and the
chained risk bound is vacuous at every sample size. For an error guarantee, use a held-out interval.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter._util.checks import finite_floats
from segmenter.errors import InputError

__all__ = [
    "Bound",
    "covering_number_bound",
    "delta",
    "fat_shattering_sum_bound",
    "guaranteed_risk",
    "margin_risk",
    "msvm_fat_shattering_bound",
    "msvm_guaranteed_risk",
    "natarajan_dimension_bound",
]

_RISK_CONSTANTS = (
    "the constants 2/m, 2/(gamma delta) and 1/m are restored from the standard form of such bounds"
)
_COVERING_CONSTANTS = (
    "the base and exponent of the covering bound are restored from a damaged text without proof"
)
_HALVED_SCALE = "the covering bound at gamma/4 (17 levels, dimension at gamma/16) extends the published one"
_SHATTERING_ASSUMPTIONS = (
    "biases and thresholds are zero",
    "every point has a norm of at most the radius in feature space",
    "every ||w_k - w_l|| is at most the weight distance",
)


@dataclass(frozen=True)
class Bound:
    """An upper bound, with what it rests on.

    Parameters
    ----------
    quantity : str
        What is bounded.
    value : float
        Infinite where the theorem gives nothing.
    vacuous : bool
        Whether it says no more than is true anyway.
    assumptions : tuple of str
        What the theorem needs, and the functions cannot check.
    unconfirmed : tuple of str
        Parts of the formula that could not be checked against a proof.
    """

    quantity: str
    value: float
    vacuous: bool
    assumptions: tuple[str, ...]
    unconfirmed: tuple[str, ...] = ()

    def __str__(self) -> str:
        status = "vacuous" if self.vacuous else "a capacity diagnostic, not a guarantee"
        lines = [f"{self.quantity} <= {self.value:.6g} ({status})"]
        lines += [f"  assumes: {assumption}" for assumption in self.assumptions]
        lines += [f"  unconfirmed: {part}" for part in self.unconfirmed]
        return "\n".join(lines)


def delta(scores: ArrayLike) -> NDArray[np.float64]:
    """The Delta operator: half of each class's lead over the best other class. Shape (n, Q).

    Parameters
    ----------
    scores : array of shape (n, Q)
    """
    array = finite_floats(scores, "scores").astype(np.float64, copy=False)
    if array.ndim != 2 or array.shape[1] < 2:
        raise InputError(f"scores must have shape (examples, classes >= 2), not {array.shape}")
    second, best = np.split(np.sort(array, axis=1)[:, -2:], 2, axis=1)
    return (array - np.where(array == best, second, best)) / 2


def margin_risk(scores: ArrayLike, y: ArrayLike, gamma: float) -> float:
    """The fraction of examples whose Delta for the true class is below `gamma`.

    Parameters
    ----------
    scores : array of shape (n, Q)
    y : array of shape (n,)
        Column indices.
    gamma : float
        The margin, above 0.
    """
    _require_positive(gamma=gamma)
    margins, labels = delta(scores), np.asarray(y)
    n_examples, n_classes = margins.shape
    if labels.shape != (n_examples,) or not np.isin(labels, np.arange(n_classes)).all():
        raise InputError(f"y must hold {n_examples} column indices from 0 to {n_classes - 1}")
    return float((margins[np.arange(n_examples), labels.astype(np.intp)] < gamma).mean())


def natarajan_dimension_bound(
    n_classes: int, n_classifiers: int, gamma: float, n_examples: int | None = None
) -> Bound:
    """The linear ensemble's Natarajan dimension with margin `gamma`.

    Parameters
    ----------
    n_classes, n_classifiers : int
    gamma : float
        The margin, above 0.
    n_examples : int, optional
        The bound is vacuous from this number upwards.
    """
    _require_counts(n_classes=n_classes, n_classifiers=n_classifiers, n_examples=n_examples)
    _require_positive(gamma=gamma)
    pairs = math.comb(n_classes, 2)
    value = pairs * n_classifiers * n_classes / 4 / gamma / gamma if gamma <= 0.5 else 0.0
    assumptions = ("the classifiers are fixed and output probabilities", "the weights lie in the polytope V")
    return _dimension(f"Natarajan dimension at margin {gamma:g}", value, n_examples, assumptions)


def fat_shattering_sum_bound(component_dimensions: ArrayLike, n_examples: int | None = None) -> Bound:
    """The M-fat-shattering dimension, from the fat-shattering dimension of each class's function.

    Parameters
    ----------
    component_dimensions : array of shape (Q,)
        All at one scale.
    n_examples : int, optional
        The bound is vacuous from this number upwards.
    """
    _require_counts(n_examples=n_examples)
    dimensions = np.asarray(component_dimensions, dtype=np.float64)
    if dimensions.ndim != 1 or len(dimensions) < 2 or not (dimensions >= 0).all():
        raise InputError("component_dimensions must list a dimension of zero or more for each class")
    assumptions = ("all the dimensions are taken at one scale",)
    return _dimension("M-fat-shattering dimension", float(dimensions.sum()), n_examples, assumptions)


def msvm_fat_shattering_bound(
    n_classes: int, weight_distance: float, radius: float, epsilon: float, n_examples: int | None = None
) -> Bound:
    """An M-SVM's uniform M-fat-shattering dimension at scale `epsilon`.

    The bound is finite only if `weight_distance * radius / epsilon < 2 Q / (Q - 2)`.

    Parameters
    ----------
    n_classes : int
    weight_distance : float
        The largest `||w_k - w_l||`.
    radius : float
        The largest `sqrt(kernel(x, x))`.
    epsilon : float
        The scale, above 0.
    n_examples : int, optional
        The bound is vacuous from this number upwards.
    """
    _require_counts(n_classes=n_classes, n_examples=n_examples)
    _require_positive(radius=radius, epsilon=epsilon)
    if not 0 <= weight_distance < math.inf:
        raise InputError(f"weight_distance must be finite and not negative, not {weight_distance}")
    # Exact decimal arithmetic, because rounding just below an integer would lose a whole step of the floor.
    distance, norm, scale = (Fraction(str(float(number))) for number in (weight_distance, radius, epsilon))
    kappa, classes = distance * norm / scale, int(n_classes)
    denominator = classes - (classes - 2) * kappa / 2
    count = classes * math.floor(((classes - 1) * kappa / denominator) ** 2) if denominator > 0 else math.inf
    value = float(count) if count < 1e300 else math.inf
    assumptions = (
        *_SHATTERING_ASSUMPTIONS,
        "the scale is at most the margin gamma at which Delta is clipped",
    )
    return _dimension(f"uniform M-fat-shattering dimension at {epsilon:g}", value, n_examples, assumptions)


def covering_number_bound(n_examples: int, n_classes: int, dimension: float, halved: bool = False) -> Bound:
    """The natural logarithm of the clipped Delta class's covering number on `2 * n_examples` points.

    The bound is vacuous if it is no better than covering each value of each point separately.

    Parameters
    ----------
    n_examples, n_classes : int
    dimension : float
        The M-fat-shattering dimension at gamma/8. The radius is then gamma/2.
    halved : bool
        Take the dimension at gamma/16, for the radius gamma/4 that `guaranteed_risk` needs.
    """
    _require_counts(n_examples=n_examples, n_classes=n_classes)
    if not dimension >= 0:
        raise InputError(f"dimension must not be negative, not {dimension}")
    levels, radius_divisor = (17, 4) if halved else (9, 2)
    n_values = 2 * n_examples * n_classes
    value = math.log(2) if dimension <= 2 * n_examples else math.inf
    if 0 < dimension <= 2 * n_examples:
        exponent = dimension * math.log2(levels * math.e * n_values / dimension)
        value += exponent * (math.log(n_values) + n_classes * math.log(levels))
    return Bound(
        f"ln of the covering number at gamma/{radius_divisor}",
        value,
        vacuous=value >= n_values * math.log(radius_divisor),
        assumptions=(
            f"the dimension is the M-fat-shattering dimension at gamma/{4 * radius_divisor}",
            "the dimension is at most twice the number of examples",
        ),
        unconfirmed=(_COVERING_CONSTANTS, _HALVED_SCALE) if halved else (_COVERING_CONSTANTS,),
    )


def guaranteed_risk(
    empirical_risk: float,
    n_examples: int,
    log_covering_number: float | Bound,
    gamma: float,
    confidence: float = 0.95,
) -> Bound:
    """The margin risk at `gamma` plus a confidence term. The name is the paper's: it is not a guarantee here.

    The result is vacuous from 1 upwards.

    Parameters
    ----------
    empirical_risk : float
        The margin risk at `gamma`.
    n_examples : int
    log_covering_number : float or Bound
        For the radius gamma/4. The caveats of a `Bound` carry over.
    gamma : float
        The margin, above 0 and at most 1.
    confidence : float
        The probability with which the bound is to hold.
    """
    _require_counts(n_examples=n_examples)
    covering = log_covering_number
    if not isinstance(covering, Bound):
        covering = Bound("ln of the covering number", covering, False, ())
    if not (0 <= empirical_risk <= 1 and 0 < gamma <= 1 and 0 < confidence < 1 and covering.value >= 0):
        raise InputError(
            "need 0 <= empirical_risk <= 1, 0 < gamma <= 1, 0 < confidence < 1 and log_covering_number >= 0"
        )
    complexity = math.log(2) + covering.value + math.log(2 / (gamma * (1 - confidence)))
    value = empirical_risk + math.sqrt(2 * complexity / n_examples) + 1 / n_examples
    assumptions = (
        "the examples are independent and identically distributed, which overlapping windows are not",
        "the class of functions was fixed before the examples were seen",
        "the covering number is at radius gamma/4",
    )
    return Bound(
        f"risk, with confidence {confidence:g}",
        value,
        vacuous=value >= 1,
        assumptions=assumptions + covering.assumptions,
        unconfirmed=(_RISK_CONSTANTS, *covering.unconfirmed),
    )


def msvm_guaranteed_risk(
    scores: ArrayLike,
    y: ArrayLike,
    weight_distance: float,
    radius: float,
    gamma: float,
    confidence: float = 0.95,
) -> Bound:
    """The chain of dimension, covering number and risk for an M-SVM's training scores (n, Q).

    With three classes or more it is always vacuous: weights small enough for a finite dimension leave every
    example short of the margin.

    Parameters
    ----------
    scores : array of shape (n, Q)
    y : array of shape (n,)
        Column indices.
    weight_distance : float
        The largest `||w_k - w_l||`.
    radius : float
        The largest `sqrt(kernel(x, x))`.
    gamma : float
        The margin, above 0 and at most 1.
    confidence : float
        The probability with which the bound is to hold.
    """
    risk = margin_risk(scores, y, gamma)
    n_examples, n_classes = np.shape(scores)
    dimension = msvm_fat_shattering_bound(n_classes, weight_distance, radius, gamma / 16).value
    if np.ptp(np.asarray(scores), axis=1).max() > weight_distance * radius * (1 + 1e-6):
        dimension = math.inf  # no machine with these norms and no biases gives such scores
    covering = covering_number_bound(n_examples, n_classes, dimension, halved=True)
    bound = guaranteed_risk(risk, n_examples, covering, gamma, confidence)
    return replace(
        bound,
        assumptions=bound.assumptions + _SHATTERING_ASSUMPTIONS,
        unconfirmed=(
            *bound.unconfirmed,
            "the uniform M-fat-shattering dimension stands in for the general one",
        ),
    )


def _dimension(quantity: str, value: float, n_examples: int | None, assumptions: tuple[str, ...]) -> Bound:
    return Bound(quantity, value, bool(value >= (n_examples or math.inf)), assumptions)


def _require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not 0 < number < math.inf:
            raise InputError(f"{name} must be positive and finite, not {number}")


def _require_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        least = 2 if name == "n_classes" else 1
        if count is not None and not (isinstance(count, Integral) and count >= least):
            raise InputError(f"{name} must be an integer of at least {least}, not {count}")
