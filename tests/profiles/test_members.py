"""With --aligned, each row of a large alignment takes its profile from one weighing of the whole family."""

import io
import random

import numpy as np
import pytest

from segmenter import load_model
from segmenter.alphabet import AMINO_ACIDS
from segmenter.io import read_proteins
from segmenter.profiles import reader
from segmenter.profiles.alignments import Alignment
from segmenter.profiles.scoring import scores_of_alignment
from tests.batch.helpers import PROFILE_MODEL
from tests.families import QUERIES


def relatives(count, gaps=0.0):
    rng = random.Random(0)

    def changed(letter):
        return "-" if rng.random() < gaps else rng.choice(AMINO_ACIDS) if rng.random() < 0.3 else letter

    return [QUERIES[0], *("".join(map(changed, QUERIES[0])) for _ in range(count - 1))]


def read(rows):
    text = "".join(f">r{number} row {number}\n{row}\n" for number, row in enumerate(rows))
    return list(read_proteins(io.BytesIO(text.encode()), aligned=True, needs_profile=True))


@pytest.mark.parametrize(("gaps", "tolerance"), [(0, 1e-5), (0.1, 0.05)])
def test_one_weighing_gives_what_weighing_afresh_does(gaps, tolerance, monkeypatch):
    rows = relatives(30, gaps)
    afresh = read(rows)
    monkeypatch.setattr(reader, "MOST_ROWS_WEIGHED_AFRESH", 0)
    for found, expected in zip(read(rows), afresh, strict=True):
        for name in ("id", "description", "sequence", "columns", "depth", "line"):
            assert getattr(found, name) == getattr(expected, name)
        assert found.alignment_as_read() == expected.alignment_as_read()
        assert np.abs(found.profile - expected.profile).mean() < tolerance


@pytest.mark.parametrize(
    "rows", [["MKVW", "MRgsI-", "MKaVWl*"], ["MK..VW.", "MRgsI-.", "MKa.VWl"]], ids=["A3M", "A2M"]
)
def test_insertions_are_scored_alone_and_shift_nothing(rows, monkeypatch):
    monkeypatch.setattr(reader, "MOST_ROWS_WEIGHED_AFRESH", 0)
    query, _, last = read(rows)
    assert last.sequence == "MKAVWL"
    np.testing.assert_allclose(last.profile[[2, 5]], scores_of_alignment(["AL"]), atol=1e-5)
    assert last.profile[[0, 1, 3, 4]].argmax(axis=1).tolist() == query.profile.argmax(axis=1).tolist()


def test_predicting_a_large_alignment_never_rewrites_it_for_each_row(monkeypatch):
    monkeypatch.setattr(Alignment, "as_a3m", None)
    proteins = read(relatives(reader.MOST_ROWS_WEIGHED_AFRESH + 1, 0.1))
    assert [each.id for each in load_model(PROFILE_MODEL).predict_many(proteins)] == [p.id for p in proteins]
