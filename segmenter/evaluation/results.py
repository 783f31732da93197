"""What `evaluate` returns."""

from dataclasses import dataclass
from typing import Any

from segmenter.errors import InputError
from segmenter.evaluation.bootstrap import LEVEL, RESAMPLES
from segmenter.evaluation.scores import Scores, TargetEvaluation
from segmenter.evaluation.summary import protein_rows, summarise_target
from segmenter.evaluation.text import as_text
from segmenter.records import Protein


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's scores on one set of proteins. `print` shows the tables of `segmenter evaluate`.

    Attributes
    ----------
    model, label : str
        The model's name, alone and with its version.
    targets : dict of str to TargetEvaluation
    proteins : tuple of Protein
        Those with a label for any of the targets, in the order of the data.
    unscored : dict of str to str
        Why each other target that "all" stands for was left out.
    max_identity : float or None
        Templates above this identity were hidden. It is None if no templates were used.
    """

    model: str
    label: str
    targets: dict[str, TargetEvaluation]
    proteins: tuple[Protein, ...]
    unscored: dict[str, str]
    max_identity: float | None = None

    @property
    def stages(self) -> dict[str, Scores]:
        """The first target's scores after each stage."""
        return self._of(None).stages

    @property
    def final(self) -> Scores:
        """The first target's scores after the last stage."""
        return self._of(None).final

    def figures(self, target: str | None = None) -> dict[str, float]:
        """The model's figures, named as in `Scores.figures`.

        Parameters
        ----------
        target : str, optional
            By default, the first.
        """
        return {name: float(value) for name, value in self._of(target).final.figures().items()}

    def summary(self, seed: int = 0) -> dict[str, Any]:
        """Every figure with its interval, as `segmenter evaluate --json` prints it.

        Parameters
        ----------
        seed : int
            Seeds the bootstrap.
        """
        targets = {
            name: summarise_target(result, self.proteins, seed) for name, result in self.targets.items()
        }
        return {
            "model": self.model,
            "label": self.label,
            **next(iter(targets.values())),
            "targets": targets,
            "unscored": self.unscored,
            "bootstrap": {"resamples": RESAMPLES, "level": LEVEL, "seed": seed},
            "max_identity": self.max_identity,
        }

    def per_protein(self) -> list[dict[str, Any]]:
        """A row for each protein, ready for `pandas.DataFrame`, with None where a figure is undefined."""
        return protein_rows(self.targets, self.proteins)

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<Evaluation of {self.label} on {len(self.proteins):,} proteins: {', '.join(self.targets)}>"

    def _of(self, target: str | None) -> TargetEvaluation:
        if target is not None and target not in self.targets:
            reason = self.unscored.get(target, "name it in `targets` when you call evaluate")
            raise InputError(f"{target} was not scored: {reason}")
        return self.targets[target or next(iter(self.targets))]
