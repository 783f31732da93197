"""No record vanishes: each is a protein, a skip, or a counted row of an alignment."""

import random
from collections import Counter

import pytest

from segmenter import InputError
from segmenter.io.entries import AlignmentNote
from tests.io.reading import THIOREDOXIN, UBIQUITIN, read, wrapped

# What people do to a sequence. None of it makes a file an alignment to a model that can predict every row.
EDITS = [
    lambda row, at: row,
    lambda row, at: row[:at] + "P" + row[at + 1 :],
    lambda row, at: row[:at] + "a" + row[at + 1 :],
    lambda row, at: "mgsshhhhhh" + row,
    lambda row, at: row + "dykddddk",
    lambda row, at: THIOREDOXIN[: len(row)],
    lambda row, at: row[:at],
    lambda row, at: f"Biotin-{row}",
    lambda row, at: "",
]
GAP, INSERTION = (
    lambda row, at: row[:at] + "---" + row[at + 3 :],
    lambda row, at: row[:at] + "gsg" + row[at:],
)
LAYOUTS = [
    lambda rows: "".join(f">r{n}\n{row}\n" for n, row in enumerate(rows)),
    lambda rows: "#2024 11\n" + "".join(f">r{n} a mutant\n{wrapped(row)}" for n, row in enumerate(rows)),
    lambda rows: "id,sequence\n" + "".join(f"r{n},{row}\n" for n, row in enumerate(rows)),
    lambda rows: "key,sequence\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows)),
]


def other_rows(result):
    return sum(note.other_rows for note in result.notes if isinstance(note, AlignmentNote))


def test_every_record_is_predicted_skipped_or_counted_as_a_row(tmp_path):
    choose, outcomes = random.Random(0), Counter()
    for _ in range(500):
        edits = choose.sample([*EDITS, GAP, GAP, GAP, INSERTION, INSERTION], choose.randint(1, 3))
        used = choose.choices(edits, k=choose.randint(1, 8))
        rows = [UBIQUITIN, *(edit(UBIQUITIN, choose.randrange(5, 70)) for edit in used)]
        path = tmp_path / choose.choice(["in.fa", "in.txt", "in.a3m", "in.afa"])
        path.write_text(choose.choice(LAYOUTS)(rows))
        needs_profile = choose.random() < 0.3
        try:
            result = read(path, needs_profile=needs_profile)
        except InputError:
            outcomes["refused"] += 1
            continue
        assert len(result.proteins) + len(result.skips) + other_rows(result) == len(rows), path.read_text()
        if other_rows(result):
            assert GAP in used or path.suffix in (".a3m", ".afa"), path.read_text()
        outcomes["alignment" if other_rows(result) else "skips" if result.skips else "proteins"] += 1
    assert len(outcomes) == 4
    assert min(outcomes.values()) > 20


@pytest.mark.parametrize("others", [[INSERTION], [GAP], [GAP, EDITS[3]]], ids=["linker", "deletion", "tag"])
def test_mutants_stay_separate_proteins(others):
    rows = [
        UBIQUITIN,
        *(edit(UBIQUITIN, 9) for edit in others),
        *(EDITS[1](UBIQUITIN, at) for at in range(75)),
    ]
    result = read(LAYOUTS[0](rows), strict=True)
    assert result.sequences == [row.upper().replace("-", "") for row in rows]


@pytest.mark.parametrize("peptides", [["SIINFEKLV", "GILGFVFTL", "NLVPMVATV"], ["MKVLW-", "GSTYF-"]])
def test_piped_peptides_are_not_a_family(peptides, monkeypatch, tmp_path):
    (tmp_path / "pipe").write_text(LAYOUTS[0](peptides))
    with (tmp_path / "pipe").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        with pytest.raises(InputError, match=r"holds only sequences; .* if its rows are one alignment"):
            read(["-"], needs_profile=True)
