"""The compiled loops of the M-SVM solver. Nothing here checks its arguments.

A block is one example's dual variables: a row `alpha[i]` of Q numbers, with a zero at its own class. The
dual's gradient along them is the example's violations, r_k = K2 - K1 h_y + h_k (see `problem`). With the
other examples fixed, the dual is a small quadratic, whose exact maximiser is

    new_k = clip(alpha_k + r_k / ||x||^2 - coupling * sum(new - alpha), 0, cap)

The coupling is 1 if K1 = 1, and -1/Q otherwise. The cap is C for "ww" and "llw"; "cs" bounds the row's sum by
C instead; "msvm2" has no cap, and adds 1 / (2 C) to the kernel's diagonal.

An example's own C is its entry in `costs`: the machine's C times the example's weight.
"""

import numpy as np
from numpy.typing import NDArray

from segmenter._util.jit import jit

Array = NDArray[np.float64]
Indices = NDArray[np.int64]

WW, CS, LLW, MSVM2, MAXNORM = range(5)  # places in MACHINES

_SNAPSHOT_INTERVAL = 64  # visits between two terms of the averaged iterate
_NEVER_MOVES = 1e30  # a finite KKT margin, so that it can be scaled


@jit
def _fill_violations(machine: int, scores: Array, label: int, violations: Array) -> None:
    shift = 1.0 / (len(scores) - 1) if machine in (LLW, MSVM2) else 1.0 - scores[label]
    for k in range(len(scores)):
        violations[k] = shift + scores[k]
    violations[label] = 0.0


@jit
def _fill_gradient(machine: int, C: float, scores: Array, label: int, alpha: Array, gradient: Array) -> None:
    _fill_violations(machine, scores, label, gradient)
    if machine == MSVM2:
        mean = alpha.sum() / len(alpha)
        for k in range(len(alpha)):
            if k != label:
                gradient[k] += (mean - alpha[k]) / (2 * C)


@jit
def _kkt_margin(machine: int, C: float, label: int, alpha: Array, gradient: Array) -> float:
    """How far the scores can move before this example breaks the KKT conditions. Negative if it does."""
    if machine == CS:
        # The example's own class holds what is left of the budget C, with a gradient of zero.
        lowest_used, highest_unused, highest_used = np.inf, -np.inf, -np.inf
        has_spare = alpha.sum() < C * (1 - 1e-9)
        for k in range(len(alpha)):
            if alpha[k] > 0 or (k == label and has_spare):
                lowest_used = min(lowest_used, gradient[k])
                highest_used = max(highest_used, gradient[k])
            else:
                highest_unused = max(highest_unused, gradient[k])
        if highest_used > lowest_used:
            return lowest_used - max(highest_used, highest_unused)
        return min(lowest_used - highest_unused, _NEVER_MOVES)
    margin = np.inf
    for k in range(len(alpha)):
        if k == label:
            continue
        if alpha[k] == 0:
            margin = min(margin, -gradient[k])
        elif alpha[k] == C and machine != MSVM2:
            margin = min(margin, gradient[k])
        else:
            margin = min(margin, -abs(gradient[k]))
    return margin


