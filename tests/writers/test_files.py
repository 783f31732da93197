import bz2
import csv
import errno
import gzip
import lzma
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from segmenter import InputError
from segmenter.errors import OutputError
from segmenter.io import write_predictions
from tests.io.predictions import CHAIN, invent

FAS = f">a\n{CHAIN}\n{invent().states}\n".encode()


def failing():
    yield invent("a")
    raise InputError("broken")


def index_of(folder):
    with (folder / "file-names.txt").open(encoding="utf-8") as index:
        return {row["file"]: row["id"] for row in csv.DictReader(index, delimiter="\t")}


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_output_is_compressed_by_its_extension(tmp_path, suffix, module):
    write_predictions([invent()], tmp_path / f"out.fas{suffix}")
    assert module.decompress((tmp_path / f"out.fas{suffix}").read_bytes()) == FAS


@pytest.mark.parametrize("destination", ["a.fas", "new.fas", "new.parquet", "", "new/deeper/"])
def test_a_failed_run_changes_nothing(tmp_path, destination):
    (tmp_path / "a.fas").write_text(">a\nMK\nCC\n")
    with pytest.raises(InputError):
        write_predictions(failing(), f"{tmp_path}/{destination}")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.fas", ">a\nMK\nCC\n")]


def test_files_in_a_folder_have_safe_distinct_names_and_a_map_back(tmp_path):
    names = [
        "a",
        "A",
        "a/b",
        "a|b",
        "a_b",
        "../up",
        "/root",
        ".",
        "..",
        "NUL",
        "β",
        "é",
        "x" * 400,
        "x" * 401,
    ]
    folder = tmp_path / "out"
    write_predictions(map(invent, names), f"{folder}/")
    files = list(folder.glob("*.fas"))
    assert list(tmp_path.iterdir()) == [folder]
    assert len({file.name.lower() for file in files}) == len(names) == len(list(folder.iterdir())) - 1
    assert not any(file.name.startswith((".", "NUL")) for file in files)
    index = index_of(folder)
    for file in files:
        assert file.read_text(encoding="utf-8").splitlines()[0] == ">" + index.get(file.name, file.stem)


def test_the_map_appears_when_needed_and_keeps_earlier_runs(tmp_path):
    write_predictions([invent("a")], tmp_path, "ss2")
    assert [path.name for path in tmp_path.iterdir()] == ["a.ss2"]
    write_predictions([invent("b|1"), invent("c|1")], tmp_path, "ss2")
    write_predictions([invent("c/1")], tmp_path, "ss2")
    assert index_of(tmp_path) == {"b_1.ss2": "b|1", "c_1.ss2": "c|1", "c_1~2.ss2": "c/1"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(("name", "start"), [("fas", FAS), ("parquet", b"PAR1")])
def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path, name, start):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        write_predictions([invent()], pipe, name)
    assert received.result().startswith(start)
    assert pipe.is_fifo()


def test_a_descriptor_opened_to_append_is_appended_to(tmp_path):
    (tmp_path / "log").write_bytes(b"before\n")
    with (tmp_path / "log").open("ab") as log:
        write_predictions([invent()], f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_bytes() == b"before\n" + FAS


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["tsv", "parquet"])
def test_a_full_disk_is_named(name):
    with pytest.raises(OutputError, match="/dev/full: cannot write: No space left"):
        write_predictions([invent(length=5000)], "/dev/full", name)


def test_a_bad_path_is_found_before_any_work(tmp_path):
    predictions = iter([invent()])
    with pytest.raises(OutputError, match="cannot write"):
        write_predictions(predictions, tmp_path / "absent" / "out.fas")
    assert len(list(predictions)) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.html", b"<!doctype html"),
        ("r.svg", b"<?xml"),
        ("r.png", b"\x89png"),
        ("r.pdf", b"%pdf"),
        ("r.csv", b"id,position"),
        ("r.txt", b">a"),
    ],
)
def test_a_file_holds_what_its_name_says(tmp_path, name, start):
    write_predictions([invent(length=12)], tmp_path / name)
    assert (tmp_path / name).read_bytes().lower().startswith(start)


@pytest.mark.parametrize("name", ["r.xlsx", "r.jpg", "r.bed.gz"])
def test_fas_under_a_name_that_means_something_else_is_not_silent(tmp_path, name):
    with pytest.warns(UserWarning, match="is not a known format") as caught:
        write_predictions([invent()], tmp_path / name)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["r.tsv.bgz", "r.tsv.zst", "r.zip"])
def test_plain_text_is_not_written_under_a_compressed_name(tmp_path, name):
    with pytest.raises(OutputError, match="cannot compress"):
        write_predictions([invent()], tmp_path / name, "tsv")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
@pytest.mark.parametrize("destination", ["a.fas", "link.fas", ""])
def test_a_replaced_file_keeps_its_mode(tmp_path, destination, mode):
    old = tmp_path / "a.fas"
    old.touch()
    old.chmod(mode)
    (tmp_path / "link.fas").symlink_to(old)

    def watched():
        readable = [path for path in tmp_path.glob(".*.partial") if path.stat().st_mode & 0o077 & ~mode]
        assert not readable, "what is being written is no more open than the file that it replaces"
        yield invent()

    write_predictions(watched(), tmp_path / destination)
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (FAS, mode)


@pytest.mark.parametrize("destination", ["-", "a.tsv", "a.tsv.gz", "a.parquet", "a.html", "folder/"])
def test_another_files_failure_is_not_blamed_on_the_output(tmp_path, monkeypatch, destination):
    monkeypatch.chdir(tmp_path)
    error = OSError(errno.ENOSPC, "No space left on device", "cache/loops.nbi")

    def predictions():
        yield invent()
        raise error

    with pytest.raises(OSError, match="No space") as caught:
        write_predictions(predictions(), destination)
    assert (caught.value, list(tmp_path.iterdir())) == (error, [])


CAPPED_WRITER = """
import os, resource, types
from tests.io.predictions import invent, write_predictions

each = invent("x" * 10_000, 100_000)
cap = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE") + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in ("tsv", "csv", "segments", "gff3"):
    sizes = []
    sink = types.SimpleNamespace(write=lambda piece: sizes.append(len(piece)), flush=lambda: None)
    write_predictions([each], sink, name)
    print(sum(sizes) // 10**7)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")
def test_a_long_id_on_a_long_chain_is_written_within_100_megabytes():
    command = [sys.executable, "-c", CAPPED_WRITER]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["100", "100", "25", "50"], "")
