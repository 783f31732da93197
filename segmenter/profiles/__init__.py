"""Profiles: reading them and alignments, searching a database for homologues, and scoring an alignment.

A profile has shape (L, 20). It says, for each residue, how much more often each amino acid is seen at that
place in the family than by chance.
"""

import os
from collections.abc import Callable

from segmenter.errors import InputError, ModelError
from segmenter.profiles.files import ProfileSource
from segmenter.profiles.reader import read_profile
from segmenter.profiles.search import DatabaseSearch
from segmenter.runtime import Runtime

__all__ = ["AnyProfileSource", "DatabaseSearch", "check_use_of_profiles", "open_profiles", "read_profile"]

# Each has `attach` and `attach_many`.
AnyProfileSource = ProfileSource | DatabaseSearch


def open_profiles(
    model_name: str,
    needs_profile: bool,
    *,
    profile: str | os.PathLike[str] | AnyProfileSource | None = None,
    database: str | os.PathLike[str] | None = None,
    alignments: str | os.PathLike[str] | None = None,
    runtime: Runtime | None = None,
    progress: Callable[[str], None] | None = None,
) -> AnyProfileSource | None:
    """The source that the options name, or None. Raises ModelError if the model would ignore it.

    Parameters
    ----------
    model_name : str
    needs_profile : bool
        Whether the model reads profiles.
    profile : path, optional
        As for `ProfileSource`, or a source that is open already.
    database, alignments, runtime, progress : optional
        As for `DatabaseSearch`.
    """
    check_use_of_profiles(model_name, needs_profile, profile is not None, database is not None)
    if alignments is not None and database is None:
        raise InputError("--alignments keeps what --database finds; to read a folder of them, use --profile")
    if database is not None:
        return DatabaseSearch(database, alignments=alignments, runtime=runtime, progress=progress)
    return ProfileSource(profile) if isinstance(profile, str | os.PathLike) else profile


def check_use_of_profiles(
    model_name: str, needs_profile: bool, has_profile: bool, has_database: bool
) -> None:
    if has_profile and has_database:
        raise InputError("give --profile or --database, not both")
    if (has_profile or has_database) and not needs_profile:
        flag = "--profile" if has_profile else "--database"
        raise ModelError(
            f"the model {model_name} reads only the sequence and would ignore {flag}; "
            f"add -m profile, or leave {flag} out"
        )
