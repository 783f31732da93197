"""The polytope V of ensemble weights, and gradient projection on it. Nothing here checks its arguments.

`beta[k, j, l]` is the weight of classifier j's probability of class l in the ensemble's probability of class
k. Proposition 3 of Guermeur (2013) shows that nothing is lost by keeping beta, shape (Q, N, Q), in

    V:  beta >= 0,    sum_k beta_kjl = Theta_j for every l,    sum_j Theta_j = 1

Theta_j is called classifier j's mass here. By Lemma 1, a vertex of V selects one classifier and sends each of
its outputs to a single class. With `convex`, the set is the face of V where only entries with k = l remain.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Array = NDArray[np.float64]


@jit
def _threshold(sums: Array, widths: Array, mass: float) -> tuple[float, float]:
    """The threshold that leaves `mass` in one column, and the rate at which it falls as the mass grows."""
    threshold, width = -np.inf, 1.0
    for n in range(len(sums)):
        candidate = (sums[n] - mass) / widths[n]
        if candidate >= threshold:
            threshold, width = candidate, widths[n]
    return threshold, 1 / width


@jit
def _multiplier(sums: Array, widths: Array, mass: float) -> tuple[float, float]:
    """One classifier's thresholds, summed: the Lagrange multiplier at which it would get this mass."""
    multiplier, rate = 0.0, 0.0
    for column in range(len(sums)):
        threshold, column_rate = _threshold(sums[column], widths[column], mass)
        multiplier += threshold
        rate += column_rate
    return multiplier, rate


@jit
def _project_columns(point: Array, scales: Array) -> Array:
    """Project columns `[:, j, l]` on {non-negative, with a sum that depends on j alone, adding up to 1}."""
    height, n_classifiers, n_columns = point.shape
    sums, widths = np.empty((2, n_classifiers, n_columns, height))
    order, ratios = np.empty(height, dtype=np.int64), np.empty(height)
    for j in range(n_classifiers):
        for column in range(n_columns):
            for k in range(height):  # an insertion sort, since columns are short and it allocates nothing
                ratio, place = point[k, j, column] / scales[k, j, column], k
                while place and ratios[place - 1] < ratio:
                    ratios[place], order[place] = ratios[place - 1], order[place - 1]
                    place -= 1
                ratios[place], order[place] = ratio, k
            total, width = 0.0, 0.0
            for n in range(height):
                total += point[order[n], j, column]
                width += scales[order[n], j, column]
                sums[j, column, n], widths[j, column, n] = total, width

    # Every classifier with some mass has the same multiplier. The multiplier as a function of mass, and the
    # total mass as a function of the multiplier, are convex, decreasing and piecewise linear. So Newton's
    # method from the left reaches their roots exactly, in fewer steps than there are pieces.
    target = -np.inf
    for j in range(n_classifiers):
        target = max(target, _multiplier(sums[j], widths[j], 1.0)[0])
    masses = np.zeros(n_classifiers)
    for _ in range(point.size + 1):
        total_rate = 0.0
        for j in range(n_classifiers):
            masses[j] = 0.0
            for _ in range(height * n_columns + 1):
                multiplier, rate = _multiplier(sums[j], widths[j], masses[j])
                if multiplier - target <= 1e-15 * rate:
                    break
                masses[j] += (multiplier - target) / rate
            if masses[j] > 0:
                total_rate += 1 / rate
        excess = masses.sum() - 1
        if excess <= 1e-14 or target + excess / total_rate == target:
            break
        target += excess / total_rate
    masses /= masses.sum()

    projected = np.zeros_like(point)
    for j in range(n_classifiers):
        for column in range(n_columns if masses[j] > 0 else 0):
            threshold = _threshold(sums[j, column], widths[j, column], masses[j])[0]
            for k in range(height):
                projected[k, j, column] = max(point[k, j, column] - threshold * scales[k, j, column], 0.0)
    return projected


