"""Searches with the real mmseqs. Only one test builds its k-mer tables, which cost seconds."""

import gzip
import lzma
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from segmenter import InputError, ModelError, Protein, SegmenterError
from segmenter.apps import mmseqs
from segmenter.profiles import DatabaseSearch, open_profiles, search
from segmenter.profiles.files import ProfileSource
from segmenter.runtime import Runtime
from tests.families import FAMILY_SIZE, LONER, QUERIES, database_text, needs_mmseqs

pytestmark = needs_mmseqs

PROTEINS = [
    Protein("sp|P1|FIRST", QUERIES[0], "about it"),
    Protein("loner", LONER),
    Protein("second", QUERIES[1]),
    Protein("short", "M"),
    Protein("rare", QUERIES[0][:40] + "U*" + QUERIES[0][42:]),
    Protein("Consensus", QUERIES[1]),
]
DEPTHS = [FAMILY_SIZE + 1, 1, FAMILY_SIZE + 1, 1, FAMILY_SIZE + 1, FAMILY_SIZE + 1]


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "my families.fasta"
    path.write_text(database_text())
    return path


@pytest.fixture
def open_search(tmp_path):
    def opened(database, cache=tmp_path / "a cache", threads=1, **options):
        return DatabaseSearch(database, runtime=Runtime(cache=cache, threads=threads), **options)

    return opened


@pytest.fixture
def calls(monkeypatch):
    """The modules of mmseqs that have been run."""
    seen = []
    run = mmseqs.MMseqs._run

    def recording(self, folder, *arguments, **options):
        seen.append(arguments[0])
        return run(self, folder, *arguments, **options)

    monkeypatch.setattr(mmseqs.MMseqs, "_run", recording)
    return seen


def rows(proteins):
    return [protein.alignment for protein in proteins]


@pytest.mark.slow
def test_one_search_finds_each_family_and_keeps_those_with_no_hit(database, open_search, calls, caplog):
    messages = []
    source = open_search(database, progress=messages.append)
    found = list(source.attach_many(iter(PROTEINS)))
    assert [(p.id, p.sequence, p.description) for p in found] == [
        (p.id, p.sequence, p.description) for p in PROTEINS
    ]
    assert [protein.depth for protein in found] == DEPTHS
    assert {header for header, _ in found[2].alignment[1:]} == {f"f1m{n}" for n in range(FAMILY_SIZE)}
    assert all(protein.profile.shape == (len(protein.sequence), 20) for protein in found)
    assert calls.count("result2msa") == 1
    assert "indexing" in caplog.text
    assert "proteins 1 to 6" in messages[0]


@pytest.mark.slow
def test_groups_are_bounded_and_do_not_change_results(database, open_search, monkeypatch):
    together = list(open_search(database, threads=2).attach_many(PROTEINS))
    monkeypatch.setattr(search, "_GROUP_RESIDUES", 150)
    stream = iter(PROTEINS[::-1])
    apart = open_search(database).attach_many(stream)
    assert rows([next(apart), next(apart)]) == rows(together[:-3:-1])
    assert next(stream).id == "short"
    assert rows(apart) == rows(together[2::-1])


@pytest.mark.slow
def test_the_indexed_k_mer_search_agrees_with_the_exhaustive_one(
    database, open_search, monkeypatch, tmp_path
):
    exhaustive = rows(open_search(database).attach_many(PROTEINS))
    monkeypatch.setattr(mmseqs, "_SMALL_BYTES", 0)
    monkeypatch.setattr(search, "_SECONDS_BETWEEN_MESSAGES", 0)
    messages = []
    cache = tmp_path / "large cache"
    try:
        assert (
            rows(open_search(database, cache, progress=messages.append).attach_many(PROTEINS)) == exhaustive
        )
        assert list(cache.rglob("*.idx"))
    finally:
        shutil.rmtree(cache)  # most of a gigabyte, whatever the database
    assert messages[-1].endswith("round 2 of 2, 100%")


@pytest.mark.slow
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.lower().encode()),
        lambda text: lzma.compress(f"; a note\n\n>empty\n{text}".replace("\n", " \r\n").encode("utf-16")),
        lambda text: text.replace("\n>", "*>").rstrip().encode(),
    ],
    ids=["lower case", "windows", "joined"],
)
def test_a_database_as_people_save_it(save, database, open_search):
    clean = open_search(database).attach(PROTEINS[0])
    database.write_bytes(save(database_text()))
    assert sorted(open_search(database).attach(PROTEINS[0]).alignment) == sorted(clean.alignment)