@jit
def _clip_coupled(targets: Array, label: int, coupling: float, cap: float, result: Array) -> None:
    """Solve `result = clip(targets - coupling * sum(result), 0, cap)` over the classes but `label`."""
    n_classes = len(targets)
    low, high = 0.0, np.inf
    for corner in range(2 * n_classes):
        total = (targets[corner // 2] - (cap if corner % 2 else 0.0)) / coupling
        if corner // 2 == label or not low < total < high:
            continue
        excess = total
        for k in range(n_classes):
            if k != label:
                excess -= min(max(targets[k] - coupling * total, 0.0), cap)
        if excess > 0:
            high = total
        else:
            low = total
    # No breakpoint is left between low and high, so the equation is linear there.
    inside = (low + high) / 2 if high < np.inf else 2 * low + 1
    constant, slope = 0.0, 1.0
    for k in range(n_classes):
        value = targets[k] - coupling * inside
        if k == label or value <= 0:
            continue
        if value >= cap:
            constant += cap
        else:
            constant += targets[k]
            slope += coupling
    for k in range(n_classes):
        result[k] = min(max(targets[k] - coupling * constant / slope, 0.0), cap)
    result[label] = 0.0


@jit
def _project_on_simplex(targets: Array, label: int, mass: float, result: Array) -> None:
    """Michelot's projection on {result >= 0, sum(result) = mass}, over the classes but `label`."""
    level = -np.inf
    for _ in range(len(targets)):
        total, count = 0.0, 0
        for k in range(len(targets)):
            if k != label and targets[k] > level:
                total += targets[k]
                count += 1
        raised = (total - mass) / count
        if raised <= level:
            break
        level = raised
    for k in range(len(targets)):
        result[k] = max(targets[k] - level, 0.0)
    result[label] = 0.0


@jit
def _maximise_block(
    machine: int, C: float, label: int, alpha: Array, gradient: Array, curvature: float, result: Array
) -> None:
    """The exact maximiser of the dual over one example's variables. Overwrites `gradient`."""
    coupling = -1.0 / len(alpha) if machine in (LLW, MSVM2) else 1.0
    if machine == MSVM2:
        curvature += 1 / (2 * C)
    shift = coupling * alpha.sum()
    for k in range(len(alpha)):
        gradient[k] = alpha[k] + gradient[k] / curvature + shift
    _clip_coupled(gradient, label, coupling, C if machine in (WW, LLW) else np.inf, result)
    if machine == CS and result.sum() > C:
        _project_on_simplex(gradient, label, C, result)


@jit
def _ascend_max_norm_block(
    C: float,
    label: int,
    alpha: Array,
    gradient: Array,
    norm: float,
    bias_scale: float,
    inverse_laplacian: Array,
    result: Array,
) -> None:
    """One exact step on each of an example's variables in turn. Overwrites `gradient`."""
    result[label] = 0.0
    for k in range(len(alpha)):
        if k == label:
            continue
        own = inverse_laplacian[label, label] - inverse_laplacian[label, k]
        curvature = norm * (own - inverse_laplacian[k, label] + inverse_laplacian[k, k]) + 2 * bias_scale
        result[k] = min(max(alpha[k] + gradient[k] / curvature, 0.0), C)
        change = result[k] - alpha[k]
        for later in range(k + 1, len(alpha)):
            gradient[later] -= change * (
                norm * (own - inverse_laplacian[later, label] + inverse_laplacian[later, k]) + bias_scale
            )


@jit
def sweep(
    machine: int,
    features: NDArray[np.floating],
    centre: NDArray[np.floating],
    labels: Indices,
    costs: Array,
    base_scores: Array,
    inverse_laplacian: Array,
    bias_scale: float,
    alpha: Array,
    expansion: NDArray[np.floating],
    biases: Array,
    max_visits: int,
    seed: int,
) -> tuple[int, Array, Array]:
    """Block ascent: one pass over every example, then passes over those still moving, up to `max_visits`.

    The scores of example i are

        inverse_laplacian @ (base_scores[i] + expansion @ (features[i] - centre)) + biases

    where the matrix is the identity except for the max-norm machine, and `base_scores` may have no rows.
    A change in the example's coefficients moves `expansion` (Q, D) along its features, and `biases` by
    `bias_scale` times as much. Returns the visits made, and the means of those two arrays over the sweep.
    """
    np.random.seed(seed)
    n_classes, width = expansion.shape
    row = np.empty_like(centre)
    raw_scores, scores, gradient, updated = np.empty((4, n_classes))
    expansion_sum, bias_sum, snapshots = np.zeros((n_classes, width)), np.zeros(n_classes), 0
    active, margins = np.arange(len(labels)), np.empty(len(labels))
    n_active, visits = len(labels), 0
    while n_active and visits < max_visits:
        for position in range(n_active - 1):
            other = position + int(np.random.random() * (n_active - position))
            active[position], active[other] = active[other], active[position]
        squared_violation, n_violators = 0.0, 0
        for position in range(n_active):
            if visits % _SNAPSHOT_INTERVAL == 0:
                snapshots += 1
                for k in range(n_classes):
                    bias_sum[k] += biases[k]
                    for d in range(width):
                        expansion_sum[k, d] += expansion[k, d]
            visits += 1
            i = active[position]
            label, current, cost = labels[i], alpha[i], costs[i]
            if cost == 0:
                margins[position] = _NEVER_MOVES
                continue
            norm = features.dtype.type(0)
            for d in range(width):
                row[d] = features[i, d] - centre[d]
                norm += row[d] * row[d]
            for k in range(n_classes):
                product = features.dtype.type(0)
                for d in range(width):
                    product += expansion[k, d] * row[d]
                raw_scores[k] = product + base_scores[i, k] if len(base_scores) else product
                scores[k] = raw_scores[k] + biases[k]
            if machine == MAXNORM:
                for k in range(n_classes):
                    scores[k] = biases[k]
                    for other in range(n_classes):
                        scores[k] += inverse_laplacian[k, other] * raw_scores[other]
            _fill_gradient(machine, cost, scores, label, current, gradient)
            margins[position] = _kkt_margin(machine, cost, label, current, gradient)
            if margins[position] >= 0:
                continue
            squared_violation += margins[position] ** 2
            n_violators += 1

            # Overstating the curvature of a null row only shortens a step that the constraints would cut.
            safe_norm = max(float(norm), 1e-6 / cost)
            if machine == MAXNORM:
                _ascend_max_norm_block(
                    cost, label, current, gradient, safe_norm, bias_scale, inverse_laplacian, updated
                )
            else:
                _maximise_block(machine, cost, label, current, gradient, safe_norm + bias_scale, updated)
            growth = updated.sum() - current.sum()
            for k in range(n_classes):
                change = current[k] - updated[k]
                if machine in (LLW, MSVM2):
                    change += growth / n_classes
                elif k == label:
                    change = growth
                current[k] = updated[k]
                if change != 0:
                    biases[k] += bias_scale * change
                    step = features.dtype.type(change)
                    for d in range(width):
                        expansion[k, d] += step * row[d]

        # Shrinking: the typical violation says how far the scores are still moving.
        if n_violators == 0:
            break
        threshold = 2 * np.sqrt(squared_violation / n_violators)
        n_kept = 0
        for position in range(n_active):
            if margins[position] < threshold:
                active[n_kept] = active[position]
                n_kept += 1
        n_active = n_kept
    return visits, expansion_sum / snapshots, bias_sum / snapshots


@jit
def kkt_margins(machine: int, scores: Array, labels: Indices, costs: Array, alpha: Array) -> Array:
    """`_kkt_margin` of every example, shape (n,), from scores and dual variables of shape (n, Q)."""
    margins, gradient = np.full(len(labels), _NEVER_MOVES), np.empty(scores.shape[1])
    for i, cost in enumerate(costs):
        if cost > 0:
            _fill_gradient(machine, cost, scores[i], labels[i], alpha[i], gradient)
            margins[i] = _kkt_margin(machine, cost, labels[i], alpha[i], gradient)
    return margins


@jit
def total_loss(
    machine: int, scores: Array, biases: Array, labels: Indices, weights: Array
) -> tuple[float, Array]:
    """The weighted sum of the losses of `scores + biases`, and a subgradient with respect to the biases."""
    n_classes = len(biases)
    shifted, violations, bias_gradient = np.zeros((3, n_classes))
    loss = 0.0
    for i in range(len(labels)):
        label, weight = labels[i], weights[i]
        for k in range(n_classes):
            shifted[k] = scores[i, k] + biases[k]
        _fill_violations(machine, shifted, label, violations)
        if machine == CS:
            worst = violations.argmax()
            loss += weight * violations[worst]
            bias_gradient[worst] += weight
            bias_gradient[label] -= weight
        elif machine == MSVM2:
            # The least slacks are max(r, -S), where S is their own sum. Newton's steps rise to that root.
            slack_sum = 0.0
            for _ in range(n_classes):
                total, count = 0.0, 0
                for k in range(n_classes):
                    if k != label and violations[k] > -slack_sum:
                        total += violations[k]
                        count += 1
                if total / (n_classes - count) <= slack_sum:
                    break
                slack_sum = total / (n_classes - count)
            loss += weight * slack_sum**2
            for k in range(n_classes):
                if k != label:
                    slack = max(violations[k], -slack_sum)
                    loss += weight * slack**2
                    bias_gradient[k] += 2 * weight * (slack + slack_sum)
        else:
            for k in range(n_classes):
                pull = weight * (violations[k] > 0)
                loss += violations[k] * pull
                bias_gradient[k] += pull
                if machine != LLW:
                    bias_gradient[label] -= pull
    return loss, bias_gradient


@jit
def score_rows(features: NDArray[np.floating], weights: Array) -> Array:
    """`features @ weights.T`, shape (n, Q), for weights of shape (Q, D)."""
    scores = np.empty((len(features), len(weights)))
    for i in range(len(features)):
        for k in range(len(weights)):
            product = 0.0
            for d in range(features.shape[1]):
                product += weights[k, d] * features[i, d]
            scores[i, k] = product
    return scores


@jit
def combine_rows(features: NDArray[np.floating], coefficients: Array) -> Array:
    """`coefficients.T @ features`, shape (Q, D), skipping the coefficients that are zero."""
    combined = np.zeros((coefficients.shape[1], features.shape[1]))
    for i in range(len(features)):
        for k in range(len(combined)):
            coefficient = coefficients[i, k]
            if coefficient != 0:
                for d in range(features.shape[1]):
                    combined[k, d] += coefficient * features[i, d]
    return combined
