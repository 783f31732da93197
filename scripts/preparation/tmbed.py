"""TMbed's membrane topologies, in five folds."""

import tarfile
from pathlib import Path, PurePosixPath

from .chains import Chain

FOLDS = range(5)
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


def _is_wanted(name: str) -> bool:
    """The repacked folder and upstream's whole repository both hold these."""
    folder = PurePosixPath(name).parent.name
    patterns = ("cv_0?_a.fasta", "cv_00.pred", "blacklist.txt")
    return folder in ("tmbed", "cv", "predictions") and any(map(PurePosixPath(name).match, patterns))
