"""An optional folder of embeddings, which lets runs on the same network share their work."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter._util.caches import recall, remember
from segmenter.alphabet import encode_residues
from segmenter.encoders.encoder import Encoder
from segmenter.records import Protein
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE, Runtime


def encode(encoder: Encoder, proteins: Sequence[Protein], runtime: Runtime) -> list[NDArray]:
    """`encoder.encode`, through the cache if the environment names one and the encoder is worth it."""
    if not encoder.is_pretrained:
        return encoder.encode(proteins, runtime)
    root = os.environ.get(EMBEDDING_CACHE_VARIABLE)
    folder = Path(root, f"{encoder.kind}-{encoder.fingerprint(runtime)[:24]}") if root else None
    return [_embed(encoder, protein, runtime, folder) for protein in proteins]


def _embed(encoder: Encoder, protein: Protein, runtime: Runtime, folder: Path | None) -> NDArray:
    name = hashlib.sha256(encode_residues(protein.sequence).tobytes()).hexdigest()
    length = len(protein.sequence)
    if folder and len(content := recall(folder / name)) == 2 * length * encoder.width:
        return np.frombuffer(content, dtype="<f2").reshape(length, -1)
    # Rounded with or without a cache, so that having one changes no result.
    rows = encoder.encode([protein], runtime)[0].astype("<f2")
    if folder:
        remember(folder / name, rows.tobytes())
    return rows
