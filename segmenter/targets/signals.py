"""What the letters of a signal peptide say: whether it can be one, and of which kind."""

import re

import numpy as np
from numpy.typing import NDArray

# Kyte and Doolittle's scale. Biopython has it too, but is slow to import.
_HYDROPATHY = np.zeros(256)
_HYDROPATHY[list(b"IVLFCMAGTS")] = 4.5, 4.2, 3.8, 2.8, 2.5, 1.9, 1.8, -0.4, -0.7, -0.8
_HYDROPATHY[list(b"WYPHEQDNKR")] = -0.9, -1.3, -1.6, -3.2, -3.5, -3.5, -3.5, -3.5, -3.9, -4.5
_CORE, _CORE_HYDROPATHY = 8, 1.0  # which 99% of the signals in the training data reach

_LIPOBOX = re.compile("(?<=[^DEKR]{3}[LVIFAMTGS][ASTVIGLMF][GAS])C")
_LIPOPROTEIN_SIGNAL = range(13, 41)  # its lengths
_LONGEST_MISS = 4  # residues by which a predicted site may fall short of a lipobox
_TWIN_ARGININES = re.compile("RR.[FLIVMAGT][LIVMFAG].{10}")
_SHORTEST_TAT_SIGNAL = 24
_TAT_CONSENSUS = re.compile(".{1,45}?([ST]RR.[FL]|RR.F)[LIVM].{0,4}?[^DEKR]{11}")


def hydropathy(sequence: str, window: int) -> NDArray[np.float64]:
    """The mean over the window that starts at each residue, as far as a whole one fits."""
    totals = np.cumsum(_HYDROPATHY[np.frombuffer(f" {sequence}".encode(), np.uint8)])
    return (totals[window:] - totals[:-window]) / window


def core_end(sequence: str) -> int:
    """The position where the first hydrophobic core ends, or the length if there is none."""
    cores = np.flatnonzero(hydropathy(sequence, _CORE).round(6) >= _CORE_HYDROPATHY)
    return int(cores[0]) + _CORE if len(cores) else len(sequence)


def tat_core_end(sequence: str) -> int:
    """The earliest end of a signal with Tat's full consensus before an uncharged core, or 0 without one."""
    found = _TAT_CONSENSUS.match(sequence)
    return max(found.end(), _SHORTEST_TAT_SIGNAL) if found else 0


def kind_of_signal(sequence: str, length: int, organism: str | None) -> tuple[str, int]:
    """For a signal that was predicted to have this `length`: "Sec", "lipoprotein" or "Tat", and its length.

    A lipoprotein is cut before the cysteine of its lipobox, even if twin arginines export it.
    """
    if organism == "eukaryote":
        return "Sec", length
    boxes = [box.start() for box in _LIPOBOX.finditer(sequence, 0, length + _LONGEST_MISS + 1)]
    # One eukaryotic signal in fourteen has a lipobox by chance, so it needs more than that, and more
    # still to move the predicted site.
    doubts = 1 if organism == "prokaryote" else 0
    sites = [
        site
        for site in boxes
        if site in _LIPOPROTEIN_SIGNAL and _doubts(sequence, site) <= doubts + (site == length)
    ]
    if sites:
        return "lipoprotein", min(sites, key=lambda site: abs(site - length))
    is_tat = length >= _SHORTEST_TAT_SIGNAL and _TWIN_ARGININES.search(sequence, 0, length)
    return "Tat" if is_tat else "Sec", length


def _doubts(sequence: str, site: int) -> int:
    """The number of ways in which a chain with a lipobox differs from most lipoproteins."""
    signal, after = sequence[:site], sequence[site + 1 : site + 51]
    has_no_charge = not re.search("[KR]", signal[:-_CORE])
    return sum((has_no_charge, signal[-3] not in "LVIF", after.startswith(tuple("LFYWM")), "C" in after))
