"""Moved."""
# ruff: noqa

from segmenter.io.structures.atoms import BACKBONE, letter_of
