"""Compare each machine alone with every way of combining them, on protein windows.

    python -m scripts.measure.ensembles PREPARED

Five machines share one position-weighted kernel. They are trained and calibrated on FLIP's training chains,
the combiners are fitted on its validation chains, and all are scored on CB513.
"""

import argparse
from pathlib import Path

import numpy as np

from segmenter import Output, Prediction, train
from segmenter.cascade.recipe import parse_recipe
from segmenter.ensemble import LinearEnsemble
from segmenter.evaluation import compare, estimate, score
from segmenter.io import read_labelled
from segmenter.svm.solver import MACHINES

LEVEL = {"name": "level", "kernel": "position", "windows": {"residues": 17}, "landmarks": 128, "decay": 0}
RECIPE = parse_recipe({"max_proteins": 2500, "levels": [LEVEL | {"machines": dict.fromkeys(MACHINES, 1.0)}]})
COMBINERS = {
    "Convex combination": (LinearEnsemble(convex=True), 0),
    "LEM, l1": (LinearEnsemble("l1"), 0),
    "LEM, quadratic": (LinearEnsemble("quadratic"), 0),
    "LEM, cross-entropy": (LinearEnsemble(), 0),
    "LEM, cross-entropy, offsets -2 to +2": (LinearEnsemble(), 2),
}
DIGITS = {"accuracy": 2, "log_loss": 4, "ece": 4}


def machine_outputs(model, chains):
    """For each chain, (L, machines, Q)."""
    traces = model.trace_many(chain.protein for chain in chains)
    return [
        np.stack([trace[name].probabilities for name in RECIPE.plan("ss3").machine_names], axis=1)
        for trace in traces
    ]


def with_offsets(outputs, priors, reach):
    edge = np.broadcast_to(priors, (reach, *outputs.shape[1:]))
    extended = np.concatenate([edge, outputs, edge])
    return np.hstack([extended[shift : shift + len(outputs)] for shift in range(2 * reach + 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    folder, target = parser.parse_args().prepared, RECIPE.target("ss3")
    training, fitting, test = (
        read_labelled(folder / f"{name}.tsv") for name in ("flip-train", "flip-validation", "cb513")
    )
    model = train(training, RECIPE)
    cascade = model._fitted.cascades["ss3"]
    priors = cascade.lem.priors
    fitting_outputs, test_outputs = machine_outputs(model, fitting), machine_outputs(model, test)
    mask = np.concatenate([chain.mask for chain in fitting])
    labels = np.concatenate([target.observe(chain) for chain in fitting])[mask].astype(np.int64)

    results = {name: [outputs[:, index] for outputs in test_outputs] for index, name in enumerate(MACHINES)}
    results["Plain average"] = [outputs.mean(axis=1) for outputs in test_outputs]
    for name, (ensemble, reach) in COMBINERS.items():
        ensemble.fit(
            np.concatenate([with_offsets(outputs, priors, reach) for outputs in fitting_outputs])[mask],
            labels,
        )
        results[name] = [
            ensemble.predict_proba(with_offsets(outputs, priors, reach)) for outputs in test_outputs
        ]

    def scored(probabilities):
        predictions = (
            Prediction.of(chain.protein, [Output(target, target.decode(values.argmax(axis=1)), values)])
            for chain, values in zip(test, probabilities, strict=True)
        )
        return score(zip(test, predictions, strict=True), target)

    best = min(MACHINES, key=lambda name: cascade.record["stages"][f"level/{name}"]["log_loss"])
    print(f"Differences are from {best}, the machine with the lowest held-out log loss in training.\n")
    print(
        "| Predictor | Q3 | Difference | Log loss | Difference | Calibration error | Difference |\n"
        + "|---" * 7
        + "|"
    )
    reference = scored(results[best])
    for name, probabilities in results.items():
        scores = scored(probabilities)
        values, differences = estimate(scores), compare(scores, reference)
        cells = [name]
        for figure, digits in DIGITS.items():
            change, low, high = (f"{number:+.{digits}f}" for number in differences[figure])
            cells += [
                f"{values[figure].value:.{digits}f}",
                "" if name == best else f"{change} ({low}, {high})",
            ]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
