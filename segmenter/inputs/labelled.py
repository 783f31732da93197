"""Recognising each file of a labelled set, and putting the set together."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from segmenter.errors import InputError, InputWarning
from segmenter.io.entries import errors_at, warn
from segmenter.io.labelled import fasta, rcsb, tables
from segmenter.io.labelled.chains import NAME_THEM, Request, request_for
from segmenter.io.labelled.documents import Document, documents_of, files_of_folder
from segmenter.io.markup import markup_format
from segmenter.io.text import PROFILE_SUFFIXES, split_suffix
from segmenter.profiles import read_profile
from segmenter.profiles.files import with_profile
from segmenter.records import LabelledProtein
from segmenter.targets import Annotation
from segmenter.targets.secondary import STATES

_MEANINGS = {
    "states": "secondary structure (DSSP's states)",
    "disorder": "disorder (1 disordered, 0 ordered)",
    "topology": "membrane topology",
}
_SHORT_STATES = {"S": "bends", "T": "turns", "B": "bridges", "I": "pi helices"}
_TOO_LONG_A_RUN = 15
_RESIDUES_TO_JUDGE = 200
_MEMBRANE_LENGTHS = range(15, 41)
_MEMBRANE_SHARE = 0.6  # of hydrophobic residues; a soluble protein's helices have under half
_TEMPLATE_PLDDT = 70

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Data = str | os.PathLike[str] | LabelledProtein | Iterable[str | os.PathLike[str] | LabelledProtein]


class _FileChains(NamedTuple):
    source: str
    chains: list[LabelledProtein]
    is_guessed: bool = False  # neither the format nor the caller said what the labels are


def _check_states(files: list[_FileChains]) -> None:
    """Refuses labels, such as S for a signal peptide, that only happen to be spelt with DSSP's letters."""
    alone = [file for file in files if len(file.chains) == 1]  # one protein says too little
    for group in [alone, *([file] for file in files if len(file.chains) > 1)]:
        chains = [chain for file in group for chain in file.chains if chain.mask.any()]
        states = " ".join(chain.states for chain in chains)
        faults = [
            f"as DSSP's states, their long runs of {letter} would be {name}, which are short"
            for letter, name in _SHORT_STATES.items()
            if 2 * len("".join(re.findall(letter * _TOO_LONG_A_RUN + "+", states))) > states.count(letter)
        ]
        if len(chains) > 1 and len(states) > _RESIDUES_TO_JUDGE and not re.search("[HE]", states):
            faults.append("they have no helix (H) or strand (E)")
        if states.count("B") > max(10, len(states) / 5):
            faults.append("B is too common for a bridge, and may mean buried")
        if _are_membrane_helices(states, " ".join(chain.protein.sequence for chain in chains)):
            faults.append("their only segments are long and hydrophobic, as membrane helices are")
        if faults:
            raise InputError(
                f"the labels do not look like secondary structure: {faults[0]}; {NAME_THEM} "
                "(--labels topology for membrane topology, or --labels states if they are DSSP's after all)",
                group[0].source,
            )


def _are_membrane_helices(states: str, sequences: str) -> bool:
    helices = [sequences[slice(*found.span())] for found in re.finditer("H+", states)]
    if "E" in states or 2 * sum(len(each) in _MEMBRANE_LENGTHS for each in helices) <= len(helices):
        return False
    residues = "".join(helices)
    return sum(map(residues.count, "AILMFVWC")) > _MEMBRANE_SHARE * len(residues)


def _describe(files: list[_FileChains]) -> list[str]:
    """A line for each set of files that gave the same annotations."""
    sources = defaultdict(list)
    for file in files:
        if names := dict.fromkeys(name for chain in file.chains for name in chain.annotations):
            advice = f"; if they are something else, {NAME_THEM}" if file.is_guessed else ""
            sources[", ".join(_MEANINGS.get(name, name) for name in names) + advice].append(file.source)
    return [
        f"read the labels of {first}{f' and {len(others):,} more' if others else ''} as {meaning}"
        for meaning, (first, *others) in sources.items()
    ]


def read_labelled(
    paths: Paths, *, min_plddt: float | None = None, labels: str | None = None
) -> list[LabelledProtein]:
    """Read chains and what was observed of them, in order.

    Each chain has the annotations that its file holds: states (letters of HGIEBTSC, as fine as the file has
    them), rsa, disorder, phi, psi and topology.

    Parameters
    ----------
    paths : path, or iterable of paths
        Files, folders and zip archives of tables, labelled FASTA, DSSP's output and, with mkdssp installed,
        PDB and mmCIF structures.
    min_plddt : float, optional
        In predicted structures, the residues whose pLDDT (0 to 100) is lower have no labels.
    labels : str, optional
        The annotation that a table's column of this name holds, or the line under each sequence. Unless it
        is a built-in one, its labels are any printable ASCII characters but the blank, with ? for unknown.

    Raises
    ------
    InputError
        If anything is malformed or past a limit, or a structure's B column cannot be pLDDT.
    """
    if not (chains := as_chains(paths, min_plddt, labels=labels)):
        raise InputError("no files given")
    return chains


