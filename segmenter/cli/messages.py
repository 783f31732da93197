"""Lines for the user, on standard error."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Print one line. A message that cannot be delivered is no reason to lose the results."""
    if sys.stderr is not None:
        with suppress(OSError):
            print("segmenter:", _CONTROL.sub(" ", message), file=sys.stderr)


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def saying_notices() -> Iterator[None]:
    """Print what the library logs, such as a download that is about to start."""
    logger, handler = logging.getLogger("segmenter"), _Sayer(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
