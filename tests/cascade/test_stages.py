import numpy as np
import pytest
from scipy.special import softmax

from segmenter.calibration import PolytomousCalibrator
from segmenter.cascade.kernels import ProjectionKernel
from segmenter.cascade.stages import CALIBRATION_BOUNDS, FoldModel, Lem, Level, calibrated, recalibrated
from segmenter.cascade.windows import Layout
from segmenter.ensemble import LinearEnsemble


def test_compiled_calibration_matches_the_estimator():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 4, 500)
    scores = (rng.normal(3, 1, (500, 2, 4)) + np.eye(4)[labels][:, None]).astype(np.float32)
    fitted = [PolytomousCalibrator().fit(scores[:, machine], labels) for machine in range(2)]
    slopes, offsets = np.float32([(one.slopes_, one.offsets_) for one in fitted]).swapaxes(0, 1).copy()
    found = calibrated(scores.reshape(500, -1), slopes, offsets)
    for machine, calibrator in enumerate(fitted):
        np.testing.assert_allclose(found[:, machine], calibrator.predict_proba(scores[:, machine]), atol=1e-5)


@pytest.mark.parametrize(("machines", "classes"), [(1, 2), (3, 8)])
def test_a_level_calibrates_the_mean_of_its_folds_scores(machines, classes):
    rng = np.random.default_rng(classes)

    def normal(*shape):
        return rng.normal(0, 0.4, shape).astype(np.float32)

    kernels = [ProjectionKernel({"a": 1}, {"a": 5}, normal(5, 20), normal(9, 20)) for _ in range(3)]
    folds = [FoldModel(each, 9 * normal(9, machines, classes), normal(machines, classes)) for each in kernels]
    level = Level(tuple(folds), 2 + normal(machines, classes), normal(machines, classes), np.ones(machines))
    tracks, rows = {"a": normal(37, 5)}, np.arange(37)
    scores = np.mean([fold.scores(tracks, rows) for fold in folds], axis=0).reshape(37, machines, classes)
    expected = softmax(level.slopes * (scores - scores.mean(axis=2, keepdims=True)) + level.offsets, axis=2)
    found = level.probabilities(tracks, rows)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.array_equal(level.probabilities(tracks, rows[5:6]), found[5:6])


@pytest.mark.parametrize("length", [1, 2, 60])
def test_compiled_ensemble_matches_the_estimator_with_priors_beyond_the_ends(length):
    rng = np.random.default_rng(length)
    priors = np.array([0.5, 0.2, 0.3])
    ensemble = LinearEnsemble().fit(rng.dirichlet([1, 1, 1], (90, 10)), rng.integers(0, 3, 90))
    outputs = rng.dirichlet([1, 1, 1], (length, 2)).astype(np.float32)
    inputs = [
        [
            outputs[row + offset, machine] if 0 <= row + offset < length else priors
            for offset, machine in pairs
        ]
        for row in range(length)
        for pairs in [[(offset, machine) for offset in range(-2, 3) for machine in range(2)]]
    ]
    beta = ensemble.coef_.transpose(1, 2, 0).reshape(5, 2, 3, 3).astype(np.float32)
    np.testing.assert_allclose(
        Lem(beta, priors).posteriors(outputs, Layout([length])),
        ensemble.predict_proba(inputs),
        atol=1e-5,
    )


@pytest.mark.parametrize("power", CALIBRATION_BOUNDS[0])
@pytest.mark.parametrize("bend", CALIBRATION_BOUNDS[1])
def test_recalibration_keeps_the_order_of_the_classes(power, bend):
    probabilities = np.random.default_rng(0).dirichlet([1] * 3, 5000)
    found = recalibrated(probabilities, power, bend)
    assert np.array_equal(found.argsort(axis=1), probabilities.argsort(axis=1))
    np.testing.assert_allclose(
        found, softmax(power * (np.log(probabilities) - bend * probabilities), 1), atol=1e-9
    )
