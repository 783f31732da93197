"""Moved."""
# ruff: noqa

from segmenter.profiles import DatabaseSearch, open_profiles, read_profile
from segmenter.profiles.files import ProfileSource, profile_of_alignment
