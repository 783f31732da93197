"""Well-known proteins, with the main helices and strands that the literature gives for their structures."""

import numpy as np

from segmenter.alphabet import AMINO_ACIDS

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
THIOREDOXIN = (
    "MSDKIIHLTDDSFDTDVLKADGAILVDFWAEWCGPCKMIAPILDEIADEYQGKLTVAKLNIDQNPGTAPKYGIRGIPTLLLFKNGEVAATKVGALSKGQLKEF"
    "LDANLA"
)
LYSOZYME = (
    "KVFGRCELAAAMKRHGLDNYRGYSLGNWVCAAKFESNFNTQATNRNTDGSTDYGILQINSRWWCNDGRTPGSRNLCNIPCSALLSSDITASVNCAKKIVSDGN"
    "GMNAWVAWRNRCKGTDVQAWIRGCRL"
)
# The cores of the segments, counted from 1.
CORES = {
    UBIQUITIN: {"H": [(24, 33)], "E": [(2, 6), (12, 16), (42, 44), (66, 70)]},
    THIOREDOXIN: {"H": [(37, 48), (98, 106)], "E": [(24, 29), (55, 60), (78, 83), (87, 91)]},
    LYSOZYME: {"H": [(5, 14), (26, 35), (90, 99), (110, 113)], "E": [(43, 45), (51, 53)]},
}


def mutated(sequence, share, rng, indels=0):
    letters = [rng.choice(list(AMINO_ACIDS)) if rng.random() < share else letter for letter in sequence]
    for _ in range(indels):
        at, size = rng.integers(10, len(letters) - 10), rng.integers(1, 7)
        inserted = rng.choice(list(AMINO_ACIDS), size) if rng.random() < 0.5 else []
        letters[at : at + (0 if len(inserted) else size)] = inserted
    return "".join(np.array(letters))
