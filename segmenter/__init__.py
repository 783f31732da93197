"""Predict the secondary structure, burial, disorder and topology of proteins. Start with `load_model`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from segmenter._util.version import __version__
from segmenter.errors import InputError, InputWarning, ModelError, SegmenterError

if TYPE_CHECKING:
    from segmenter.evaluation import evaluate
    from segmenter.model import load_model
    from segmenter.model.model import Model
    from segmenter.records import LabelledProtein, Output, Prediction, Protein, Segment
    from segmenter.runtime import Runtime
    from segmenter.training import train

__all__ = [
    "InputError",
    "InputWarning",
    "LabelledProtein",
    "Model",
    "ModelError",
    "Output",
    "Prediction",
    "Protein",
    "Runtime",
    "Segment",
    "SegmenterError",
    "__version__",
    "evaluate",
    "load_model",
    "train",
]

# Resolved on first use, so that `segmenter --help` does not pay for the numerical libraries.
_HOME_OF = {
    "Model": "model.model",
    "Output": "records",
    "LabelledProtein": "records",
    "Runtime": "runtime",
    "Prediction": "records",
    "Protein": "records",
    "Segment": "records",
    "evaluate": "evaluation",
    "load_model": "model",
    "train": "training",
}
_PUBLIC_MODULES = (
    "batch",
    "bounds",
    "calibration",
    "ensemble",
    "evaluation",
    "io",
    "plot",
    "stacking",
    "svm",
)


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(import_module(f"segmenter.{_HOME_OF[name]}"), name)
    if name in _PUBLIC_MODULES:
        return import_module(f"segmenter.{name}")
    raise AttributeError(f"module 'segmenter' has no attribute {name!r}")
