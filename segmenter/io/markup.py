"""Naming the text formats that are not read, so that none is mistaken for one that is."""

import re

_SAMPLE = 100_000  # characters
_COMMENT_LINES = re.compile(r"\A(?:\s*+(?:#|```|//).*+)*+\s*+")
_YAML_KEY = r"""(?:[\w.|/-][\w .|/-]*+|"[^"\n]*+"|'[^'\n]*+'):(?:\s|$)"""
_YAML_START = re.compile(rf"\s*(?:---\s*$|%YAML|- |{_YAML_KEY})")
_YAML_LINE = re.compile(rf"$|[\s#\]}}]|```|\.\.\.$|-$|{_YAML_START.pattern}")
_SIGNATURES = {
    "JSON": r"""\{\s*["'}]|(\[\s*)+[{"'\]]""",
    "HTML": r"(?i)<!doctype html|<html\b",
    "XML": r"<[?!]|<[A-Za-z][^<>]*+>(\s*<|[^<>]*+</)",
    "TOML": r"""(\[+[\w.-]+\]+\s+)*[\w.-]+ = ["'\[\d].*\s*(\Z|[\w.-]+ = |\[)""",
}


def markup_format(head: str) -> str | None:
    """The name of the format, if a text that starts with `head` is JSON, YAML, XML, HTML or TOML."""
    text = _COMMENT_LINES.sub("", head[:_SAMPLE])
    for name, signature in _SIGNATURES.items():
        if re.match(signature, text[:4096]):
            return name
    # The title lines of a table may read "Date: May", so every line must fit.
    lines = text.rstrip().split("\n")[:1000]
    is_yaml = _YAML_START.match(lines[0]) and all(map(_YAML_LINE.match, lines))
    return "YAML" if is_yaml else None
