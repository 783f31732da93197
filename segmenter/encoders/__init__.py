"""Encoders give each residue a vector. An encoder is one file here, with a tuple named `ENCODERS`."""

from segmenter._util.plugins import gather
from segmenter.encoders.encoder import Encoder
from segmenter.encoders.esm import count_gpus

__all__ = ["Encoder", "count_gpus", "known_encoders"]


def known_encoders() -> dict[str, type[Encoder]]:
    return {encoder.kind: encoder for encoder in gather(__name__, "ENCODERS")}
