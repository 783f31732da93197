"""Swiss-Prot proteins for a model to label with topology, chosen by rules that favour the rarer kinds.

The model makes the labels, and many candidates prove to be plain proteins.
"""

import re
from collections.abc import Sequence

import numpy as np
from Bio.SeqUtils.ProtParamData import kd

from scripts.data import mmseqs
from scripts.data.chains import Chain, digest, shuffled

# How many of each kind, and the range of lengths that they are cut to.
_KINDS = {
    "barrel": (700, 800, 800),
    "lipoprotein": (1000, 60, 140),
    "helical": (5200, 250, 420),
    "signal": (4200, 60, 150),
    "other": (2200, 60, 300),
}
_SURPLUS = 3  # candidates for each that is wanted, as Swiss-Prot has many close relatives
_CLUSTER_IDENTITY = 0.5
_BOX = "[LVI][ASTVI][GAS]C"
_LIPOBOX = re.compile("M.{8,35}" + _BOX)
_HYDROPATHY = np.array([kd.get(chr(code), 0) for code in range(128)])


def hydropathy(sequence: str, window: int = 19) -> np.ndarray:
    """Kyte and Doolittle's, over the window that starts at each residue. A helix needs 19 to cross."""
    return np.convolve(
        _HYDROPATHY[np.frombuffer(sequence.encode(), np.uint8)], np.ones(window) / window, "valid"
    )


def _kind(sequence: str) -> str:
    has_core = hydropathy(sequence[:35], 10).max() > 1.7
    if has_core and _LIPOBOX.match(sequence) and sequence.count("C") <= 2:
        return "lipoprotein"
    if hydropathy(sequence[20:250]).max() > 1.6:
        return "helical"
    is_barrel_like = sum(map(sequence.count, "GYN")) > 0.175 * len(sequence) and sequence.count("C") <= 4
    if (
        has_core
        and is_barrel_like
        and len(sequence) > 150
        and re.search("[FWY].{0,1}$|[FY].[FWY].{0,12}$", sequence)
    ):
        return "barrel"
    return "signal" if has_core else "other"


def cut_at_the_lipobox(sequence: str, topology: str) -> str:
    """Move a likely lipoprotein's predicted cleavage to just before its cysteine, where that is near.

    TMbed's data has hardly any lipoproteins, so the model finds their signals but often misses the site.
    """
    signal = topology.count("S")
    if not signal or _kind(sequence) != "lipoprotein":
        return topology
    cysteines = [box.end() - 1 for box in re.finditer(_BOX, sequence[:40])]
    site = min(cysteines, key=lambda place: abs(place - signal))
    end = max(site, signal) + 1
    if abs(site - signal) > 8 or len(set(topology[signal:end])) > 1:
        return topology
    return "S" * site + topology[signal] * (end - site) + topology[end:]


def for_topology(proteins: Sequence[Chain]) -> list[Chain]:
    found: dict[str, list[Chain]] = {kind: [] for kind in _KINDS}
    for protein in shuffled(
        each for each in proteins if len(each.sequence) >= 45 and each.sequence[0] == "M"
    ):
        count, shortest, longest = _KINDS[kind := _kind(protein.sequence)]
        if len(found[kind]) < _SURPLUS * count:
            end = shortest + int(digest(protein.id), 16) % (longest - shortest + 1)
            found[kind].append(protein._replace(sequence=protein.sequence[:end]))
    heads = mmseqs.representatives([each for part in found.values() for each in part], _CLUSTER_IDENTITY)
    return shuffled(
        protein
        for kind, part in found.items()
        for protein in [each for each in part if each.id in heads][: _KINDS[kind][0]]
    )