def as_chains(
    data: Data,
    min_plddt: float | None = None,
    *,
    labels: str | Annotation | None = None,
    others: Iterable[Annotation] | None = None,
    expects_disorder: bool = False,
    progress: Callable[[str], None] | None = None,
) -> list[LabelledProtein]:
    """`labels` is as in `read_labelled`. Given as an Annotation, it has that alphabet and may be absent.

    `others` are the annotations to take from tables as well. `progress` is told what each file was read as.
    With `expects_disorder`, 0 and 1 under a sequence are disorder although nothing names them.
    """
    request = request_for(labels, others)._replace(expects_disorder=expects_disorder, min_plddt=min_plddt)
    # A DataFrame or a mapping would give its keys, to be mistaken for paths.
    is_one = not isinstance(data, Iterable) or isinstance(data, str | bytes) or hasattr(data, "keys")
    items: Any = [data] if is_one else data
    chains: list[LabelledProtein] = []
    for is_path, run in groupby(items, lambda item: isinstance(item, str | os.PathLike)):
        if is_path:
            chains += _read_files(map(Path, run), request, progress)
            continue
        for item in run:
            if not isinstance(item, LabelledProtein):
                raise InputError(f"data must be paths or LabelledProtein objects, not {type(item).__name__}")
            if min_plddt is not None:
                raise InputError("min_plddt applies as structures are read: give it to read_labelled instead")
            chains.append(item)
    if isinstance(labels, str) and chains and not any(labels in chain.annotations for chain in chains):
        found = ", ".join(dict.fromkeys(name for chain in chains for name in chain.annotations)) or "none"
        reason = f"has no labels named {labels!r} (it has {found}); a table needs a column of that name"
        raise InputError(reason, chains[0].protein.source)
    return chains


def read_template_file(path: str | os.PathLike[str]) -> list[LabelledProtein]:
    """The chains of one structure, labelled file or zip archive, as templates. Nothing is warned of.

    If a structure is a prediction, its residues with a pLDDT under 70 have no labels.
    """
    request = request_for(None)._replace(min_plddt=_TEMPLATE_PLDDT, if_predicted=True)
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        documents = documents_of(Path(path), prefer_structures=True)
        parts = _read_documents(documents, request)
    chains = [chain for part in parts for chain in part.chains]
    if not any(each.is_structure for each in documents) and not any(chain.mask.any() for chain in chains):
        raise InputError("has no secondary structure, which a template needs", path)
    return chains


def _read_files(
    paths: Iterable[Path], request: Request, progress: Callable[[str], None] | None
) -> list[LabelledProtein]:
    if (least := request.min_plddt) and not 1 < least <= 100:
        raise InputError(f"the minimum pLDDT is on the scale of 0 to 100, such as 70, not {least:g}")
    # The path functions of `os` never raise, so that reading can report what is wrong.
    files = [file for path in paths for file in (files_of_folder(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    profiles = [file for file in files if split_suffix(file)[1] in PROFILE_SUFFIXES]
    if not (data_files := [file for file in files if split_suffix(file)[1] not in PROFILE_SUFFIXES]):
        raise InputError("a profile holds no states; give the labelled data", profiles[0])
    parts = _read_documents((document for file in data_files for document in documents_of(file)), request)
    if progress:
        for line in _describe(parts):
            progress(line)
    return _with_profiles([chain for part in parts for chain in part.chains], profiles)


def _read_documents(documents: Iterable[Document], request: Request) -> list[_FileChains]:
    parts, without_plddt = [], []
    waiting: dict[Document, _FileChains] = {}  # these get their chains once all the files are known
    assigned: set[PurePath] = set()
    for document in documents:
        with errors_at(document.source):
            part = _read_alone(document, request)
        if part:
            assigned.add(document.base)
        else:
            part = waiting[document] = _FileChains(document.source, [], request.named is None)
        parts.append(part)
        if not document.is_structure:
            without_plddt.append(document.source)
    if request.min_plddt is not None and without_plddt:
        others = f" or {len(without_plddt) - 1} other files" if without_plddt[1:] else ""
        warn(f"only structures have pLDDT, so no residue was masked in {without_plddt[0]}{others}")
    for document, chains in fasta.read_fasta_set(list(waiting), assigned, request).items():
        waiting[document].chains.extend(chains)
    _check_states([part for part in parts if part.is_guessed])
    return parts


def _read_alone(document: Document, request: Request) -> _FileChains | None:
    """The chains of a file that needs no other, or None for one that may."""
    source, named = document.source, request.named
    if document.is_structure:
        from segmenter.io.labelled.structures import read_labelled_structure  # gemmi is slow to load

        return _FileChains(source, read_labelled_structure(document, request))
    if rcsb.is_rcsb_list(document):
        return _FileChains(source, document.limited(rcsb.read_rcsb_list(document)))
    if fasta.is_fasta(document):
        if named is None or named == STATES:
            return None
        return _FileChains(source, fasta.read_three_line(document, named))
    from segmenter.io.labelled import dssp  # it loads gemmi too

    if dssp.is_classic_dssp(document):
        return _FileChains(source, dssp.read_classic_dssp(document))
    if document.blocks and (markup := markup_format(document.blocks[0][1])):
        raise InputError(f"this is {markup}, which is not read; save the data as a CSV or TSV table")
    if header := tables.find_header(document, request):
        return _FileChains(source, tables.read_table(document, header, request), named is None)
    if named in (None, STATES) and fasta.is_bare_states(document):
        return None
    if not document.first_text():
        raise InputError("the file is empty")
    raise tables.missing_header_error(document, request)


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
