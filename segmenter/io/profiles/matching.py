"""Moved."""
# ruff: noqa

from segmenter.profiles.files import with_profile
