import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from segmenter import ModelError, load_model
from segmenter.cascade.recipe import read_recipe
from segmenter.cli import main
from segmenter.features import esm
from segmenter.features.embedding_cache import CACHE_VARIABLE, embed
from segmenter.model import BUNDLED
from tests.synthetic import labelled_chains, random_sequence, write_table


@pytest.fixture(scope="module")
def spec():
    return read_recipe(BUNDLED / "esm-8m.toml").esm


@pytest.fixture(scope="module")
def weights(spec):
    pytest.importorskip("torch", reason="needs the extra esm")
    pytest.importorskip("transformers", reason="needs the extra esm")
    try:
        return esm._download(spec)
    except ModelError:
        pytest.skip("needs the ESM-2 8M weights from huggingface.co")


@pytest.fixture
def encoder(spec, weights):
    return esm.EsmEncoder(spec)


@pytest.mark.parametrize("length", [1, 1022, 1023, 1916, 1917, 5000, 35_000, 1_000_000])
def test_tiles_cover_the_chain_with_overlap(length):
    spans = esm.tiles(length)
    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(end - start <= 1022 for start, end in spans)
    assert all(end - start >= 128 for (_, end), (start, _) in pairwise(spans))


def test_batches_hold_everything_within_the_budget():
    lengths = np.random.default_rng(0).integers(1, 700, 300).tolist()
    batches = list(esm.length_batches(lengths, 600, slack=0.1))
    assert sorted(index for batch in batches for index in batch) == list(range(300))
    assert len(batches) < 300
    assert all(
        len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= 600 for batch in batches
    )


def test_embeddings_match_plain_transformers(encoder, spec):
    import torch
    from transformers import AutoTokenizer, EsmModel

    sequence = random_sequence(70) + "X"
    tokens = AutoTokenizer.from_pretrained(spec.name, revision=spec.revision)(sequence, return_tensors="pt")
    with torch.inference_mode():
        hidden = EsmModel.from_pretrained(spec.name, revision=spec.revision)(
            **tokens, output_hidden_states=True
        )
    layers = [hidden.hidden_states[layer][0, 1:-1].numpy() for layer in spec.layers]
    expected = [(x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) for x in layers]
    np.testing.assert_allclose(encoder.embed([sequence], 1)[0], np.hstack(expected), atol=1e-3)


def test_one_row_for_each_residue_whatever_the_letters_or_length(encoder):
    sequences = ["M", "MKJJJJ**BZUOXA", random_sequence(1200)]
    found = encoder.embed(sequences, 1)
    assert [len(rows) for rows in found] == [1, 14, 1200]
    (_, first_end), (second_start, _) = esm.tiles(1200)
    first, second = encoder.embed([sequences[2][:first_end], sequences[2][second_start:]], 1)
    np.testing.assert_allclose(found[2][:second_start], first[:second_start], atol=1e-3)
    np.testing.assert_allclose(found[2][first_end:], second[first_end - second_start :], atol=1e-3)
    share = np.arange(1, 129)[:, None] / 129
    blend = (1 - share) * first[second_start:] + share * second[:128]
    np.testing.assert_allclose(found[2][second_start:first_end], blend, atol=1e-3)


@pytest.mark.usefixtures("weights")
def test_probabilities_do_not_depend_on_the_batch():
    model = load_model("esm-8m")
    sequences = [random_sequence(length, length) for length in (100, 99, 98, 100, 12, 300)]
    for sequence, batched in zip(sequences, model.predict_many(sequences), strict=True):
        np.testing.assert_allclose(batched.probabilities, model.predict(sequence).probabilities, atol=1e-3)


def test_cores_take_batches_of_their_own_with_the_same_result(encoder):
    import torch

    sequences = [random_sequence(length, length) for length in (20, 150, 40, 90, 60, 1100)]
    before = torch.get_num_threads()
    for shared, alone in zip(encoder.embed(sequences, 2), encoder.embed(sequences, 1), strict=True):
        np.testing.assert_allclose(shared, alone, atol=1e-4)
    assert torch.get_num_threads() == before


def test_cache_is_reused_and_repairs_itself(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    (first,) = embed(encoder, ["MKTAYIAKQR"], 1)
    next(tmp_path.rglob("*.npy")).write_bytes(b"cut")
    assert np.array_equal(embed(encoder, ["MKTAYIAKQR"], 1)[0], first)
    monkeypatch.delattr(esm.EsmEncoder, "embed")
    assert np.array_equal(embed(encoder, ["MKTAYIAKQR"], 1)[0], first)


def test_weights_can_come_from_a_folder(weights):
    named, fetched = load_model("esm-8m", esm_weights=weights), load_model("esm-8m")
    assert np.array_equal(
        named.predict("MKTAYIAKQR").probabilities, fetched.predict("MKTAYIAKQR").probabilities
    )


def test_wrong_weights_and_devices_are_refused(spec, weights, tmp_path):
    with pytest.raises(ModelError, match="not the weights of"):
        load_model("esm-35m", esm_weights=weights).predict("MKT")
    with pytest.raises(ModelError, match=r"no config\.json"):
        esm.EsmEncoder(spec, weights=str(tmp_path)).load()
    (tmp_path / "config.json").write_bytes((Path(weights) / "config.json").read_bytes())
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot read the ESM-2 weights"):
        esm.EsmEncoder(spec, weights=str(tmp_path)).load()
    for device in ("cuda:99", "abacus"):
        with pytest.raises(ModelError, match="try --device cpu"):
            esm.EsmEncoder(spec, device).load()


@pytest.mark.usefixtures("weights")
def test_an_unreachable_hub_says_what_to_do(spec, monkeypatch):
    def refuse(*_args, **_options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(ModelError, match=r"cannot fetch .* --esm-weights"):
        esm.EsmEncoder(replace(spec, revision="0" * 40)).load()


def test_a_missing_extra_says_what_to_install(inputs, tmp_path, monkeypatch, capsys):
    esm._load_network.cache_clear()
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["predict", str(inputs / "plain.fa"), "-m", "esm-8m", "-o", str(tmp_path / "out.fas")]) == 1
    assert "pip install '.[esm]'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("weights")
def test_train_predict_and_batch_with_the_encoder(spec, inputs, tmp_path):
    recipe, model = tmp_path / "recipe.toml", str(tmp_path / "own.npz")
    recipe.write_text(
        f'[esm]\nname = "{spec.name}"\nrevision = "{spec.revision}"\nwidth = 320\nlayers = [0, 6]\n'
        '[[levels]]\nname = "a"\nwindows = { esm = 1 }\nmachines = { ww = 1 }\nlandmarks = 16\nrank = 4\n'
    )
    data = write_table(tmp_path / "data.tsv", labelled_chains(12))
    assert main(["train", str(data), "--recipe", str(recipe), "-o", model]) == 0
    assert main(["predict", str(inputs / "multi.fa"), "-m", model, "-o", str(tmp_path / "out.fas")]) == 0
    assert main(["batch", str(inputs / "multi.fa"), "-m", model, "-o", str(tmp_path / "run"), "-j", "1"]) == 0
    assert (tmp_path / "run" / "predictions.fas").read_text() == (tmp_path / "out.fas").read_text()
