"""Proteins from files of sequences, and from Python's objects."""

from importlib import import_module
from typing import Any

from segmenter.io.sequences.objects import as_protein, as_proteins

__all__ = ["as_protein", "as_proteins"]


def __getattr__(name: str) -> Any:
    if name == "read_proteins":
        return import_module("segmenter.io.proteins").read_proteins
    raise AttributeError(name)
