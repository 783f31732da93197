"""A prediction as a Biopython record. Importing this module imports Biopython."""

from collections.abc import Iterator, Sequence
from typing import Any

from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

from segmenter.records.output import Output
from segmenter.records.protein import Protein
from segmenter.records.table import is_secondary, value_names


def seqrecord(protein: Protein, outputs: Sequence[Output]) -> SeqRecord:
    letters: dict[str, Sequence[Any]] = {}
    features: list[SeqFeature] = []
    for index, output in enumerate(outputs):
        name = output.target.name
        is_structure = index == 0 and is_secondary(output.target)
        letters["secondary_structure" if is_structure else name] = output.states
        letters[f"{name}_confidence" if index else "confidence"] = output.confidence.tolist()
        values = [column.tolist() for column in (*output.probabilities.T, *output.values.values())]
        letters.update(zip(value_names(output.target, is_first=index == 0), values, strict=True))
        features += _features(output, is_structure)
    annotations: dict[str, str | int] = {"molecule_type": "protein"}
    if protein.columns:
        letters["column"] = list(protein.columns)
    if protein.numbers:
        letters["number"] = list(protein.numbers)
        annotations["chain"] = protein.chain
    if found := protein.templates:
        letters |= {"template": found.names, "identity": found.identities.tolist()}
    return SeqRecord(
        Seq(protein.sequence),
        id=protein.id,
        name=protein.id,
        description=protein.description,
        features=features,
        annotations=annotations,
        letter_annotations=letters,
    )


def _features(output: Output, is_typed_by_state: bool) -> Iterator[SeqFeature]:
    target = output.target
    for (state, start, end), support in zip(output.segments, output.segment_probabilities, strict=True):
        if state == target.background:
            continue
        qualifiers = {"state": [state], "probability": [f"{support:.3f}"]}
        kind = target.state(state).name
        if not is_typed_by_state:
            kind, qualifiers["note"] = target.name, [kind]
        yield SeqFeature(SimpleLocation(start - 1, end), type=kind.replace(" ", "_"), qualifiers=qualifiers)
