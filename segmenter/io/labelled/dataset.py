"""Recognising each file of a labelled set, and putting the set together."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from segmenter.errors import InputError, InputWarning
from segmenter.io.labelled import dssp, fasta, tables
from segmenter.io.labelled.documents import Document, documents_of, files_of_folder
from segmenter.io.profiles.matching import with_profile
from segmenter.io.profiles.reader import read_profile, split_suffix
from segmenter.io.profiles.source import PROFILE_SUFFIXES
from segmenter.records import LabelledProtein


def read_labelled(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, min_plddt: float | None = None
) -> list[LabelledProtein]:
    """Read chains and what was observed of them, in order.

    States are letters of HGIEBTSC, as fine as the file has them. RSA and disorder come where it has those.

    Parameters
    ----------
    paths : path, or iterable of paths
        Files, folders and zip archives of tables, labelled FASTA, DSSP's output and, with mkdssp installed,
        PDB and mmCIF structures.
    min_plddt : float, optional
        In predicted structures, the residues whose pLDDT (0 to 100) is lower have no labels.

    Raises
    ------
    InputError
        If anything is malformed or past a limit, or a structure's B column cannot be pLDDT.
    """
    if min_plddt is not None and not (min_plddt == 0 or 1 < min_plddt <= 100):
        raise InputError(f"the minimum pLDDT is on the scale of 0 to 100, such as 70, not {min_plddt:g}")
    named = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    # The path functions of `os` never raise, so that reading can report what is wrong.
    files = [file for path in named for file in (files_of_folder(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    profiles = [file for file in files if split_suffix(file)[1] in PROFILE_SUFFIXES]
    data_files = [file for file in files if split_suffix(file)[1] not in PROFILE_SUFFIXES]
    if not data_files:
        source = profiles[0] if profiles else ""
        raise InputError(
            "a profile holds no states; give the labelled data" if profiles else "no files given", source
        )

    in_order: list[list[LabelledProtein] | Document] = []
    assigned: set[PurePath] = set()
    without_plddt = []
    for file in data_files:
        for document in documents_of(file):
            chains = _read_alone(document, min_plddt)
            if not document.is_structure:
                without_plddt.append(document.source)
            in_order.append(document if chains is None else chains)
            if chains is not None:
                assigned.add(document.base)
    if min_plddt is not None and without_plddt:
        others = f" or {len(without_plddt) - 1} other files" if without_plddt[1:] else ""
        remark = f"only structures have pLDDT, so no residue was masked in {without_plddt[0]}{others}"
        warnings.warn(remark, InputWarning, stacklevel=2)
    paired = fasta.read_fasta_set([part for part in in_order if isinstance(part, Document)], assigned)
    parts = (paired.get(part, []) if isinstance(part, Document) else part for part in in_order)
    return _with_profiles([chain for part in parts for chain in part], profiles)


def _read_alone(document: Document, min_plddt: float | None) -> list[LabelledProtein] | None:
    """The chains of a file that needs no other, or None for one that may."""
    if document.is_structure:
        from segmenter.io.labelled.structures import read_labelled_structure  # gemmi is slow to load

        return read_labelled_structure(document, min_plddt)
    if fasta.is_fasta(document):
        return None
    if dssp.is_classic_dssp(document):
        return dssp.read_classic_dssp(document)
    if header := tables.find_header(document):
        return tables.read_table(document, header)
    if fasta.is_bare_states(document):
        return None
    if not document.first_text():
        raise InputError("the file is empty", document.source)
    raise tables.missing_header_error(document)


def _with_profiles(chains: list[LabelledProtein], files: list[Path]) -> list[LabelledProtein]:
    """Attach `N.profile`, `N.a3m` or the like to the only chain of `N.fasta`."""
    profiles: dict[PurePath, Path] = {}
    for file in sorted(files, key=lambda file: PROFILE_SUFFIXES.index(split_suffix(file)[1])):
        profiles.setdefault(split_suffix(file)[0], file)
    counts = Counter(chain.protein.source for chain in chains)
    profile_of = {source: profiles.get(split_suffix(source)[0]) for source in counts if counts[source] == 1}
    return [
        replace(chain, protein=with_profile(chain.protein, read_profile(profile)))
        if (profile := profile_of.get(chain.protein.source))
        else chain
        for chain in chains
    ]
