import itertools
import multiprocessing
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from segmenter import InputError, InputWarning, ModelError, load_model
from tests.synthetic import random_sequence

SEQUENCES = [random_sequence(length, length) for length in (1, 2, 5, 33, 700, 9000, 64, 8000, 300)]


@pytest.fixture(scope="module")
def model():
    return load_model()


def test_strings_and_biopython_objects_agree(model):
    sequence = SEQUENCES[3]
    results = [
        model.predict(item) for item in (sequence.lower(), Seq(sequence), SeqRecord(Seq(sequence), "a"))
    ]
    assert {result.states for result in results} == {model.predict(sequence).states}
    assert results[2].id == "a"


def test_results_are_whole_and_legal(model):
    for sequence, result in zip(SEQUENCES, model.predict_many(SEQUENCES), strict=True):
        assert result.sequence == sequence
        assert result.probabilities.shape == (len(sequence), 3)
        assert result.probabilities.min() > 0
        np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)
        assert len(result.states) == len(sequence)
        assert not re.search("(?<!H)H{1,2}(?!H)", result.states)


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_a_result_depends_on_neither_neighbours_nor_threads(model, jobs):
    for sequence, result in zip(SEQUENCES, model.predict_many(SEQUENCES, jobs=jobs), strict=True):
        assert np.array_equal(result.probabilities, model.predict(sequence).probabilities)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_endless_input_is_read_lazily(model, jobs):
    read = itertools.count()
    results = model.predict_many((SEQUENCES[4] for _ in read), jobs=jobs)
    assert next(results).sequence == SEQUENCES[4]
    results.close()
    assert next(read) < 100


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_before_a_bad_record_are_delivered(model, jobs):
    results = model.predict_many([*SEQUENCES, "", "MKT"], jobs=jobs)
    assert [next(results).sequence for _ in SEQUENCES] == SEQUENCES
    with pytest.raises(InputError):
        next(results)


def test_threads_can_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        found = [result.states for result in pool.map(model.predict, SEQUENCES * 2)]
    assert found == [model.predict(sequence).states for sequence in SEQUENCES * 2]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
def test_a_used_model_works_in_child_processes(model, method):
    expected = [result.states for result in model.predict_many(SEQUENCES, jobs=2)]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert [result.states for result in pool.map_async(model.predict, SEQUENCES).get(300)] == expected


def test_unknown_residues_get_no_confidence(model):
    with pytest.warns(InputWarning):
        assert model.predict("X" * 40).confidence.max() == 0


def test_the_trace_ends_with_the_prediction(model):
    (trace,) = model.trace_many([SEQUENCES[4]])
    assert list(trace)[-2:] == ["lem", "hmm"]
    assert {name.split("/")[1] for name in list(trace)[:-2]} == {"ww", "cs", "llw", "msvm2"}
    assert trace["hmm"].states == model.predict(SEQUENCES[4]).states


def test_misuse_is_named(model, inputs):
    with pytest.raises(InputError, match="use predict for one"):
        model.predict_many("MKTAYIAK")
    with pytest.raises(InputError, match="jobs must be at least 1"):
        model.predict_many(SEQUENCES, jobs=0)
    with pytest.raises(ModelError, match="would ignore the profile"):
        model.predict("MKT", profile=inputs / "width4.pssm")
    with pytest.raises(ModelError, match="does not use ESM-2"):
        load_model(device="cuda")


def test_a_profile_model_takes_a_file_or_an_array_and_nothing_less(inputs):
    from segmenter.io import read_profile

    model, query = load_model("profile"), read_profile(inputs / "width4.pssm")
    from_file = model.predict(query.sequence, profile=inputs / "width4.pssm")
    assert np.array_equal(from_file.probabilities, model.predict(query.sequence, query.profile).probabilities)
    for profile, cause in [
        (None, "has no profile"),
        (query.profile[1:], "shape"),
        (query.profile * np.nan, "NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            model.predict(query.sequence, profile)
