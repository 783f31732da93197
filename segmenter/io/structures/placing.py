"""Moved."""
# ruff: noqa

from segmenter.io.structures.molecules import missing_between
