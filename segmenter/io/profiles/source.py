"""Finding each protein's profile, and making sure that it is that protein's."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.errors import InputError
from segmenter.io.profiles.reader import ALIGNMENT_SUFFIXES, read_profile, split_suffix
from segmenter.io.text import source_name, unreadable
from segmenter.records import Protein

# Where a record has several files, the earliest here wins.
PROFILE_SUFFIXES = (".pssm", ".profile", ".mtx", *ALIGNMENT_SUFFIXES, ".sto", ".stk", ".stockholm", ".hhm")
_SUFFIXES = (*PROFILE_SUFFIXES, ".fasta", ".fas", ".fa", ".txt")


class ProfileSource:
    """One profile file, or a folder of them named by record id."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._only: Protein | None = None
        self._files: dict[str, list[Path]] = {}
        if os.path.isdir(path):  # noqa: PTH112  (never raises)
            self._index()
        else:
            self._only = read_profile(path)

    def attach(self, protein: Protein) -> Protein:
        """A copy of `protein` with its profile, and its alignment if the file is one."""
        return with_profile(protein, self._only or read_profile(self._find(protein)))

    def _index(self) -> None:
        try:
            files = [file for file in self.path.iterdir() if not file.name.startswith(".")]
        except OSError as error:
            raise unreadable(error, source_name(self.path)) from error
        ranked = []
        for file in files:
            base, suffix = split_suffix(file.name)
            if suffix in _SUFFIXES:
                ranked.append((_SUFFIXES.index(suffix), file.name, base.name))
        if not ranked:
            raise InputError(f"the folder holds no profiles (looked for {', '.join(_SUFFIXES)})", self.path)
        for _, name, stem in sorted(ranked):
            self._files.setdefault(_loosely(stem), []).append(self.path / name)

    def _find(self, protein: Protein) -> Path:
        # Loose matching is safe, because the sequence is checked afterwards.
        accession = protein.id.split("|")[1:2]
        for name in (protein.id, *accession, split_suffix(protein.source)[0].name):
            files = [
                file for file in self._files.get(_loosely(name), []) if not _is_same(file, protein.source)
            ]
            if files:
                return next((file for file in files if split_suffix(file.name)[0].name == name), files[0])
        stem = re.sub(r"[^\w.-]", "_", protein.id)
        raise InputError(
            f"no profile for {protein.id}; add {stem}.pssm, {stem}.a3m or the like to the folder", self.path
        )


def with_profile(protein: Protein, query: Protein) -> Protein:
    """`protein` with the profile and alignment of `query`, which must have the same sequence."""
    ours, theirs = protein.sequence, query.sequence
    if (index := _first_difference(ours, theirs)) is not None:
        letters = [sequence[index] if index < len(sequence) else "nothing" for sequence in (ours, theirs)]
        lengths = f" ({len(ours)} residues against {len(theirs)})" if len(ours) != len(theirs) else ""
        raise InputError(
            f"the profile does not match {protein.id}: at position {index + 1} the sequence has {letters[0]} "
            f"and the profile has {letters[1]}{lengths}; give a profile made from this sequence",
            query.source,
        )
    return replace(protein, profile=query.profile, alignment=query.alignment)


def _first_difference(ours: str, theirs: str) -> int | None:
    shared = min(len(ours), len(theirs))
    for index in np.flatnonzero(encode_residues(ours[:shared]) != encode_residues(theirs[:shared])):
        # Search programs write X for the rare residues that they do not know.
        if ours[index] in AMINO_ACIDS or theirs[index] in AMINO_ACIDS:
            return int(index)
    return None if len(ours) == len(theirs) else shared


def _is_same(file: Path, source: str) -> bool:
    try:
        return file.samefile(source)
    except (OSError, ValueError):  # the source is a stream, or the protein was made in code
        return False


def _loosely(name: str) -> str:
    """Without the case and punctuation that get lost when an id becomes a file name."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")
