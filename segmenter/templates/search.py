"""Finding each protein's templates."""

from dataclasses import dataclass, replace

from segmenter.records import Protein, Templates
from segmenter.runtime import Choices, Runtime


@dataclass(frozen=True)
class TemplateSearch:
    library: str
    choices: Choices
    runtime: Runtime

    @property
    def fingerprint(self) -> str:
        return self.library

    def prepare(self) -> None:
        """Read and index the libraries now."""

    def attach(self, proteins: list[Protein]) -> list[Protein]:
        return [replace(each, templates=Templates.none(len(each.sequence))) for each in proteins]
