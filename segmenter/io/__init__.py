"""Reading proteins, profiles and labelled data, and writing predictions.

The manual shows these names here. Those that are at home in higher layers are imported at first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segmenter.io.entries import Note, Skipped

if TYPE_CHECKING:
    from segmenter.inputs.labelled import read_labelled
    from segmenter.inputs.proteins import read_proteins
    from segmenter.profiles import read_profile
    from segmenter.writers.destinations import write_predictions

__all__ = ["Note", "Skipped", "read_labelled", "read_profile", "read_proteins", "write_predictions"]

_HOME_OF = {
    "read_labelled": "inputs.labelled",
    "read_profile": "profiles",
    "read_proteins": "inputs.proteins",
    "write_predictions": "writers.destinations",
}


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(import_module(f"segmenter.{_HOME_OF[name]}"), name)
    if name == "profiles":
        return import_module("segmenter.io.profiles")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
