"""Moved."""
# ruff: noqa

from segmenter.profiles import AnyProfileSource, check_use_of_profiles, open_profiles
from segmenter.io.text import PROFILE_SUFFIXES
