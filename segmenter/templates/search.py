"""Finding each protein's templates, in the bundled library and the user's own, and finding families."""

import hashlib
import io
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import ModelError
from segmenter.records import Hit, Protein, Templates
from segmenter.records.protein import TEMPLATE_FEATURES
from segmenter.runtime import Choices, Runtime
from segmenter.templates.alignment import EQUAL, PAIRS, TEMPLATE, WIDEST_BAND
from segmenter.templates.index import Index, cached_index
from segmenter.templates.library import (
    LONGEST_TEMPLATE,
    Library,
    Template,
    letter_codes,
    packed,
    read_library,
)
from segmenter.templates.scoring import evalue, query_scores
from segmenter.templates.track import add_votes, finish_features

_FAMILY_DEPTH = 40


class TemplateSearch:
    """A model's search. Its libraries are read on first use. It may be shared between threads, and pickled.

    Parameters
    ----------
    library : Path or None
        The bundled library that has this `checksum`, if the installation has it.
    """

    def __init__(self, library: Path | None, checksum: str, choices: Choices, runtime: Runtime) -> None:
        self._library, self._checksum, self._choices, self._runtime = library, checksum, choices, runtime
        self._indexes: list[Index] | None = None
        self._opening = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._library, self._checksum, self._choices, self._runtime)

    @cached_property
    def fingerprint(self) -> str:
        """Of what the libraries hold, wherever their files are. It is empty if templates are turned off."""
        if not self._choices.own_templates:
            return self._checksum if self._choices.templates else ""
        digest = hashlib.sha256(self._checksum.encode())
        for array in self.prepare()[0].library:
            digest.update(array.data)
        return digest.hexdigest()

    def prepare(self) -> list[Index]:
        """Read and index the libraries now. The user's comes first, so that it wins a tie."""
        with self._opening:
            if self._indexes is None:
                indexes = []
                if paths := self._choices.own_templates:
                    from segmenter.templates.own import own_index  # which imports the readers of structures

                    indexes.append(own_index(paths, self._runtime))
                if self._choices.templates:
                    indexes.append(_bundled_index(self._library, self._checksum, Path(self._runtime.cache)))
                self._indexes = indexes
            return self._indexes

    def attach(self, proteins: list[Protein], max_identity: float = 1.0) -> list[Protein]:
        """Copies with their `templates`, none closer than `max_identity` or than the user's own limit."""
        if self._choices.max_identity is not None:
            max_identity = min(max_identity, self._choices.max_identity)
        indexes = self.prepare()
        return [
            replace(protein, templates=find_templates(protein.sequence, indexes, max_identity))
            for protein in proteins
        ]


@cache
def _bundled_index(path: Path | None, checksum: str, cache_folder: Path) -> Index:
    def verified() -> Library:
        if path is None:
            raise ModelError(
                "the model needs a library of templates that this installation lacks; upgrade segmenter"
            )
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(
                f"{path}: cannot read the templates ({error.strerror}); install segmenter again"
            ) from error
        if hashlib.sha256(content).hexdigest() != checksum:
            raise ModelError(f"{path}: the library of templates is damaged; install segmenter again")
        return read_library(io.BytesIO(content))

    return cached_index(cache_folder / "templates", checksum, verified)


def find_templates(sequence: str, indexes: Sequence[Index], max_identity: float = 1.0) -> Templates:
    """Every hit votes in the features, but only those that lead somewhere are listed."""
    length = len(sequence)
    if not indexes:
        return Templates.none(length)
    query, scores = query_scores(sequence)
    found = [(index, *index.hits(query, scores, max_identity)) for index in indexes]
    if not any(len(hits) for _, hits, _ in found):
        return Templates.none(length)
    features, highest = np.zeros((length, TEMPLATE_FEATURES), np.float32), np.zeros((length, 2), np.float32)
    leading, rows = np.full(length, -1, dtype=np.int32), list[tuple[Index, list[int]]]()
    for index, hits, columns in found:
        add_votes(features, leading, highest, len(rows), hits, columns, query, scores, *index.library[2:])
        rows += [(index, row) for row in hits.tolist()]
    finish_features(features)
    leaders = np.flatnonzero(np.bincount(leading + 1)[1:]).tolist()
    if not leaders:
        return Templates.none(length)
    listed = [(_hit(*rows[number], length), number) for number in leaders]
    numbers = np.full(len(rows) + 1, -1, dtype=np.int32)
    listed.sort(key=lambda pair: pair[0].evalue)
    numbers[[number for _, number in listed]] = range(len(listed))
    return Templates(tuple(hit for hit, _ in listed), numbers[leading], features)


def _hit(index: Index, row: list[int], length: int) -> Hit:
    template, start, end, score, equal, pairs, _ = row
    span = start - WIDEST_BAND + 1, end - WIDEST_BAND
    return Hit(index.names[template], *span, equal / max(pairs, 1), evalue(score, length, index.size))


def families_of(sequences: Sequence[str], min_identity: float = 0.0) -> NDArray[np.int64]:
    """A family number for each sequence. Two are relatives if they align over half of the shorter."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pieces = [
        (number, letter_codes(sequence[start : start + LONGEST_TEMPLATE]))
        for number, sequence in enumerate(sequences)
        for start in range(0, len(sequence), LONGEST_TEMPLATE)
    ]
    index = Index(
        packed([Template("", letters, letters, letters) for _, letters in pieces])
    )  # no label is read
    owners, lengths = np.array([(number, len(sequences[number])) for number, _ in pieces]).T
    links = []
    for number, sequence in enumerate(sequences):
        hits, _ = index.hits(*query_scores(sequence), depth=_FAMILY_DEPTH)
        shorter = np.minimum(lengths[hits[:, TEMPLATE]], min(len(sequence), LONGEST_TEMPLATE))
        is_relative = (2 * hits[:, PAIRS] >= shorter) & (hits[:, EQUAL] >= min_identity * hits[:, PAIRS])
        links += [(number, other) for other in (number, *owners[hits[is_relative, TEMPLATE]].tolist())]
    graph = coo_array((np.ones(len(links)), tuple(zip(*links, strict=True))), (len(sequences),) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)
