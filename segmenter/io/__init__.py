"""Reading proteins, profiles and labelled data, and writing predictions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segmenter.io.entries import Note, Skipped
    from segmenter.io.labelled import read_labelled
    from segmenter.io.profiles import read_profile
    from segmenter.io.sequences import read_proteins
    from segmenter.writers.sinks import write_predictions

__all__ = ["Note", "Skipped", "read_labelled", "read_profile", "read_proteins", "write_predictions"]

_HOME_OF = {
    "Note": "io.entries",
    "Skipped": "io.entries",
    "read_labelled": "io.labelled",
    "read_profile": "io.profiles",
    "read_proteins": "io.sequences",
    "write_predictions": "writers.sinks",
}


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(import_module(f"segmenter.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
