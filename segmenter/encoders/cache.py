"""An optional folder of embeddings, which lets runs on the same network share their work."""

import hashlib
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segmenter._util.files import atomic_write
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
    shape = (len(protein.sequence), encoder.width)
    if folder:
        with suppress(OSError, ValueError):
            content = (folder / name).read_bytes()
            if content[:4] == _checksum(content[4:]):
                return np.frombuffer(content, dtype="<f2", offset=4).reshape(shape)
    # Rounded with or without a cache, so that having one changes no result.
    rows = encoder.encode([protein], runtime)[0].astype("<f2")
    if folder:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(folder / name) as stream:
                stream.writelines([_checksum(rows.tobytes()), rows.tobytes()])
    return rows


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
