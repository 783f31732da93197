"""Disks that are full, read-only or without flock. Each is named as the cause, with its variable."""

import errno
import os
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest

from segmenter import Protein, Runtime, SegmenterError, train
from segmenter._util import caches
from segmenter.apps import mkdssp
from segmenter.profiles import DatabaseSearch
from tests.families import FAMILY_SIZE, QUERIES, database_text, needs_mmseqs
from tests.synthetic import labelled_chains, small_recipe

fcntl = pytest.importorskip("fcntl", reason="needs Linux or macOS")
resource = pytest.importorskip("resource", reason="needs Linux or macOS")

QUERY = Protein("a", QUERIES[0])


@contextmanager
def files_limited_to(size):
    """As near as a test without root comes to a full disk. It holds for other programs too."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # Python would keep a cut .pyc file, and every later import of that module would fail.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def search(tmp_path):
    (tmp_path / "db.fasta").write_text(database_text())
    return lambda: DatabaseSearch(tmp_path / "db.fasta", runtime=Runtime(cache=tmp_path / "cache", threads=1))


@needs_mmseqs
@pytest.mark.slow
@pytest.mark.parametrize("work", ["searching", "indexing", "assigning", "training"])
def test_a_full_temporary_folder_is_named(work, search, tmp_path, monkeypatch):
    (tmp_path / "small").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "small"))
    monkeypatch.setattr(mkdssp, "is_installed", lambda: True)
    if work == "searching":
        search().attach(QUERY)
    chains = labelled_chains(20)
    call = {
        "assigning": lambda: mkdssp.assign([mkdssp.Residue([(0, 0, 0)] * 4, False)] * 50),
        "training": lambda: train(chains, small_recipe()),
    }.get(work, lambda: search().attach(QUERY))
    with pytest.raises(SegmenterError) as caught, files_limited_to(400):
        call()
    assert str(caught.value) == (
        f"cannot write temporary files in {tmp_path / 'small'} (File too large); "
        "set TMPDIR to a folder with free space"
    )
    assert not list((tmp_path / "small").iterdir())


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def flock_error(request, monkeypatch):
    attempts = iter(range(20))

    def flock(*_arguments):
        assert next(attempts, None) is not None, "it would try for ever"
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    return request.param


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_lock_without_flock_is_a_file_or_an_os_error(flock_error, tmp_path):
    outcome = nullcontext() if flock_error == errno.ENOSYS else pytest.raises(OSError)
    with outcome, caches.wait_for_lock(tmp_path / "lock"):
        assert (tmp_path / "lock").exists()


@pytest.mark.slow
@needs_mmseqs
@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_cache_without_flock_neither_fails_nor_hangs(flock_error, search, caplog):
    assert search().attach(QUERY).depth == FAMILY_SIZE + 1
    assert ("SEGMENTER_CACHE" in caplog.text) == (flock_error != errno.ENOSYS)


def test_a_long_wait_for_a_lock_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(caches, "_SILENT_SECONDS", 0.01)
    said = []
    with (tmp_path / "lock").open("w") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        monkeypatch.setattr(
            caches._log, "warning", lambda text, path: (said.append(text % path), holder.close())
        )
        with caches.wait_for_lock(tmp_path / "lock"):
            assert holder.closed
    assert said == [
        f"waiting for another run that holds {tmp_path / 'lock'}; if none is running, delete that file"
    ]
