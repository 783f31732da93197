"""The user's own templates. Each file is read once, and what it gave is kept until the file changes."""

import io
import logging
import os
import shutil
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from segmenter._util.caches import digest_of, recall, remember, stamp_of
from segmenter._util.version import __version__
from segmenter.errors import InputError, InputWarning
from segmenter.inputs.labelled import read_template_file
from segmenter.io.labelled.documents import template_files
from segmenter.io.text import unreadable
from segmenter.runtime import Runtime, count_threads
from segmenter.templates.index import Index, cached_index
from segmenter.templates.library import Library, packed, templates_of

MOST_RESIDUES = 500_000_000  # their index takes nine bytes for each

_MANY_FILES = 20

_log = logging.getLogger(__name__)


def own_index(paths: Sequence[str], runtime: Runtime) -> Index:
    """Warns of each file that cannot be used, and raises InputError if none can."""
    root = Path(runtime.cache, "templates")
    for path in paths:
        try:
            Path(path).stat()
        except OSError as error:
            raise unreadable(error, path) from None
    files = dict.fromkeys(file for path in paths for file in template_files(Path(path)))
    records = {file: root / "files" / _record_name(file) for file in files}
    read = _read_files({file: kept for file, kept in records.items() if not os.path.isfile(kept)}, runtime)  # noqa: PTH113 - never raises
    for file, result in read.items():
        if isinstance(result, InputError):
            del records[file]
            if not records:
                raise InputError(f"no template can be used: {result}")
            warnings.warn(f"skipped the template {result}", InputWarning, stacklevel=2)

    def joined() -> Library:
        for earlier in folder.glob("*"):  # the indexes of these paths before their files changed
            if not earlier.name.startswith(key[:16]):
                shutil.rmtree(earlier, ignore_errors=True)
        parts = [
            fresh if isinstance(fresh := read.get(file), Library) else _kept(kept) or _read(file, kept)
            for file, kept in records.items()
        ]
        if (size := sum(int(part.starts[-1] - part.starts[0]) for part in parts)) > MOST_RESIDUES:
            raise InputError(f"the templates have {size:,} residues, and the limit is {MOST_RESIDUES:,}")
        return packed([template for part in parts for template in part.templates()])

    folder = root / f"own-{digest_of(*paths)[:16]}"
    key = digest_of(*(kept.name for kept in records.values()))
    return cached_index(folder, key, joined)


def _record_name(file: Path) -> str:
    with suppress(OSError):  # reading it will say what is wrong
        return digest_of(__version__, stamp_of(file))[:32]
    return "unreadable"


def _read_files(records: dict[Path, Path], runtime: Runtime) -> dict[Path, Library | InputError]:
    from rich.console import Console
    from rich.progress import track

    def attempt(file: Path) -> Library | InputError:
        try:
            return _read(file, records[file])
        except InputError as error:
            return InputError(error.reason, error.source or file, error.line)

    if is_long := len(records) >= _MANY_FILES:
        _log.warning("reading %s files of templates, for this and later runs", f"{len(records):,}")
    shows_bar = is_long and sys.stderr is not None and sys.stderr.isatty()
    pool = ThreadPoolExecutor(count_threads(runtime.threads))  # most of the time goes to mkdssp
    try:
        with warnings.catch_warnings(action="ignore"):  # the threads' own filters would restore one another
            results = pool.map(attempt, records)
            shown = track(
                results, "Templates", len(records), console=Console(stderr=True), disable=not shows_bar
            )
            return dict(zip(records, list(shown), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _read(file: Path, record: Path) -> Library:
    templates = [template for chain in read_template_file(file) for template in templates_of(chain)]
    if not templates:
        raise InputError("no residue has a state that can be trusted", file)
    library = packed(templates)
    np.savez(content := io.BytesIO(), *library)
    remember(record, content.getvalue())
    return library


def _kept(record: Path) -> Library | None:
    return Library(*np.load(io.BytesIO(content)).values()) if (content := recall(record)) else None
