"""Checking one chain's residues and annotations, whichever layout they came from."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from segmenter.alphabet import encode_residues
from segmenter.io.labelled.values import LIST_PUNCTUATION, Field, read_letters, read_numbers
from segmenter.io.limits import MAX_ID_LENGTH
from segmenter.io.residues import MAX_RESIDUES, TOO_LONG
from segmenter.records import LabelledProtein, Protein
from segmenter.targets import UNKNOWN_LABEL, Annotation, known_annotations
from segmenter.targets.secondary import STATES

# Theoretical maxima in square angstroms (Tien et al. 2013), in the order of RESIDUES.
_MAX_AREAS = np.array(
    [129, 274, 195, 193, 167, 225, 223, 104, 224, 197, 201, 236, 224,
     240, 159, 155, 172, 285, 263, 174, np.nan]
)  # fmt: skip

_MASK = Annotation("mask", "01")
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z*]")


def labelled_chain(
    name: str,
    sequence: Field,
    labels: Mapping[Annotation, Field],
    mask: Field | None = None,
    description: str = "",
    cluster: str = "",
) -> LabelledProtein:
    """The mask applies to states and to a user's own labels. The others mark their own unknowns."""
    if len(name) > MAX_ID_LENGTH:
        raise sequence.error(
            f"the id {name[:20]}... is longer than the limit of {MAX_ID_LENGTH:,} characters"
        )
    written = LIST_PUNCTUATION.sub("", sequence.text)
    if stray := _NOT_A_RESIDUE.search(written):
        raise sequence.error(f"{name} has {stray[0]!r} at position {stray.end()}, which is not a residue")
    residues = written.upper().removesuffix("*")
    if not residues:
        raise sequence.error(f"{name} has no residues")
    if len(residues) > MAX_RESIDUES:
        raise sequence.error(f"{name} is {TOO_LONG}")
    lengths = (len(residues), len(written))

    states = UNKNOWN_LABEL * len(residues)
    annotations: dict[str, NDArray] = {}
    scored = True if mask is None else _array(read_letters(name, _MASK, mask, lengths)) == "1"
    for annotation, field in labels.items():
        if not annotation.letters:
            annotations[annotation.name] = read_numbers(name, annotation, field, lengths)
        elif annotation.name == STATES.name:
            states = read_letters(name, annotation, field, lengths)
        else:
            letters = _array(read_letters(name, annotation, field, lengths))
            is_masked = mask is not None and annotation.name not in known_annotations()
            annotations[annotation.name] = np.where(scored, letters, UNKNOWN_LABEL) if is_masked else letters
    return LabelledProtein(
        Protein(name, residues, description, source=sequence.source, line=sequence.line),
        states.replace(UNKNOWN_LABEL, "C"),
        (_array(states) != UNKNOWN_LABEL) & scored,
        cluster=cluster,
        annotations=annotations,
    )


def measurements(
    sequence: str, areas: Sequence[float], phi: Sequence[float], psi: Sequence[float]
) -> dict[str, NDArray[np.float32]]:
    """A structure's RSA, from accessible areas, and its angles. Any that is wholly unknown is left out."""
    rsa = np.clip(np.array(areas) / _MAX_AREAS[encode_residues(sequence)], 0, 1)
    arrays = {
        name: np.array(values, np.float32) for name, values in (("rsa", rsa), ("phi", phi), ("psi", psi))
    }
    return {name: values for name, values in arrays.items() if not np.isnan(values).all()}


def _array(letters: str) -> NDArray[np.str_]:
    return np.frombuffer(letters.encode("utf-32-le"), dtype="<U1").copy()
