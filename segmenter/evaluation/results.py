"""What `evaluate` returns."""

from dataclasses import dataclass, field
from typing import Any

from segmenter.errors import InputError
from segmenter.evaluation.scores import Scores
from segmenter.evaluation.summary import as_text, protein_rows, summarise
from segmenter.records import Protein
from segmenter.targets import Target


@dataclass(frozen=True, eq=False)
class TargetEvaluation:
    """A model's scores for one target.

    Attributes
    ----------
    target : Target
    stages : dict of str to Scores
        In the order of the cascade.
    three_state : Scores or None
        For eight states, the final answer reduced to H, E and C.
    positions : tuple of int
        Where each scored protein is in `Evaluation.proteins`.
    """

    target: Target
    stages: dict[str, Scores]
    three_state: Scores | None
    positions: tuple[int, ...] = field(repr=False)

    @property
    def final(self) -> Scores:
        """The scores of the last stage, which is the model's answer."""
        return [*self.stages.values()][-1]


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
    """

    model: str
    label: str
    targets: dict[str, TargetEvaluation]
    proteins: tuple[Protein, ...]
    unscored: dict[str, str]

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
        return summarise(self, seed)

    def per_protein(self) -> list[dict[str, Any]]:
        """A row for each protein, ready for `pandas.DataFrame`, with None where a figure is undefined."""
        return protein_rows(self)

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<Evaluation of {self.label} on {len(self.proteins):,} proteins: {', '.join(self.targets)}>"

    def _of(self, target: str | None) -> TargetEvaluation:
        if target is not None and target not in self.targets:
            reason = self.unscored.get(target, "name it in `targets` when you call evaluate")
            raise InputError(f"{target} was not scored: {reason}")
        return self.targets[target or next(iter(self.targets))]