@pytest.mark.slow
def test_a_database_of_mmseqs_is_used_where_it_is(database, open_search, tmp_path):
    own = tmp_path / "own db"
    subprocess.run(["mmseqs", "createdb", database, own], check=True, capture_output=True)
    assert [protein.depth for protein in open_search(own).attach_many(PROTEINS)] == DEPTHS
    assert not (tmp_path / "a cache").exists()
    with pytest.raises(InputError, match=r"name it as .*own db$"):
        open_search(tmp_path / "own db_h.index")
    (tmp_path / "own db_h").unlink()
    with pytest.raises(InputError, match="lacks its file own db_h"):
        open_search(own)


@pytest.mark.slow
def test_the_index_is_made_once_and_follows_the_content(database, open_search, calls, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: open_search(database).attach(PROTEINS[1]), range(3)))
    open_search(shutil.copy(database, tmp_path / "moved.fa")).attach(PROTEINS[1])
    assert calls.count("createdb") - calls.count("result2msa") == 1
    database.write_text(f">only\n{QUERIES[0]}\n")
    assert open_search(database).attach(PROTEINS[0]).depth == 2


@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_changes_nothing(database, open_search, tmp_path, caplog):
    expected = open_search(database).attach(PROTEINS[0]).alignment
    (sequences,) = (tmp_path / "a cache").rglob("sequences")
    sequences.write_bytes(sequences.read_bytes().replace(b"A", b"W"))
    assert open_search(database).attach(PROTEINS[0]).alignment == expected
    assert open_search(database, cache=database).attach(PROTEINS[0]).alignment == expected
    assert "cannot use the cache" in caplog.text


@pytest.mark.slow
def test_alignments_are_saved_and_reused(database, open_search, calls, tmp_path):
    folder = tmp_path / "kept"
    first = list(open_search(database, alignments=folder).attach_many(PROTEINS))
    assert (folder / "sp_P1_FIRST.a3m").read_text().startswith(f">sp|P1|FIRST about it\n{QUERIES[0]}\n")
    calls.clear()
    for source in (open_search(database, alignments=folder), ProfileSource(folder)):
        for before, again in zip(first, source.attach_many(PROTEINS), strict=True):
            np.testing.assert_array_equal(before.profile, again.profile)
    assert set(calls) == {"version"}

    changed = Protein("loner", QUERIES[1])
    assert open_search(database, alignments=folder).attach(changed).depth == FAMILY_SIZE + 1
    assert (folder / "loner.a3m").read_text() == f">loner\n{LONER}\n"
    assert len(ProfileSource(folder).attach(changed).alignment) == FAMILY_SIZE + 1

    database.write_text(f">only\n{QUERIES[0]}\n")
    with pytest.raises(InputError, match="from another database"):
        open_search(database, alignments=folder)


@pytest.mark.slow
@pytest.mark.parametrize("lines", [0, 6])
def test_an_edited_alignment_is_kept_and_not_used(lines, database, open_search, tmp_path, caplog, calls):
    kept = tmp_path / "kept"
    whole = open_search(database, alignments=kept).attach(PROTEINS[2])
    edits = {}
    for _ in range(2):  # the second time, its stand-in is edited too
        (file,) = set(kept.glob("*.a3m")) - set(edits)
        file.write_text(edits.setdefault(file, "".join(file.read_text().splitlines(keepends=True)[:lines])))
        assert open_search(database, alignments=kept).attach(PROTEINS[2]).alignment == whole.alignment
        assert {path: path.read_text() for path in edits} == edits
    caplog.clear()
    assert open_search(database, alignments=kept).attach(PROTEINS[2]).alignment == whole.alignment
    assert calls.count("result2msa") == 3
    assert f"{kept / 'second.a3m'} is not as this search wrote it" in caplog.text


@pytest.mark.slow
def test_alignments_that_the_last_release_kept_are_used_if_they_have_hits(
    database, open_search, tmp_path, monkeypatch
):
    kept, searched = tmp_path / "kept", []
    expected = rows(open_search(database, alignments=kept).attach_many(PROTEINS[1:3]))
    for note in (kept / ".checksums").iterdir():
        note.write_text(" ".join(note.read_text().split()[:2]) + "\n")
    real = mmseqs.MMseqs.search
    monkeypatch.setattr(mmseqs.MMseqs, "search", lambda *given: searched.extend(given[1]) or real(*given))
    assert rows(open_search(database, alignments=kept).attach_many(PROTEINS[1:3])) == expected
    assert (searched, len(list(kept.glob("*.a3m")))) == ([LONER], 2)


