"""A tiny database of invented families, in which a search takes a fraction of a second."""

import random
import shutil

import pytest

from segmenter.alphabet import AMINO_ACIDS
from segmenter.profiles.scoring import BACKGROUND

needs_mmseqs = pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs the program mmseqs")

FAMILY_SIZE = 8
*QUERIES, LONER = ("".join(random.Random(seed).choices(AMINO_ACIDS, BACKGROUND, k=90)) for seed in range(3))


def database_text():
    """FAMILY_SIZE relatives of each of QUERIES, with insertions and deletions, and none of LONER."""
    rng = random.Random(11)
    records = []
    for family, query in enumerate(QUERIES):
        for member in range(FAMILY_SIZE):
            letters = "".join(rng.choice(AMINO_ACIDS) if rng.random() < 0.3 else old for old in query)
            letters = letters[:30] + "GSG" * (member % 2) + letters[30 + member % 3 :]
            records.append(f">f{family}m{member}\n{letters[:60]}\n{letters[60:]}\n")
    return "".join(records)
