import itertools
import multiprocessing
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from segmenter import InputError, InputWarning, ModelError, Protein, Runtime, load_model
from tests.synthetic import random_sequence

SEQUENCES = [random_sequence(length, length) for length in (1, 2, 5, 33, 700, 9000, 64, 8000, 300)]


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def four_targets(tiny_model_path):
    return load_model(tiny_model_path.with_stem("model-v2"))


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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_used_model_works_in_child_processes(model, method):
    expected = [result.states for result in model.predict_many(SEQUENCES, jobs=2)]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert [result.states for result in pool.map_async(model.predict, SEQUENCES).get(300)] == expected


def test_unknown_residues_get_no_confidence(model):
    with pytest.warns(InputWarning):
        assert model.predict("X" * 40).confidence.max() == 0


def test_the_trace_ends_with_the_prediction():
    model = load_model("fast@1")
    (trace,) = model.trace_many([SEQUENCES[4]])
    assert list(trace)[-2:] == ["lem", "hmm"]
    assert {name.split("/")[1] for name in list(trace)[:-2]} == {"ww", "cs", "llw", "msvm2"}
    assert trace["hmm"].states == model.predict(SEQUENCES[4]).states


def test_misuse_is_named(model, inputs):
    with pytest.raises(InputError, match="use predict for one"):
        model.predict_many("MKTAYIAK")
    with pytest.raises(InputError, match="jobs must be at least 1"):
        model.predict_many(SEQUENCES, jobs=0)
    with pytest.raises(ModelError, match="would ignore --profile"):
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


@pytest.mark.slow
def test_a_target_is_the_same_alone_or_with_others(four_targets):
    together = list(four_targets.predict_many(SEQUENCES[:5], targets="all"))
    assert tuple(together[0].outputs) == four_targets.targets
    for name in four_targets.targets:
        for sequence, both in zip(SEQUENCES, together, strict=False):
            alone = four_targets.predict(sequence, targets=name)
            assert alone.states == both.outputs[name].states
            assert np.array_equal(alone.probabilities, both.outputs[name].probabilities)


def test_targets_come_in_the_order_asked_for(four_targets):
    assert list(four_targets.predict("MKTAYIAK").outputs) == ["ss3"]
    found = four_targets.predict("MKTAYIAK", targets="disorder, Burial,disorder")
    assert (list(found.outputs), found.classes) == (["disorder", "burial"], ("D", "O"))
    np.testing.assert_allclose(
        found.rsa, found.outputs["burial"].probabilities @ [0.024, 0.171, 0.366, 0.624]
    )
    for request in ("colour", "", [], "ss3,"):
        with pytest.raises(ModelError, match="it has ss3, ss8, burial, disorder"):
            four_targets.predict("MKT", targets=request)


def test_a_mapping_gives_its_values_and_not_its_keys(model):
    found = model.predict_many({"heavy": SEQUENCES[3], "light": SEQUENCES[6]})
    assert [(result.id, result.sequence) for result in found] == [
        ("heavy", SEQUENCES[3]),
        ("light", SEQUENCES[6]),
    ]


def test_long_descriptions_count_against_the_read_ahead(model):
    read, description = itertools.count(), "x" * 1_000_000
    results = model.predict_many((Protein("a", "MKTAYIAK", description) for _ in read), jobs=2)
    next(results)
    results.close()
    assert next(read) < 40


def test_a_biopython_alignment_is_a_profile(inputs):
    from Bio import AlignIO

    from segmenter.io import read_profile

    model, query = load_model("profile"), read_profile(inputs / "blocks.sto")
    found = model.predict(query.sequence, AlignIO.read(inputs / "blocks.sto", "stockholm"))
    assert np.array_equal(found.probabilities, model.predict(query).probabilities)


def test_options_that_would_be_ignored_are_refused():
    with pytest.raises(ModelError, match="only in float32"):
        load_model("fast@1", precision="int8")
    with pytest.raises(InputError, match="inside `runtime`"):
        load_model(precision="float32", runtime=Runtime())
    with pytest.raises(ModelError, match="the newest is esm-8m@1"):
        load_model("esm-8m@7")
