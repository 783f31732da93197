"""Other people's programs, one a file. Nothing else in the package knows their command lines."""

from segmenter.errors import SegmenterError


class ProgramError(SegmenterError):
    """An external program that is missing, or that failed."""
