"""What a file's header promises about all of its records."""

from dataclasses import dataclass

from segmenter.errors import OutputError
from segmenter.records import Output, Prediction, Protein
from segmenter.targets import Target
from segmenter.targets.secondary import EIGHT_STATES, THREE_STATES


def is_secondary(target: Target) -> bool:
    return target.name in (THREE_STATES.name, EIGHT_STATES.name)


@dataclass(frozen=True)
class Layout:
    """Parts that were written with the same layout can be joined under one header."""

    targets: tuple[Target, ...]
    aligned: bool = False  # some records are rows of an alignment
    numbered: bool = False  # some records are chains of a structure
    profiled: bool = False  # some records have a profile, and so perhaps a depth
    named: bool = True  # Parquet has a column for the model, as it had not in the first release

    @property
    def names_targets(self) -> bool:
        """Secondary structure alone goes without saying, as programs that read it expect."""
        return len(self.targets) > 1 or not is_secondary(self.targets[0])

    def outputs(self, prediction: Prediction) -> list[Output]:
        return [prediction.outputs[target.name] for target in self.targets]

    def with_room_for(self, protein: Protein) -> "Layout":
        return Layout(
            self.targets,
            self.aligned or bool(protein.columns),
            self.numbered or bool(protein.numbers),
            self.profiled or protein.profile is not None or protein.depth is not None,
            self.named,
        )

    def require_room(self, protein: Protein) -> None:
        """For formats whose columns are fixed by their header."""
        if protein.numbers and not self.numbered:
            lacking, kind = "chain and number", "structures"
        elif protein.columns and not self.aligned:
            lacking, kind = "column", "alignments"
        else:
            return
        raise OutputError(
            f"{protein.id}: the table was begun without {lacking}; "
            f"put the {kind} first, or write them to another file"
        )
