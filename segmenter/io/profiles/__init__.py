"""Profiles and alignments, as scores on PSI-BLAST's scale."""

from segmenter.io.profiles.reader import profile_format, read_profile
from segmenter.io.profiles.source import ProfileSource

__all__ = ["ProfileSource", "profile_format", "read_profile"]
