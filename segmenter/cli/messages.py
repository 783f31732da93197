"""Lines for the user, on standard error."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_quiet = Event()


def say(message: str) -> None:
    """Print one line. Under --quiet, only a line that starts with "warning:" or "error:" is printed."""
    if not is_quiet() or message.startswith(("warning:", "error:")):
        _print(message)


def is_quiet() -> bool:
    return _quiet.is_set()


def set_quiet(wanted: bool) -> bool:
    """The callback of --quiet. It holds until the end of `saying_notices`."""
    if wanted:
        _quiet.set()
    return wanted


def _print(message: str) -> None:
    # A message that cannot be delivered is no reason to lose the results.
    if sys.stderr is not None:
        with suppress(OSError):
            print("segmenter:", _CONTROL.sub(" ", message), file=sys.stderr)


class _NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (_print if record.levelno >= logging.WARNING else say)(record.getMessage())


@contextmanager
def saying_notices() -> Iterator[None]:
    """For the length of a command, print the library's notices, such as that a download is to start."""
    logger, handler = logging.getLogger("segmenter"), _NoticePrinter()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        _quiet.clear()
