"""The model file: one .npz of numeric arrays and a JSON manifest. docs/model-file.md specifies it."""

import hashlib
import io
import json
import os
import tokenize
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from segmenter._util.version import __version__
from segmenter.alphabet import shortest_segment
from segmenter.cascade.cascade import Cascade
from segmenter.cascade.recipe import LevelRecipe, Recipe, parse_recipe
from segmenter.cascade.stages import Combiner, Level, Member
from segmenter.errors import ModelError
from segmenter.features.encoders import STANDARDISED_TRACKS, Standardiser
from segmenter.features.kernels import Kernel, PositionKernel, ProjectionKernel
from segmenter.features.windows import ONE_HOT, RESIDUE_TRACK
from segmenter.hmm.decoder import Decoder
from segmenter.hmm.durations import DurationModel

FORMAT = "segmenter model"
FORMAT_VERSION = 1

# What zipfile and NumPy raise, between them, for altered bytes.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    ValueError,
)
_LARGEST_VALUE = 1e9  # far above any fitted value, and too small to overflow float32 scores


def write_cascade(cascade: Cascade, stream: BinaryIO) -> None:
    recipe, decoder = cascade.recipe, cascade.decoder
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "classes": recipe.scheme.classes,
        "recipe": asdict(recipe),
        "provenance": cascade.provenance,
    }
    arrays: dict[str, Any] = {
        "manifest": np.frombuffer(json.dumps(manifest).encode(), dtype=np.uint8),
        "priors": cascade.combiner.priors,
        "ensemble/beta": cascade.combiner.beta,
        "hmm/exponents": np.array([decoder.posterior_exponent, decoder.prior_exponent]),
    }
    groups = {f"tracks/{name}": asdict(scaler) for name, scaler in cascade.standardisers.items()}
    groups["hmm"] = asdict(decoder.durations)
    for settings, level in zip(recipe.levels, cascade.levels, strict=True):
        prefix = f"levels/{settings.name}"
        groups[prefix] = {"slopes": level.slopes, "offsets": level.offsets, "shares": level.shares}
        for fold, member in enumerate(level.members):
            machines = {"coefficients": member.coefficients, "biases": member.biases}
            groups[f"{prefix}/{fold}"] = member.kernel.arrays() | machines
    arrays |= {f"{prefix}/{name}": array for prefix, group in groups.items() for name, array in group.items()}
    np.savez_compressed(stream, **arrays)


