"""TMbed's membrane topologies, in five folds."""

import tarfile
from pathlib import Path, PurePosixPath

from scripts.data.chains import Chain, shuffled

FOLDS = range(5)
_PLAIN_IN_A_SAMPLE = 150
# Lower case is not orientation, and U does not mean that there is no signal peptide.
_CLASSES = str.maketrans("HhBbSs12Uio", "MMBBSSIO?IO")


def read(path: Path) -> dict[str, list[Chain]]:
    """Each file of three-line records by its name, without the proteins that TMbed's figures leave out."""
    with tarfile.open(path) as archive:
        lines = {
            PurePosixPath(member.name).name: archive.extractfile(member).read().decode().splitlines()
            for member in archive
            if member.isfile() and _is_wanted(member.name)
        }
    left_out = set(lines.pop("blacklist.txt"))
    return {
        name: [
            Chain(f"tmbed-{header[1:].split('|')[0]}", sequence, topology=labels.translate(_CLASSES))
            for header, sequence, labels in zip(*(text[line::3] for line in range(3)), strict=True)
            if header not in left_out
        ]
        for name, text in lines.items()
    }


def sample(chains: list[Chain]) -> list[Chain]:
    """Every protein with a signal or a membrane segment, and a few of the rest, which hold most residues."""
    plain = shuffled(chain for chain in chains if set("SMB").isdisjoint(chain.topology))
    left_out = {chain.id for chain in plain[_PLAIN_IN_A_SAMPLE:]}
    return [chain for chain in chains if chain.id not in left_out]


def _is_wanted(name: str) -> bool:
    """The repacked folder and upstream's whole repository both hold these."""
    folder = PurePosixPath(name).parent.name
    patterns = ("cv_0?_a.fasta", "cv_00.pred", "blacklist.txt")
    return folder in ("tmbed", "cv", "predictions") and any(map(PurePosixPath(name).match, patterns))
