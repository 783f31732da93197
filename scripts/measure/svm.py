"""Time MSVC against LIBSVM and LIBLINEAR on residue windows, in CPU seconds on one thread.

    python -m scripts.measure.svm --data train.tsv [--parts nystrom linear exact scaling]

Prints Markdown tables. Compilation happens before any clock starts.
"""

import argparse
import time
import tracemalloc
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from Bio.Align import substitution_matrices
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from segmenter.alphabet import AMINO_ACIDS, PADDING, encode_residues
from segmenter.errors import InputError, SegmenterError
from segmenter.inputs.labelled import read_labelled
from segmenter.machines import MACHINES
from segmenter.records import LabelledProtein
from segmenter.svm import MSVC
from segmenter.targets import get_target

OFFSETS = np.arange(-7, 8)
POSITION_WEIGHTS = 1 / (1 + (OFFSETS / 4) ** 2)  # of each position's squared distance
KERNEL = {"kernel": "rbf", "gamma": 0.5, "C": 1.0}  # the same for every solver; windows have norms near 1
GROWTH = 10


@dataclass(frozen=True)
class Windows:
    features: NDArray[np.float32]
    labels: NDArray[np.int64]

    def first(self, count: int) -> "Windows":
        return Windows(self.features[:count], self.labels[:count])


def residue_vectors() -> NDArray[np.float32]:
    """Centred BLOSUM62 rows of mean squared norm 1. Unknown residues and padding are zero."""
    blosum = substitution_matrices.load("BLOSUM62")
    scores = np.array([[blosum[row][column] for column in AMINO_ACIDS] for row in AMINO_ACIDS])
    scores -= scores.mean(axis=0)
    vectors = np.zeros((PADDING + 1, len(AMINO_ACIDS)), dtype=np.float32)
    vectors[: len(scores)] = scores / np.sqrt(np.square(scores).sum(axis=1).mean())
    return vectors


def sample_windows(chains: list[LabelledProtein], count: int, random: np.random.Generator) -> Windows:
    codes, labels = [], []
    for chain in chains:
        padded = np.pad(encode_residues(chain.protein.sequence), OFFSETS[-1], constant_values=PADDING)
        codes.append(sliding_window_view(padded, len(OFFSETS))[chain.mask])
        labels.append(get_target("ss3").observe(chain)[chain.mask].astype(np.int64))
    if (available := sum(map(len, labels))) < count:
        raise InputError(f"need {count:,} labelled residues on one side of the split, but have {available:,}")
    chosen = random.permutation(available)[:count]
    features = residue_vectors()[np.concatenate(codes)[chosen]]
    features *= np.sqrt(POSITION_WEIGHTS / POSITION_WEIGHTS.sum())[:, None]
    return Windows(features.reshape(count, -1), np.concatenate(labels)[chosen])


def timed_fit(estimator: Any, windows: Windows) -> float:
    start = time.process_time()
    estimator.fit(windows.features, windows.labels)
    return time.process_time() - start


def vote(svc: SVC, features: NDArray) -> NDArray:
    """`svc.predict` by matrix products. LIBSVM itself would take as long to predict as to train."""
    kernel = rbf_kernel(features.astype(np.float64), svc.support_vectors_, gamma=svc.gamma)
    ends = np.cumsum(svc.n_support_)
    by_class = [kernel[:, own] @ svc.dual_coef_[:, own].T for own in map(slice, ends - svc.n_support_, ends)]
    votes = np.zeros((len(features), len(ends)))
    for (first, second), bias in zip(combinations(range(len(ends)), 2), svc.intercept_, strict=True):
        first_wins = by_class[first][:, second - 1] + by_class[second][:, first] + bias > 0
        votes[:, first] += first_wins
        votes[:, second] += ~first_wins
    return svc.classes_[votes.argmax(axis=1)]