@jit
def project(point: Array, scales: Array, convex: bool) -> Array:
    """The beta that minimises `sum((beta - point)**2 / scales)`. All three have shape (Q, N, Q)."""
    if not convex:
        return _project_columns(point, scales)
    n_classes, n_classifiers, _ = point.shape
    means, mean_scales = np.empty((2, 1, n_classifiers, 1))
    for j in range(n_classifiers):
        total, precision = 0.0, 0.0
        for k in range(n_classes):
            total += point[k, j, k] / scales[k, j, k]
            precision += 1 / scales[k, j, k]
        means[0, j, 0], mean_scales[0, j, 0] = total / precision, 1 / precision
    masses = _project_columns(means, mean_scales)
    projected = np.zeros_like(point)
    for j in range(n_classifiers):
        for k in range(n_classes):
            projected[k, j, k] = masses[0, j, 0]
    return projected


def best_vertex(gradient: Array, convex: bool) -> Array:
    """The vertex that minimises `<gradient, beta>`: one classifier, each of its outputs sent to one class."""
    n_classes, n_classifiers, _ = gradient.shape
    outputs = np.arange(n_classes)
    destinations = np.tile(outputs, (n_classifiers, 1)) if convex else gradient.argmin(axis=0)
    chosen = np.take_along_axis(gradient, destinations[None], axis=0)[0].sum(axis=1).argmin()
    vertex = np.zeros_like(gradient)
    vertex[destinations[chosen], chosen, outputs] = 1
    return vertex


def frank_wolfe_gap(beta: Array, gradient: Array, convex: bool) -> float:
    """An upper bound on how far a convex loss with this gradient at `beta` is above its minimum."""
    return max(0.0, float(np.vdot(gradient, beta - best_vertex(gradient, convex))))


def split_weights(beta: Array) -> tuple[Array, Array]:
    """Theta (N,) and theta (Q, N, Q) of `beta = Theta[:, None] * theta`; theta is uniform if Theta is 0."""
    masses = beta.sum(axis=0)
    theta = np.divide(beta, masses, out=np.full_like(beta, 1 / len(beta)), where=masses > 0)
    return masses.mean(axis=1), theta


def minimise_quadratic(start: Array, gradient: Array, hessians: Array, convex: bool, tol: float) -> Array:
    """Accelerated gradient projection on a quadratic, until its Frank-Wolfe gap is at most `tol`.

    The quadratic has this `gradient` at `start`. Its Hessian has one block (NQ, NQ) for each class k, or a
    single block that all classes share.
    """
    # Rare classes have far more curvature than common ones, so steps are taken in the diagonal's metric.
    diagonal = np.diagonal(hessians, axis1=1, axis2=2).reshape(-1, *start.shape[1:])
    scales = np.ones_like(start) / np.maximum(diagonal, 1e-3 / len(start))
    beta, gradient_now = start, gradient
    ahead, gradient_ahead = beta, gradient_now
    step, momentum = 1.0, 1.0
    for iteration in range(5000):
        trial = project(ahead - step * scales * gradient_ahead, scales, convex)
        move = trial - ahead
        gradient_change = (hessians @ move.reshape(len(start), -1, 1)).reshape(start.shape)
        if step * np.vdot(move, gradient_change) > np.vdot(move, move / scales):
            step /= 2
            continue
        trial_gradient = gradient_ahead + gradient_change
        if iteration % 8 == 0 and frank_wolfe_gap(trial, trial_gradient, convex) <= tol:
            return trial
        if np.vdot(move / scales, trial - beta) < 0:  # the momentum points uphill
            momentum = 1.0
        next_momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        inertia = (momentum - 1) / next_momentum
        ahead = trial + inertia * (trial - beta)
        gradient_ahead = trial_gradient + inertia * (trial_gradient - gradient_now)
        beta, gradient_now, momentum, step = trial, trial_gradient, next_momentum, min(step * 1.05, 1e3)
    return beta
