"""The model file: one .npz of numeric arrays and a JSON manifest. docs/model-file.md specifies it."""

import hashlib
import io
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from segmenter._util.version import __version__
from segmenter.cascade.recipe import parse_recipe
from segmenter.cascade.stages import Standardiser
from segmenter.encoders import Encoder
from segmenter.errors import ModelError
from segmenter.model.archive import DAMAGE, MAX_MODEL_BYTES, Archive
from segmenter.model.bundled import bundled_checksums, bundled_versions
from segmenter.model.cascadefile import (
    cascade_arrays,
    classifier_arrays,
    in_folder,
    read_cascade,
    read_template_stage,
)
from segmenter.model.fitted import Fitted

FORMAT = "segmenter model"
FORMAT_VERSION = 4

_LONGEST_MANIFEST = 8_000_000


class _Target(msgspec.Struct, omit_defaults=True):
    classes: tuple[str, ...]
    record: dict[str, Any]
    template_record: dict[str, Any] = {}


class _Manifest(msgspec.Struct, omit_defaults=True):
    recipe: dict[str, Any]
    targets: dict[str, _Target]
    provenance: dict[str, Any]
    borrowed: dict[str, str] = {}  # track -> the bundled NAME@VERSION whose file holds its weights
    lenders: dict[str, str] = {}  # the SHA-256 of each such file, from format 4


class _ManifestV1(msgspec.Struct):
    recipe: dict[str, Any]
    classes: tuple[str, ...]
    provenance: dict[str, Any]


def write_model(fitted: Fitted, stream: BinaryIO, borrowed: Mapping[str, str] | None = None) -> None:
    """`borrowed` spares a bundled model a copy of each CNN that another release already holds."""
    borrowed = dict(borrowed or {})
    lenders = {label: bundled_checksums()[label] for label in borrowed.values()}
    targets = {
        name: _Target(
            each.plan.learned.classes, each.record, each.template_stage.record if each.template_stage else {}
        )
        for name, each in fitted.cascades.items()
    }
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
    recipe = msgspec.to_builtins(fitted.recipe)
    manifest = _Manifest(recipe, targets, fitted.provenance, borrowed=borrowed, lenders=lenders)
    arrays: dict[str, Any] = {"manifest": as_array(header | msgspec.to_builtins(manifest))}
    for name, encoder in fitted.encoders.items():
        arrays |= in_folder(f"encoders/{name}", {} if name in borrowed else encoder.arrays)
    for name, standardiser in fitted.standardisers.items():
        arrays |= in_folder(f"tracks/{name}", asdict(standardiser))
    for name, cascade in fitted.cascades.items():
        arrays |= in_folder(f"targets/{name}", cascade_arrays(cascade))
        if cascade.template_stage:
            arrays |= in_folder(f"targets/{name}/templates", classifier_arrays(cascade.template_stage))
    np.savez_compressed(stream, **arrays)


def as_array(values: Mapping[str, Any]) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(values).encode(), dtype=np.uint8)


def read_json(archive: Archive, name: str) -> Any:
    return json.loads(archive.text(name, _LONGEST_MANIFEST))


def read_model(path: str | os.PathLike[str]) -> tuple[Fitted, str]:
    """The validated contents of a model file, and its SHA-256."""
    try:
        if Path(path).stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"{path}: a model may have at most {MAX_MODEL_BYTES:,} bytes")
        content = Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error
    if not content.startswith(b"PK"):
        raise ModelError(f"{path}: {'not a segmenter model' if content else 'the model file is empty'}")
    try:
        return _build(Archive(io.BytesIO(content))), hashlib.sha256(content).hexdigest()
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except DAMAGE as error:
        raise ModelError(f"{path}: the model file is damaged or truncated ({error})") from error


def _with_weights(encoder: Encoder, track: str, archive: Archive, manifest: _Manifest) -> Encoder:
    if not (lender := manifest.borrowed.get(track)):
        return with_stored_arrays(encoder, archive.within(f"encoders/{track}"))
    listed = bundled_checksums().get(lender)
    if not listed or manifest.lenders.get(lender, listed) != listed:
        raise ModelError(f"it uses the CNN of {lender!r}, which this installation lacks; upgrade segmenter")
    path = bundled_versions()[lender]
    try:
        if hashlib.sha256(content := path.read_bytes()).hexdigest() != listed:
            raise ValueError("it is not the file that was released")
        return with_stored_arrays(encoder, Archive(io.BytesIO(content)).within(f"encoders/{track}"))
    except DAMAGE as error:
        raise ModelError(f"cannot read its CNN from {path} ({error}); install segmenter again") from error


def with_stored_arrays(encoder: Encoder, archive: Archive) -> Encoder:
    shapes = encoder.array_shapes()
    return encoder.with_arrays({name: archive.take(name, *shapes[name], dtype=None) for name in shapes})


def _build(archive: Archive) -> Fitted:
    fields = read_json(archive, "manifest") if "manifest" in archive else None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ModelError("not a segmenter model: it has no manifest")
    version = msgspec.convert(fields.get("format_version", 0), int)
    if version > FORMAT_VERSION:
        raise ModelError(
            f"model format {version} is newer than this release's ({FORMAT_VERSION}); upgrade segmenter"
        )
    if version == 1:
        manifest, archive = _from_format_1(msgspec.convert(fields, _ManifestV1), archive)
    else:  # each later format only added to the one before
        manifest = msgspec.convert(fields, _Manifest)
    recipe = parse_recipe(manifest.recipe)
    encoders, standardisers, cascades = {}, {}, {}
    for name, blank in recipe.blank_encoders.items():
        encoders[name] = _with_weights(blank, name, archive, manifest)
        if blank.is_standardised:
            parts = (archive.take(f"tracks/{name}/{part}", blank.width) for part in ("mean", "scale"))
            standardisers[name] = Standardiser(*parts)
    for name in recipe.targets:
        plan, stored = recipe.plan(name), manifest.targets.get(name)
        if stored is None or stored.classes != plan.learned.classes:
            raise ValueError(f"the classes are not those of the target {name}")
        cascades[name] = read_cascade(archive.within(f"targets/{name}"), plan, stored.record)
        if template_plan := recipe.template_plan(name):
            arrays = archive.within(f"targets/{name}/templates")
            stage = read_template_stage(arrays, template_plan, stored.template_record)
            cascades[name] = replace(cascades[name], template_stage=stage)
    return Fitted(recipe, encoders, standardisers, cascades, manifest.provenance)


def _from_format_1(old: _ManifestV1, archive: Archive) -> tuple[_Manifest, Archive]:
    """Format 1 held one target, whose arrays were at the top and whose record was in the provenance."""
    name, provenance = parse_recipe(old.recipe).targets[0], dict(old.provenance)
    data = provenance.get("data")
    record = {
        "residues": data.get("residues") if isinstance(data, dict) else None,
        "stages": provenance.pop("stages", None),
    }
    manifest = _Manifest(old.recipe, {name: _Target(old.classes, record)}, provenance)
    return manifest, archive.renamed(lambda array: array.removeprefix(f"targets/{name}/"))
