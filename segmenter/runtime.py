"""The options of a run: where and how its encoders run, and what it may assume of its proteins."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from segmenter.errors import InputError

PathLike = str | os.PathLike[str]
Precision = Literal["float32", "int8"]
Organism = Literal["eukaryote", "prokaryote"]
PRECISIONS, ORGANISMS = get_args(Precision), get_args(Organism)
EMBEDDING_CACHE_VARIABLE = "SEGMENTER_EMBEDDING_CACHE"


def count_threads(jobs: int | None = None) -> int:
    """`jobs`, or the cores that this process may use, within a container's quota."""
    if jobs is None:
        from joblib import cpu_count

        return cpu_count()
    if jobs < 1:
        raise InputError(f"jobs must be at least 1, or None for all cores, not {jobs}")
    return jobs


def _default_cache() -> str:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "segmenter")
    return os.path.expanduser(os.environ.get("SEGMENTER_CACHE") or usual)  # noqa: PTH111 - never raises


@dataclass(frozen=True)
class Runtime:
    """How a model is run, as opposed to what it learned.

    Parameters
    ----------
    device : str
        Where ESM-2 runs: "cpu", "cuda", "cuda:N" or "mps".
    precision : str, optional
        "float32" or "int8". By default, what the model was trained with.
    weights : path, optional
        A folder to read ESM-2 from, instead of huggingface.co.
    cache : path
        The folder for prepared networks and database indexes. By default SEGMENTER_CACHE, or else
        `segmenter` in the user's cache folder.
    threads : int, optional
        Cores to use where a call does not say. By default, all.
    """

    device: str = "cpu"
    precision: str | None = None
    weights: PathLike | None = None
    cache: PathLike = field(default_factory=_default_cache)
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.precision not in (None, *PRECISIONS):
            raise InputError(f"precision must be {' or '.join(PRECISIONS)}, not {self.precision!r}")
        if self.threads is not None:
            count_threads(self.threads)

    @classmethod
    def of(
        cls, runtime: "Runtime | None", device: str, precision: str | None, weights: PathLike | None
    ) -> "Runtime":
        """From the arguments of a function that takes a runtime, or its short form."""
        short_form = cls(device, precision, weights)
        if runtime is not None and short_form != cls():
            raise InputError("give device, esm_weights and precision inside `runtime`, or give no runtime")
        return runtime or short_form


TemplateChoice = bool | PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Choices:
    """The options that change a prediction. Their names are arguments of `load_model`, and fit in JSON."""

    templates: bool | tuple[str, ...] = True  # or the absolute paths of the user's own, beside the library
    max_identity: float | None = None
    organism: str | None = None

    @classmethod
    def of(cls, templates: TemplateChoice, max_identity: float | None, organism: str | None) -> "Choices":
        if not isinstance(templates, bool):
            paths = [templates] if isinstance(templates, str | os.PathLike) else templates
            templates = tuple(dict.fromkeys(str(Path(path).absolute()) for path in paths)) or True
        if max_identity is not None and not 0 <= max_identity <= 1:
            raise InputError(f"the highest identity is a fraction, such as 0.3, and not {max_identity:g}")
        if max_identity is not None and not templates:
            raise InputError("a limit on identity applies to templates, and they are turned off")
        if organism not in (None, *ORGANISMS):
            raise InputError(f"the organism must be {' or '.join(ORGANISMS)}, not {organism!r}")
        return cls(templates, max_identity, organism)

    @property
    def own_templates(self) -> tuple[str, ...]:
        return () if isinstance(self.templates, bool) else self.templates
