"""An optional folder of ESM-2 embeddings, which makes long training and evaluation runs resumable."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter._util.files import atomic_write
from segmenter.alphabet import RESIDUES, encode_residues
from segmenter.features.esm import EsmEncoder

CACHE_VARIABLE = "SEGMENTER_EMBEDDING_CACHE"


def embed(encoder: EsmEncoder, sequences: Sequence[str], threads: int) -> list[NDArray[np.floating]]:
    """`encoder.embed`, through the cache if the environment names one. The cache holds float16."""
    root = os.environ.get(CACHE_VARIABLE)
    if not root:
        return list(encoder.embed(sequences, threads))
    paths = {sequence: _layer_paths(Path(root), encoder, sequence) for sequence in sequences}
    found = {sequence: _read(files, (len(sequence), encoder.spec.width)) for sequence, files in paths.items()}
    embeddings = {sequence: embedding for sequence, embedding in found.items() if embedding is not None}
    if missing := [sequence for sequence in found if sequence not in embeddings]:
        for sequence, embedding in zip(missing, encoder.embed(missing, threads), strict=True):
            embeddings[sequence] = embedding.astype(np.float16)
            _write(paths[sequence], embeddings[sequence])
    return [embeddings[sequence] for sequence in sequences]


def _layer_paths(root: Path, encoder: EsmEncoder, sequence: str) -> list[Path]:
    spec = encoder.spec
    origin = _digest(str(Path(encoder.weights).resolve())) if encoder.weights else spec.revision
    folder = root / f"{spec.name}-{origin[:12]}".rpartition("/")[2]
    name = _digest("".join(RESIDUES[code] for code in encode_residues(sequence)))
    return [folder / f"layer-{layer}" / f"{name}.npy" for layer in spec.layers]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read(paths: list[Path], shape: tuple[int, int]) -> NDArray[np.float16] | None:
    try:
        layers = [np.load(path) for path in paths]
    except (OSError, ValueError, EOFError):
        return None
    return np.hstack(layers) if all(layer.shape == shape for layer in layers) else None


def _write(paths: list[Path], embedding: NDArray[np.floating]) -> None:
    for path, layer in zip(paths, np.hsplit(embedding, len(paths)), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            np.save(stream, layer)
