"""Fitting the stages that follow the machines: the linear ensemble and the HMM."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter import metrics
from segmenter.alphabet import shortest_segment
from segmenter.cascade.stages import Combiner
from segmenter.ensemble import LinearEnsemble
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import estimate_durations
from segmenter.training.corpus import Corpus
from segmenter.training.levels import held_out_figures

_DECODER_SAMPLE = 300_000  # residues
_POSTERIOR_EXPONENTS = (2.0, 4.0, 8.0, 16.0)
_PRIOR_EXPONENTS = (0.0, 0.15, 0.3, 0.5)


def fit_combiner(
    corpus: Corpus, outputs: NDArray[np.float32], rng: np.random.Generator
) -> tuple[Combiner, dict[str, Any]]:
    """`outputs` holds held-out probabilities, (rows, machines, Q), and the priors between chains."""
    settings, (_, machines, classes) = corpus.recipe.ensemble, outputs.shape
    rows = np.sort(rng.permutation(np.flatnonzero(corpus.scored))[: settings.max_residues])
    offsets = np.arange(settings.window) - settings.window // 2
    inputs = outputs[rows[:, None] + offsets].reshape(len(rows), -1, classes)
    ensemble = LinearEnsemble(settings.loss, settings.convex).fit(inputs, corpus.labels[rows])
    beta = ensemble.coef_.transpose(1, 2, 0).reshape(settings.window, machines, classes, classes)
    figures = held_out_figures(corpus.labels[rows], ensemble.predict_proba(inputs))
    return Combiner(beta.astype(np.float32), corpus.priors), figures | {
        "frank_wolfe_gap": float(ensemble.gap_)
    }


def fit_decoder(
    corpus: Corpus, combiner: Combiner, outputs: NDArray[np.float32], rng: np.random.Generator
) -> tuple[Decoder, dict[str, float]]:
    """The decoder with the best segment overlap among those that cost little accuracy."""
    settings = corpus.recipe.hmm
    edges = np.flatnonzero(np.diff(corpus.scored)) + 1
    runs = (corpus.labels[start:end] for start, end in edges.reshape(-1, 2))
    shortest = [shortest_segment(state) for state in corpus.recipe.scheme.classes]
    durations = estimate_durations(runs, shortest, settings.durations)

    chosen = rng.permutation(len(corpus.spans))[: max(1, len(corpus.spans) * _DECODER_SAMPLE // corpus.size)]
    spans = [corpus.spans[index] for index in chosen]
    posteriors = [combiner.posteriors(outputs[span]) for span in spans]
    undecoded = _path_figures(corpus, spans, [values.argmax(axis=1) for values in posteriors])
    tried = []
    for choice in product(_POSTERIOR_EXPONENTS, _PRIOR_EXPONENTS):
        decoder = Decoder(durations, corpus.priors, *choice)
        tried.append(
            (decoder, _path_figures(corpus, spans, [decoder.decode(values) for values in posteriors]))
        )
    floor = min(
        undecoded["accuracy"] - settings.accuracy_cost, max(figures["accuracy"] for _, figures in tried)
    )
    decoder, figures = max(
        (pair for pair in tried if pair[1]["accuracy"] >= floor), key=lambda pair: pair[1]["sov"]
    )
    return decoder, figures | {f"{name}_before": value for name, value in undecoded.items()}


def _path_figures(corpus: Corpus, spans: list[slice], paths: list[NDArray[np.int64]]) -> dict[str, float]:
    chains = [
        (corpus.labels[span], path, corpus.scored[span]) for span, path in zip(spans, paths, strict=True)
    ]
    right = np.concatenate([(labels == path)[mask] for labels, path, mask in chains])
    return {
        "accuracy": float(100 * right.mean()),
        "sov": float(np.mean([metrics.sov(*chain) for chain in chains])),
    }
