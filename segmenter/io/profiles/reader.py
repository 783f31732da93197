"""Moved."""
# ruff: noqa

from segmenter.profiles.reader import read_profile, remarks_on_depth
from segmenter.io.text import split_suffix
