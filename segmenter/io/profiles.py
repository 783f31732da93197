"""The path under which the manual shows `DatabaseSearch`. Its home is `segmenter.profiles`."""

from segmenter.profiles import DatabaseSearch

__all__ = ["DatabaseSearch"]
