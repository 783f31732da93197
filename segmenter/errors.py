"""Errors whose message is complete enough to show to a user as it is."""

from os import PathLike


class SegmenterError(Exception):
    """Base of every error that segmenter raises on purpose."""


class InputError(SegmenterError, ValueError):
    """A file or sequence that cannot be used. Reads `source, line N: reason`."""

    def __init__(self, reason: str, source: str | PathLike[str] = "", line: int | None = None) -> None:
        self.reason = reason
        self.source = str(source)
        self.line = line
        super().__init__(reason, self.source, line)

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.source, f"line {self.line}" if self.line else "") if part)
        return f"{place}: {self.reason}" if place else self.reason


class ModelError(SegmenterError, ValueError):
    """A model that cannot be found, read or run."""


class OutputError(SegmenterError, OSError):
    """A result that cannot be written."""


class MissingExtraError(SegmenterError, ImportError):
    """An optional dependency that is not installed."""


class InputWarning(UserWarning):
    """Input that was used, but perhaps not as its author meant."""