@pytest.mark.slow
@pytest.mark.parametrize("createdb", [None, [], ["--compressed", "1"]], ids=["FASTA", "own", "compressed"])
def test_the_filter_that_masks_lower_case_is_given_capitals(createdb, database, open_search, monkeypatch):
    """MMseqs2 16 to 18 mask there, and earlier versions do not, so this looks at what it is given."""
    database.write_text(database_text().lower())
    if createdb is not None:
        command = ["mmseqs", "createdb", database, database := database.with_name("own"), *createdb]
        subprocess.run(command, check=True, capture_output=True)
    given, run = [], mmseqs.MMseqs._run

    def recording(self, folder, *arguments, **options):
        if arguments[0] == "ungappedprefilter":
            given.append(b"".join(file.read_bytes() for file in mmseqs.data_files(folder / arguments[2])))
        return run(self, folder, *arguments, **options)

    monkeypatch.setattr(mmseqs.MMseqs, "_run", recording)
    assert open_search(database).attach(PROTEINS[0]).depth == FAMILY_SIZE + 1
    assert [letters.isupper() for letters in given] == [True] * mmseqs.ROUNDS


@pytest.mark.slow
def test_saved_alignments_serve_only_the_search_that_made_them(
    database, open_search, calls, tmp_path, monkeypatch
):
    kept, copy = tmp_path / "kept", tmp_path / "copy"
    expected = open_search(database, alignments=kept).attach(PROTEINS[2]).alignment
    shutil.copytree(kept, copy, ignore=shutil.ignore_patterns(".*"))
    with pytest.raises(InputError, match=r"without the hidden file \.database, the database .* is unknown"):
        open_search(database, alignments=copy)

    shutil.copy(kept / ".database", copy)  # as version 0.1 left a folder
    assert open_search(database, alignments=copy).attach(PROTEINS[2]).alignment == expected
    monkeypatch.setattr(mmseqs.MMseqs, "version", lambda self: "a later one")
    assert open_search(database, alignments=kept).attach(PROTEINS[2]).alignment == expected
    assert calls.count("result2msa") == 3
    assert [len(list(folder.glob("*.a3m"))) for folder in (kept, copy)] == [
        1,
        2,
    ]  # the copy had no notes


@pytest.mark.slow
def test_a_query_too_long_for_mmseqs_gets_its_own_profile(database, open_search, calls, monkeypatch):
    monkeypatch.setattr(mmseqs, "LONGEST_QUERY", 50)
    messages = []
    assert open_search(database, progress=messages.append).attach(PROTEINS[0]).depth == 1
    assert "over 50 residues" in messages[0]
    assert not calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ("", "is empty"),
        ("id,sequence\na,MKV\n", "not a FASTA file"),
        (">gene\nATGGCTAGCTAGGATCGATCGTAGCTAGC\n", "holds nucleotides"),
    ],
)
def test_what_is_no_database_is_refused_at_once(content, message, open_search, tmp_path):
    if content is not None:
        (tmp_path / "db").write_text(content)
    with pytest.raises(InputError, match=f"db: .*{message}"):
        open_search(tmp_path / "db")


@pytest.mark.slow
def test_a_missing_or_failing_program_is_explained(database, open_search, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SegmenterError, match="apt install mmseqs2"):
        open_search(database)
    (tmp_path / "mmseqs").write_text("#!/bin/sh\necho 'Cannot allocate memory'\nexit 1\n")
    (tmp_path / "mmseqs").chmod(0o755)
    with pytest.raises(SegmenterError, match=r"failed \(exit status 1\): Cannot allocate memory"):
        open_search(database).attach(PROTEINS[0])


@pytest.mark.slow
def test_options_that_would_be_ignored_are_refused(database, inputs):
    assert open_profiles("fast", False) is None
    assert isinstance(open_profiles("profile", True, database=database), DatabaseSearch)
    for option in ("profile", "database"):
        with pytest.raises(ModelError, match=f"fast reads only the sequence and would ignore --{option}"):
            open_profiles("fast", False, **{option: database})
    with pytest.raises(InputError, match="not both"):
        open_profiles("profile", True, profile=inputs, database=database)
    with pytest.raises(InputError, match="use --profile"):
        open_profiles("profile", True, alignments=inputs)
