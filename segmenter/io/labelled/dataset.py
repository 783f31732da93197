"""Recognising each file of a labelled set, and putting the set together."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from segmenter.errors import InputError
from segmenter.io.labelled import fasta, tables
from segmenter.io.labelled.documents import Document, documents_of_zip, files_of_folder, is_zip, read_document
from segmenter.io.profiles.reader import read_profile, split_suffix
from segmenter.io.profiles.source import PROFILE_SUFFIXES, with_profile
from segmenter.records import LabelledProtein


def read_labelled(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[LabelledProtein]:
    """Read tables, FASTA files with states, or folders and zips of them."""
    named = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    documents = [document for path in named if not _is_profile(path) for document in _documents(path)]
    chains: dict[Document, list[LabelledProtein]] = {}
    to_pair = []
    for document in documents:
        if not document.first_text():
            raise InputError("the file is empty", document.source)
        if fasta.is_fasta(document):
            to_pair.append(document)
        elif header := tables.find_header(document):
            chains[document] = tables.read_table(document, header)
        elif fasta.is_bare_states(document):
            to_pair.append(document)
        else:
            raise tables.missing_header_error(document)
    chains |= fasta.read_fasta_set(to_pair, set())
    return _with_profiles([chain for document in documents for chain in chains.get(document, ())], named)


def _with_profiles(chains: list[LabelledProtein], named: list[Path]) -> list[LabelledProtein]:
    """Attach `N.profile`, `N.a3m` or the like to the only chain of `N.fasta`."""
    files = [file for path in named for file in (path.iterdir() if path.is_dir() else [path])]
    profiles: dict[PurePath, Path] = {}
    for file in sorted(
        filter(_is_profile, files), key=lambda file: PROFILE_SUFFIXES.index(split_suffix(file)[1])
    ):
        profiles.setdefault(split_suffix(file)[0], file)
    counts = Counter(chain.protein.source for chain in chains)
    profile_of = {source: profiles.get(split_suffix(source)[0]) for source in counts if counts[source] == 1}
    return [
        replace(chain, protein=with_profile(chain.protein, read_profile(file)))
        if (file := profile_of.get(chain.protein.source))
        else chain
        for chain in chains
    ]


def _is_profile(path: Path) -> bool:
    return split_suffix(path)[1] in PROFILE_SUFFIXES


def _documents(path: Path) -> list[Document]:
    if path.is_dir():
        return [read_document(file) for file in files_of_folder(path)]
    return documents_of_zip(path) if is_zip(path) else [read_document(path)]