def read_cascade(path: str | os.PathLike[str]) -> tuple[Cascade, str]:
    """The validated contents of a model file, and its SHA-256."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    if not content.startswith(b"PK"):
        raise ModelError(f"{path}: {'not a segmenter model' if content else 'the model file is empty'}")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = _Arrays({name: np.asarray(archive[name]) for name in archive.files})
        return _build(arrays), hashlib.sha256(content).hexdigest()
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except _DAMAGE as error:
        raise ModelError(f"{path}: the model file is damaged or truncated ({error})") from error


class _Arrays:
    """Hands out arrays only after the checks that compiled loops leave out."""

    def __init__(self, arrays: dict[str, NDArray]) -> None:
        self._arrays = arrays

    def manifest(self) -> dict[str, Any]:
        manifest = json.loads(self._arrays["manifest"].tobytes()) if "manifest" in self._arrays else None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise ModelError("not a segmenter model: it has no manifest")
        version = manifest.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ModelError(
                f"model format {version} is newer than this release's ({FORMAT_VERSION}); upgrade segmenter"
            )
        if version != FORMAT_VERSION or not isinstance(manifest.get("provenance"), dict):
            raise ValueError("the manifest lacks its format version or provenance")
        return manifest

    def take(self, name: str, *shape: int, dtype: type | None = np.float32) -> NDArray:
        if name not in self._arrays:
            raise ValueError(f"{name} is missing")
        array = self._arrays[name]
        if array.shape != shape or array.dtype.kind != "f":
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not floating-point {shape}")
        if not float(np.abs(array).max()) < _LARGEST_VALUE:
            raise ValueError(f"{name} holds NaN, infinite or absurd values")
        return np.ascontiguousarray(array, dtype=dtype)

    def distributions(self, name: str, *shape: int, dtype: type = np.float64) -> NDArray:
        array = self.take(name, *shape, dtype=dtype)
        if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > 1e-4:
            raise ValueError(f"{name} does not hold probabilities")
        return array


def _build(arrays: _Arrays) -> Cascade:
    manifest = arrays.manifest()
    recipe = parse_recipe(manifest.get("recipe"))
    if manifest.get("classes") != list(recipe.scheme.classes):
        raise ValueError("the classes are not those of the recipe's reduction")
    priors = arrays.distributions("priors", len(recipe.scheme.classes))
    if priors.min() <= 0:
        raise ValueError("a class has a prior of zero")
    standardisers = {
        name: Standardiser(
            *(arrays.take(f"tracks/{name}/{part}", recipe.widths[name]) for part in ("mean", "scale"))
        )
        for name in STANDARDISED_TRACKS
        if name in recipe.tracks
    }
    levels = tuple(_level(arrays, recipe, settings) for settings in recipe.levels)
    combiner, decoder = _combiner(arrays, recipe, priors), _decoder(arrays, recipe, priors)
    return Cascade(recipe, standardisers, levels, combiner, decoder, manifest["provenance"])


def _level(arrays: _Arrays, recipe: Recipe, settings: LevelRecipe) -> Level:
    prefix, outputs = f"levels/{settings.name}", (len(settings.machines), len(recipe.scheme.classes))
    members = tuple(
        Member(
            _kernel(arrays, f"{prefix}/{fold}", recipe, settings),
            arrays.take(f"{prefix}/{fold}/coefficients", settings.landmarks, *outputs),
            arrays.take(f"{prefix}/{fold}/biases", *outputs),
        )
        for fold in range(recipe.folds)
    )
    slopes, offsets = (arrays.take(f"{prefix}/{part}", *outputs) for part in ("slopes", "offsets"))
    return Level(
        members, slopes, offsets, arrays.distributions(f"{prefix}/shares", outputs[0], dtype=np.float32)
    )


def _kernel(arrays: _Arrays, prefix: str, recipe: Recipe, settings: LevelRecipe) -> Kernel:
    inputs = sum(positions * recipe.widths[track] for track, positions in settings.windows.items())
    if settings.kernel == "position":
        return PositionKernel(
            arrays.take(f"{prefix}/letters", *ONE_HOT.shape),
            arrays.take(f"{prefix}/weights", settings.windows[RESIDUE_TRACK]),
            arrays.take(f"{prefix}/landmarks", settings.landmarks, inputs),
        )
    return ProjectionKernel(
        settings.windows,
        recipe.widths,
        arrays.take(f"{prefix}/projection", inputs, settings.rank, dtype=None),
        arrays.take(f"{prefix}/landmarks", settings.landmarks, settings.rank),
    )


def _combiner(arrays: _Arrays, recipe: Recipe, priors: NDArray) -> Combiner:
    classes = len(priors)
    beta = arrays.take("ensemble/beta", recipe.ensemble.window, len(recipe.machine_names), classes, classes)
    weights = beta.sum(axis=3)
    if beta.min() < 0 or np.ptp(weights, axis=2).max() > 1e-4 or abs(weights[:, :, 0].sum() - 1) > 1e-3:
        raise ValueError("ensemble/beta does not map probabilities to probabilities")
    return Combiner(beta, priors)


def _decoder(arrays: _Arrays, recipe: Recipe, priors: NDArray) -> Decoder:
    classes, depth = len(priors), recipe.hmm.durations
    hazards = arrays.take("hmm/hazards", classes, depth, dtype=np.float64)
    too_short = np.arange(1, depth + 1) < [[shortest_segment(state)] for state in recipe.scheme.classes]
    if not np.where(too_short, hazards == 0, (hazards > 0) & (hazards < 1)).all():
        raise ValueError("hmm/hazards does not describe legal segment lengths")
    starts = arrays.distributions("hmm/starts", classes)
    if starts.min() <= 0:
        raise ValueError("hmm/starts forbids a class")
    durations = DurationModel(hazards, arrays.distributions("hmm/successors", classes, classes), starts)
    return Decoder(durations, priors, *arrays.take("hmm/exponents", 2, dtype=np.float64).tolist())
