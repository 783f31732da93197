"""How MMseqs2 is run: within the job's memory, and never for longer than we live."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from segmenter import InputError, Protein, Runtime
from segmenter._util import memory
from segmenter.apps import mmseqs
from segmenter.profiles import DatabaseSearch
from tests.batch.helpers import wait_until
from tests.families import FAMILY_SIZE, QUERIES, database_text, needs_mmseqs

MEGABYTE = 1 << 20


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Makes this process a member of invented control groups."""

    def join(membership, files):
        for name, text in {"self": membership, **files}.items():
            (tmp_path / "cgroup" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "cgroup" / name).write_text(f"{text}\n")
        monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup" / "self")
        monkeypatch.setattr(memory, "_GROUPS", tmp_path / "cgroup")

    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)
    return join


@pytest.fixture
def database(tmp_path):
    (tmp_path / "db.fasta").write_text(database_text())
    subprocess.run(["mmseqs", "createdb", "db.fasta", "db"], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "db"


@pytest.mark.parametrize(
    ("membership", "files", "variables"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 7 * MEGABYTE}, {}),
        ("0::/", {"memory.max": 7 * MEGABYTE}, {}),
        ("5:cpu:/other\n4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": 7 * MEGABYTE}, {}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 7 * MEGABYTE}, {}),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "7"}),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "0", "SLURM_MEM_PER_CPU": "1", "SLURM_CPUS_ON_NODE": "7"}),
    ],
    ids=["a parent", "a container", "version 1", "a container of version 1", "--mem", "--mem-per-cpu"],
)
def test_the_limit_of_a_job_is_found(membership, files, variables, cgroups, monkeypatch):
    cgroups(membership, files)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert memory.memory_limit() == 7 * MEGABYTE


@needs_mmseqs
@pytest.mark.slow
def test_the_real_search_plans_for_the_whole_job_and_works_in_the_least(database, monkeypatch):
    printed = []
    monkeypatch.setattr(mmseqs, "_SMALL_BYTES", 0)
    monkeypatch.setattr(mmseqs, "_Watcher", lambda on_progress: printed.append)
    monkeypatch.setattr(mmseqs, "memory_limit", lambda: mmseqs.LEAST_MEMORY + 9 * MEGABYTE)
    search = DatabaseSearch(database, runtime=Runtime(threads=1))
    assert search.memory == mmseqs.LEAST_MEMORY + 8 * database.stat().st_size
    assert search.attach(Protein("a", QUERIES[0])).depth == FAMILY_SIZE + 1
    steps = [line for line in b"".join(printed).splitlines() if line.startswith(b"prefilter ")]
    assert [b"--split-memory-limit 1439M" in line for line in steps] == [True] * mmseqs.ROUNDS


@pytest.mark.slow
@needs_mmseqs
def test_a_database_for_gpus_is_refused_unless_mmseqs_can_read_it(database, tmp_path, monkeypatch):
    Path(f"{database}.dbtype").write_bytes(b"\0\0\x08\0")
    program = tmp_path / "bin" / "mmseqs"
    if not mmseqs.MMseqs().reads_padded_databases():
        with pytest.raises(InputError, match=r"db: this database is padded for GPUs, and MMseqs2 1\d"):
            DatabaseSearch(database)
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\n[ "$1" = makepaddedseqdb ] || exec {shutil.which("mmseqs")} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    assert DatabaseSearch(database).fingerprint


INDEXING = """
import signal, sys
from pathlib import Path
from segmenter.apps import mmseqs

signal.signal(signal.SIGINT, signal.default_int_handler)
mmseqs._SMALL_BYTES = 0
mmseqs.MMseqs().create_database(Path(sys.argv[1]), "sequences")
"""


@needs_mmseqs
@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_step_of_indexing_outlives_us(number, tmp_path):
    psutil = pytest.importorskip("psutil", reason="needs the extra cluster")
    (tmp_path / "db.fasta").write_text(database_text())
    with subprocess.Popen(
        [sys.executable, "-c", INDEXING, tmp_path / "db.fasta"], stderr=subprocess.DEVNULL
    ) as run:

        def indexing_step():
            assert run.poll() is None
            with suppress(psutil.Error):
                children = psutil.Process(run.pid).children(recursive=True)
                return next((child for child in children if "indexdb" in child.cmdline()), None)

        def has_ended():
            with suppress(psutil.NoSuchProcess):
                return step.status() == psutil.STATUS_ZOMBIE
            return True

        step = wait_until(indexing_step)
        step.suspend()  # so that it cannot end by finishing
        run.send_signal(number)
        wait_until(has_ended)
