"""Proteins from files of sequences, and from Python's objects."""

from segmenter.io.sequences.objects import as_protein, as_proteins

__all__ = ["as_protein", "as_proteins"]
