"""Reading profiles, alignments and databases. Each gives a protein scores on PSI-BLAST's scale."""

from segmenter.io.profiles.database import DatabaseSearch
from segmenter.io.profiles.matching import profile_of_alignment
from segmenter.io.profiles.reader import profile_format, read_profile
from segmenter.io.profiles.source import ProfileSource, open_profiles

__all__ = [
    "DatabaseSearch",
    "ProfileSource",
    "open_profiles",
    "profile_format",
    "profile_of_alignment",
    "read_profile",
]
