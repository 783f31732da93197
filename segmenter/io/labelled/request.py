"""Which annotations the readers look for."""

import string
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from segmenter.errors import InputError
from segmenter.io.tables import plain_heading
from segmenter.targets import UNKNOWN_LABEL, Annotation, known_annotations

NAME_THEM = "name them with --labels NAME"
_ANY_LETTER = (string.digits + string.ascii_letters + string.punctuation).replace(UNKNOWN_LABEL, "")


class Request(NamedTuple):
    named: Annotation | None  # what the line under a sequence holds; None if its letters must tell
    columns: tuple[Annotation, ...]  # those that a table may hold, with the named one first


def request_for(labels: str | Annotation | None, others: Iterable[Annotation] | None = None) -> Request:
    """`others` are the annotations to take from tables as well. By default, the built-in ones."""
    if isinstance(labels, str):
        if not plain_heading(labels):
            raise InputError(f"the name of the labels needs a letter or digit, and is {labels!r}")
        labels = known_annotations().get(labels) or Annotation(labels, _ANY_LETTER)
    if others is None:
        # Beside labels that were named, a column such as `target` or `structure` could be anything.
        others = (replace(each, headings=()) if labels else each for each in known_annotations().values())
    if labels is None:
        return Request(None, tuple(others))
    return Request(labels, (labels, *(each for each in others if each.name != labels.name)))
