"""Finding and loading models. Finding one imports no numerical library."""

from typing import TYPE_CHECKING

from segmenter._util.text import printable
from segmenter.model.bundled import bundled_label, is_bundled, resolve_model
from segmenter.runtime import Choices, PathLike, Runtime, TemplateChoice

if TYPE_CHECKING:
    from segmenter.model.model import Model

__all__ = ["is_bundled", "load_model", "resolve_model"]


def load_model(
    name_or_path: PathLike = "fast",
    *,
    device: str = "cpu",
    esm_weights: PathLike | None = None,
    precision: str | None = None,
    runtime: Runtime | None = None,
    templates: TemplateChoice = True,
    max_identity: float | None = None,
    organism: str | None = None,
) -> "Model":
    """Load a model. Raises ModelError if it cannot be found or read. ESM-2 itself loads on first use.

    Parameters
    ----------
    name_or_path : str or path
        A name from `segmenter models`, which means its newest version; NAME@VERSION; or a model file.
    device, esm_weights, precision
        Short for `runtime=Runtime(device, precision, esm_weights)`.
    runtime : Runtime, optional
        Where and how the model runs.
    templates : bool, path or iterable of paths
        False predicts from the sequence alone. Paths add structures or labelled files, or folders of them,
        to the bundled templates.
    max_identity : float, optional
        Ignore the templates whose identity is above this fraction.
    organism : str, optional
        "eukaryote" or "prokaryote", for the kinds of signal peptide. By default, a protein may be either.

    Examples
    --------
    >>> load_model("fast@1")
    <segmenter.Model 'fast@1', targets ss3>
    """
    from segmenter.model.model import Model
    from segmenter.model.modelfile import read_model

    runtime = Runtime.of(runtime, device, precision, esm_weights)
    choices = Choices.of(templates, max_identity, organism)
    path, label = resolve_model(name_or_path), bundled_label(name_or_path)
    fitted, checksum = read_model(path)
    version = int(label.split("@")[1]) if label else None
    return Model(fitted, printable(path.stem), checksum, runtime, version, choices)
