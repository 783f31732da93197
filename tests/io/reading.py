"""Two real chains, and `read_proteins` with what it reports collected."""

import io
from types import SimpleNamespace

from segmenter.io import read_proteins

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
THIOREDOXIN = (
    "MSDKIIHLTDDSFDTDVLKADGAILVDFWAEWCGPCKMIAPILDEIADEYQGKLTVAKLNIDQNPGTAPKYGIRGIPTLLLFKNGEVAATKVGALSKGQLKE"
    "FLDANLA"
)


def read(source, **options):
    """A string is the content of a stream with no name."""
    skips, notes = [], []
    source = io.BytesIO(source.encode()) if isinstance(source, str) else source
    proteins = list(read_proteins(source, on_skip=skips.append, on_note=notes.append, **options))
    return SimpleNamespace(
        proteins=proteins,
        ids=[protein.id for protein in proteins],
        sequences=[protein.sequence for protein in proteins],
        skips=skips,
        notes=notes,
        kinds=[note.kind for note in notes],
    )


def wrapped(text, width=60):
    return "".join(f"{text[start : start + width]}\n" for start in range(0, len(text), width))
