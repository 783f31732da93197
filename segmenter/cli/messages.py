"""Lines for the user, on standard error."""

import re
import sys
from contextlib import suppress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Print one line. A message that cannot be delivered is no reason to lose the results."""
    if sys.stderr is not None:
        with suppress(OSError):
            print("segmenter:", _CONTROL.sub(" ", message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
