"""Proteins from files of any kind, and from Python's objects."""

from segmenter.io.sequences.objects import as_protein, as_proteins
from segmenter.io.sequences.stream import read_proteins

__all__ = ["as_protein", "as_proteins", "read_proteins"]