def accuracy(estimator: Any, windows: Windows) -> float:
    predict = partial(vote, estimator) if isinstance(estimator, SVC) else estimator.predict
    if (predict(windows.features[:200]) == estimator.predict(windows.features[:200])).mean() < 0.99:
        raise RuntimeError("the votes computed here are not LIBSVM's")
    blocks = np.array_split(windows.features, len(windows.features) // 1000 + 1)
    return 100 * float((np.concatenate([predict(block) for block in blocks]) == windows.labels).mean())


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def nystrom_machine(options: argparse.Namespace) -> MSVC:
    return MSVC(n_landmarks=options.landmarks, **KERNEL)


def compare_nystrom(train: Windows, validation: Windows, options: argparse.Namespace) -> None:
    train = train.first(options.size)
    heading(f"Gaussian kernel, {options.size:,} windows", "Solver", "CPU s", "Validation accuracy")
    results = []
    for name, estimator in (
        (f"MSVC ww, {options.landmarks:,} landmarks", nystrom_machine(options)),
        ("LIBSVM", SVC(cache_size=options.cache_size, **KERNEL)),
    ):
        results.append((timed_fit(estimator, train), accuracy(estimator, validation)))
        row(name, f"{results[-1][0]:.2f}", f"{results[-1][1]:.2f}")
    (our_time, our_accuracy), (their_time, their_accuracy) = results
    print(f"\n{their_time / our_time:.1f} times as fast, {our_accuracy - their_accuracy:+.2f} points.")


def crammer_singer_objective(weights: NDArray, windows: Windows) -> float:
    scores = windows.features @ weights.T
    true_entries = (np.arange(len(scores)), windows.labels)
    violations = 1 + scores - scores[true_entries][:, None]
    violations[true_entries] = 0
    return float(np.square(weights).sum() / 2 + violations.max(axis=1).sum())


def compare_linear(train: Windows, validation: Windows, options: argparse.Namespace) -> None:
    """The solvers' tolerances mean different things, so ours is tightened until its objective is as low."""
    train = Windows(train.features[: options.size].astype(np.float64), train.labels[: options.size])
    columns = ("LIBLINEAR tol", "Objective", "CPU s", "MSVC tol", "Objective", "CPU s", "Times as fast")
    heading(f"Linear Crammer-Singer without biases, C = 1, {options.size:,} windows", *columns)
    for their_tol in (1e-1, 1e-2, 1e-4):  # from LIBLINEAR's own default to scikit-learn's
        theirs = LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=their_tol, random_state=0)
        their_time = timed_fit(theirs, train)
        target = crammer_singer_objective(theirs.coef_, train)
        for our_tol in 10.0 ** -np.arange(2, 11):
            ours = MSVC("cs", kernel="linear", fit_intercept=False, tol=our_tol)
            our_time = timed_fit(ours, train)
            if (reached := crammer_singer_objective(ours.coef_, train)) <= target:
                break
        ratio = f"{their_time / our_time:.1f}" if reached <= target else "not reached"
        their_cells = (f"{their_tol:g}", f"{target:.4f}", f"{their_time:.2f}")
        row(*their_cells, f"{our_tol:g}", f"{reached:.4f}", f"{our_time:.2f}", ratio)


def compare_exact(train: Windows, validation: Windows, options: argparse.Namespace) -> None:
    train = train.first(options.exact_size)
    heading(f"Exact Gaussian kernel, {options.exact_size:,} windows", "Solver", "CPU s", "Accuracy", "Gap")
    for name in (*MACHINES, "LIBSVM"):
        settings = {"cache_size": options.cache_size, **KERNEL}
        estimator = SVC(**settings) if name == "LIBSVM" else MSVC(name, **settings)
        seconds = timed_fit(estimator, train)
        gap = "" if name == "LIBSVM" else f"{estimator.duality_gap_:.1e}"
        row(name, f"{seconds:.2f}", f"{accuracy(estimator, validation):.2f}", gap)


def measure_scaling(train: Windows, validation: Windows, options: argparse.Namespace) -> None:
    columns = ("Windows", "CPU s", "Peak MB allocated", "Epochs", "Validation accuracy")
    heading(f"MSVC ww, {options.landmarks:,} landmarks", *columns)
    for size in (options.size, GROWTH * options.size):
        estimator = nystrom_machine(options)
        tracemalloc.start()
        seconds = timed_fit(estimator, train.first(size))
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        score = accuracy(estimator, validation)
        row(f"{size:,}", f"{seconds:.2f}", f"{megabytes:,.0f}", estimator.n_iter_, f"{score:.2f}")


PARTS = {
    "nystrom": compare_nystrom,
    "linear": compare_linear,
    "exact": compare_exact,
    "scaling": measure_scaling,
}


def load(options: argparse.Namespace) -> tuple[Windows, Windows]:
    """Training and validation windows from different proteins."""
    chains = read_labelled([options.data])
    shuffled = [chains[index] for index in np.random.default_rng(options.seed).permutation(len(chains))]
    held_out = len(chains) // 5
    count = max(options.exact_size, options.size * (GROWTH if "scaling" in options.parts else 1))
    return (
        sample_windows(shuffled[held_out:], count, np.random.default_rng(options.seed)),
        sample_windows(shuffled[:held_out], options.validation_size, np.random.default_rng(options.seed)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True, help="labelled proteins; a fifth are held out")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--size", type=int, default=30_000, help="training windows")
    parser.add_argument("--exact-size", type=int, default=4000, help="training windows for the exact solvers")
    parser.add_argument("--validation-size", type=int, default=30_000)
    parser.add_argument("--landmarks", type=int, default=2000)
    parser.add_argument("--cache-size", type=float, default=1024, help="MB of kernel cache, for both solvers")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        train, validation = load(options)
    except SegmenterError as error:
        parser.exit(1, f"{error}\n")
    with threadpool_limits(1):
        for n_landmarks in (None, 10):
            timed_fit(MSVC(n_landmarks=n_landmarks, tol=0.1), train.first(100))
        MSVC(kernel="linear", tol=0.1).fit(train.features[:100].astype(np.float64), train.labels[:100])
        for part in options.parts:
            PARTS[part](train, validation, options)


if __name__ == "__main__":
    main()
