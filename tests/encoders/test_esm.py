import hashlib
import io
import json
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pytest
from onnx import TensorProto

from segmenter import ModelError, Protein, Runtime, load_model, train
from segmenter.alphabet import encode_residues
from segmenter.cli import main
from segmenter.encoders import cache, esm
from segmenter.encoders.convolutions import Convolutions, Shape
from segmenter.encoders.encoder import tiles
from segmenter.encoders.esm.graph import Graph, quantise
from segmenter.encoders.esm.onnx_engine import onnxruntime, open_session
from segmenter.encoders.esm.weights import find_weights
from segmenter.model.bundled import BUNDLED
from segmenter.model.modelfile import read_model
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE
from tests.synthetic import labelled_chains, random_sequence, write_table

ENCODER = read_model(BUNDLED / "esm-8m.npz")[0].encoders["esm"]
OTHER_WEIGHTS = "e35647818e0e064351d4531ed480d225a002567b4b2b93ad3a9246d753150fc0"
UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


@pytest.fixture(scope="module")
def weights():
    try:
        return find_weights(ENCODER.settings, Runtime())
    except ModelError:
        pytest.skip("needs the ESM-2 8M weights from huggingface.co")


@pytest.fixture(autouse=True)
def no_open_networks():
    esm._open.cache_clear()


def embed(sequence, **options):
    return ENCODER.encode([Protein("a", sequence)], Runtime(**options))[0]


@pytest.mark.parametrize("length", [1, 1022, 1023, 1916, 1917, 5000, 35_000, 1_000_000])
def test_tiles_cover_the_chain_with_overlap(length):
    spans = tiles(length, 1022)
    assert (spans[0][0], spans[-1][1]) == (0, length)
    assert all(end - start <= 1022 for start, end in spans)
    assert all(end - start >= 128 for (_, end), (start, _) in pairwise(spans))


# Any device but plain "cpu" is torch's, so "cpu:0" runs the code that a GPU runs.
@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_both_engines_match_plain_transformers(weights, device):
    torch = pytest.importorskip("torch", reason="needs the extra esm")
    transformers = pytest.importorskip("transformers", reason="needs the extra esm")
    sequence, settings = random_sequence(70) + "X", ENCODER.settings
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings.name, revision=settings.revision)
    with torch.inference_mode():
        network = transformers.EsmModel.from_pretrained(weights)
        hidden = network(**tokenizer(sequence, return_tensors="pt"), output_hidden_states=True).hidden_states
    layers = [hidden[layer][0, 1:-1].numpy() for layer in settings.layers]
    expected = [(x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) for x in layers]
    np.testing.assert_allclose(embed(sequence, device=device), np.hstack(expected), atol=1e-3)


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_training_embeds_in_batches_what_a_prediction_embeds_alone():
    torch = pytest.importorskip("torch", reason="needs the extra encoder")
    from segmenter.training.cnn.datasets import Dataset, embeddings_of

    sequences = [UBIQUITIN[:30], UBIQUITIN, UBIQUITIN[30:59] + "X"]
    codes = torch.tensor(encode_residues("".join(sequences)))
    dataset, expected = (
        Dataset(np.array([30, 76, 30]), codes, torch.empty(0)),
        np.vstack(list(map(embed, sequences))),
    )
    for device in ("cpu", "cpu:0"):
        assert np.abs(embeddings_of(ENCODER, dataset, Runtime(device)).numpy() - expected).mean() < 0.005


@pytest.mark.usefixtures("weights")
def test_int8_stays_close_to_float32():
    exact, quick = embed(UBIQUITIN), embed(UBIQUITIN, precision="int8")
    assert 0 < np.std(quick - exact) < 0.15 * np.sqrt(exact.var(axis=0).mean())


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_torch_computes_in_float32_and_prepares_nothing(tmp_path):
    pytest.importorskip("torch", reason="needs the extra esm")
    found = embed(UBIQUITIN, device="cpu:0", precision="int8", cache=tmp_path)
    np.testing.assert_allclose(found, embed(UBIQUITIN), atol=1e-3)
    assert not (tmp_path / "networks").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_threads_enter_torch_one_at_a_time(monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the extra esm")
    linear, inside, crowds = torch.nn.functional.linear, set(), []

    def watched(*arguments):
        inside.add(threading.get_ident())
        time.sleep(0.001)
        crowds.append(len(inside))
        inside.discard(threading.get_ident())
        return linear(*arguments)

    monkeypatch.setattr(torch.nn.functional, "linear", watched)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(partial(embed, device="cpu:0"), ["MKT"] * 4))
    assert set(crowds) == {1}


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
@pytest.mark.parametrize("step", ["zeros", "tensor", "cat"], ids=["opening", "loading", "running"])
@pytest.mark.parametrize("reason", ["MPS backend out of memory", "The NVIDIA driver\nis too old"])
def test_a_device_that_fails_is_one_line_with_torchs_reason(step, reason, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the extra esm")

    def refuse(*_arguments, **_options):
        raise RuntimeError(reason)

    monkeypatch.setattr(torch, step, refuse)
    with pytest.raises(ModelError, match=rf"\({' '.join(reason.split())}\): .*--device cpu") as caught:
        embed("MKT", device="cpu:0")
    assert ("cpu:0 ran out of memory" in str(caught.value)) == ("memory" in reason)


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_a_window_reads_the_embeddings_and_is_kept_in_the_model(tmp_path):
    shape, source = Shape(4, 16, 16, (1, 2)), tmp_path / "window.npz"
    settings = msgspec.structs.replace(ENCODER.settings, window=shape, source=str(source))
    rng, sizes = np.random.default_rng(0), esm.Esm(settings).array_shapes()
    arrays = {name: rng.normal(0, 0.1, size).astype(np.float16) for name, size in sizes.items()}
    np.savez(source, **arrays)
    level = {"name": "a", "windows": {"esm": 1}, "machines": {"ww": 1}, "landmarks": 16}
    recipe = {"encoders": {"esm": msgspec.to_builtins(settings)}, "levels": [level]}
    train(labelled_chains(6), recipe).save(tmp_path / "own.npz")
    source.unlink()
    (found,) = (
        load_model(tmp_path / "own.npz")._fitted.encoders["esm"].encode([Protein("a", UBIQUITIN)], Runtime())
    )
    window = Convolutions(shape, {"esm": ENCODER.width}, arrays)
    np.testing.assert_allclose(found, window.run([UBIQUITIN], [embed(UBIQUITIN)], "float32")[0], atol=0.01)
    others = [esm.Esm(settings, arrays), esm.Esm(settings, arrays | {"letters": -arrays["letters"]}), ENCODER]
    assert len({encoder.fingerprint(Runtime()) for encoder in others}) == 3


@pytest.mark.slow
def test_the_largest_int8_products_do_not_saturate():
    """A CPU without VNNI adds pairs of products in 16 bits."""
    matrix, graph = np.float32([[1, -1]] * 64), Graph("int8", io.BytesIO())
    assert 2 * 255 * int(np.abs(quantise(matrix)[0]).max()) < 2**15
    output = graph.linear("x", matrix, np.zeros(2, dtype=np.float32))
    session = open_session(graph.serialise("x", TensorProto.FLOAT, [8, 64], output))
    np.testing.assert_allclose(
        session.run(None, {"x": np.ones((8, 64), np.float32)})[0], [[64, -64]] * 8, rtol=1e-5
    )


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_one_row_for_each_residue_whatever_the_letters_or_length():
    assert [len(embed(sequence)) for sequence in ("M", "MKJJJJ**BZUOXA")] == [1, 14]
    sequence, ((_, first_end), (second_start, _)) = random_sequence(1200), tiles(1200, 1022)
    found, first, second = map(embed, (sequence, sequence[:first_end], sequence[second_start:]))
    share = np.arange(1, 129)[:, None] / 129
    blend = (1 - share) * first[second_start:] + share * second[:128]
    np.testing.assert_allclose(found, np.vstack([first[:second_start], blend, second[128:]]), atol=1e-4)


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_result_depends_on_neither_neighbours_nor_threads(precision):
    model = load_model("esm-8m", precision=precision)
    sequences = [random_sequence(length, length) for length in (30, 29, 30, 100, 12, 200)]
    for sequence, together in zip(sequences, model.predict_many(sequences, jobs=3), strict=True):
        assert np.array_equal(together.probabilities, model.predict(sequence).probabilities)


@pytest.mark.usefixtures("weights")
def test_the_embedding_cache_changes_no_result(tmp_path, monkeypatch):
    def rows(precision="float32"):
        return cache.encode(ENCODER, [Protein("a", UBIQUITIN)], Runtime(precision=precision))[0]

    exact, quick = rows(), rows("int8")
    monkeypatch.setenv(EMBEDDING_CACHE_VARIABLE, str(tmp_path))
    assert np.array_equal(rows(), exact)
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(file.read_bytes()[:-4096] + bytes(4096))
    assert np.array_equal(rows(), exact)
    assert np.array_equal(rows("int8"), quick)
    monkeypatch.setattr(esm.Esm, "encode", None)
    assert np.array_equal(rows(), exact)


@pytest.mark.slow
def test_the_fingerprint_covers_engine_precision_layers_and_weights():
    pytest.importorskip("torch", reason="needs the extra esm")
    changes = [{}, {"layers": (6,)}, {"sha256": OTHER_WEIGHTS}]
    encoders = [esm.Esm(msgspec.structs.replace(ENCODER.settings, **change)) for change in changes]
    runtimes = [Runtime(), Runtime(precision="int8"), Runtime("cuda")]
    assert len({encoder.fingerprint(runtime) for encoder in encoders for runtime in runtimes}) == 9


def test_the_software_covers_onnx_runtime_and_the_fingerprint_the_processor_too(monkeypatch):
    fingerprints, software = {ENCODER.fingerprint(Runtime())}, ENCODER.software(Runtime())
    monkeypatch.setattr(onnxruntime, "__version__", "1.0.0")
    fingerprints.add(ENCODER.fingerprint(Runtime()))
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "another")
    assert len(fingerprints | {ENCODER.fingerprint(Runtime())}) == 3
    assert ENCODER.software(Runtime()) == software | {"ONNX Runtime": "1.0.0"} != software


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("change", [{"layer_norm_eps": 0.1}, {"token_dropout": False}])
def test_an_edited_config_of_published_weights_is_refused(change, weights, tmp_path):
    folder = shutil.copytree(weights, tmp_path / "copy")
    edit_config(folder, **change)
    with pytest.raises(ModelError, match=rf"config\.json is not that of .*\({next(iter(change))} changed\)"):
        embed("MKT", weights=folder, cache=tmp_path)
    assert not (tmp_path / "networks").exists()


def test_the_config_of_other_weights_is_part_of_every_key(weights, tmp_path, monkeypatch):
    monkeypatch.setattr("segmenter.encoders.esm.weights._PUBLISHED", set())
    monkeypatch.setenv(EMBEDDING_CACHE_VARIABLE, str(tmp_path / "embeddings"))
    encoder = esm.Esm(msgspec.structs.replace(ENCODER.settings, layers=(1,)))
    edit_config(shutil.copytree(weights, tmp_path / "copy"), layer_norm_eps=0.1)
    edited, original = (
        cache.encode(encoder, [Protein("a", "MKT")], Runtime(weights=folder, cache=tmp_path))[0]
        for folder in (tmp_path / "copy", weights)
    )
    assert np.abs(edited - original).max() > 0.01


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_a_network_is_prepared_once_and_again_if_it_is_damaged(tmp_path, caplog):
    expected = embed(UBIQUITIN, cache=tmp_path, precision="int8")
    esm._open.cache_clear()
    assert np.array_equal(embed(UBIQUITIN, cache=tmp_path, precision="int8"), expected)
    assert caplog.text.count("preparing") == 1
    esm._open.cache_clear()
    with next(tmp_path.rglob("weights.bin")).open("r+b") as stream:
        stream.write(bytes(4096))
    assert np.array_equal(embed(UBIQUITIN, cache=tmp_path, precision="int8"), expected)


@pytest.mark.usefixtures("weights")
def test_an_unusable_cache_folder_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    assert np.array_equal(embed(UBIQUITIN, cache=tmp_path / "file"), embed(UBIQUITIN))


@pytest.mark.slow
def test_weights_from_a_folder_are_checked_and_the_damaged_file_is_named(weights, inputs, tmp_path, capsys):
    folder = shutil.copytree(weights, tmp_path / "copy")
    assert np.array_equal(embed(UBIQUITIN, weights=folder), embed(UBIQUITIN))
    esm._open.cache_clear()
    with (folder / "model.safetensors").open("r+b") as stream:
        stream.seek(10_000_000)
        stream.write(b"\xff" * 4096)
    assert main(["predict", str(inputs / "plain.fa"), "-m", "esm-8m", "--esm-weights", str(folder)]) == 1
    assert f"delete {folder / 'model.safetensors'}" in capsys.readouterr().err


@pytest.mark.slow
def test_wrong_weights_and_devices_are_refused(weights, tmp_path):
    with pytest.raises(ModelError, match="not the weights of"):
        load_model("esm-35m", esm_weights=weights).predict("MKT")
    with pytest.raises(ModelError, match=r"no config\.json"):
        embed("MKT", weights=tmp_path)
    folder = shutil.copytree(weights, tmp_path / "copy")
    config = (folder / "config.json").read_text()
    (folder / "config.json").write_text(
        config.replace('"num_attention_heads": 20', '"num_attention_heads": 10')
    )
    with pytest.raises(ModelError, match="describes another network"):
        embed("MKT", weights=folder, cache=tmp_path)
    pytest.importorskip("torch", reason="needs the extra esm")
    for device in ("cuda:99", "abacus"):
        with pytest.raises(ModelError, match="try --device cpu"):
            embed("MKT", device=device)


def test_a_download_is_announced_and_its_failure_says_what_to_do(tmp_path, monkeypatch, caplog):
    def refuse(*_args, **_options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_args, **_options: None)
    with pytest.raises(ModelError, match=r"cannot fetch .* --esm-weights"):
        embed("MKT", cache=tmp_path)
    assert "downloading facebook/esm2_t6_8M_UR50D (31 MB)" in caplog.text


@pytest.mark.slow
@pytest.mark.usefixtures("weights")
def test_only_a_gpu_needs_torch(inputs, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "segmenter.encoders.esm.torch_engine", raising=False)
    command = ["predict", str(inputs / "plain.fa"), "-m", "esm-8m"]
    assert (main(command), main([*command, "--device", "cuda"])) == (0, 1)
    assert "pip install '.[esm]'" in capsys.readouterr().err


@pytest.mark.slow
def test_a_format_1_recipe_trains_and_the_model_pins_its_weights(weights, inputs, tmp_path):
    recipe, model, settings = tmp_path / "recipe.toml", str(tmp_path / "own.npz"), ENCODER.settings
    recipe.write_text(
        f'[esm]\nname = "{settings.name}"\nrevision = "{settings.revision}"\nwidth = 320\nlayers = [0, 6]\n'
        '[[levels]]\nname = "a"\nwindows = { esm = 1 }\nmachines = { ww = 1 }\nlandmarks = 16\nrank = 4\n'
    )
    data = write_table(tmp_path / "data.tsv", labelled_chains(12))
    assert main(["train", str(data), "--recipe", str(recipe), "-o", model, "--precision", "int8"]) == 0
    assert load_model(model).precision == "int8"
    with np.load(model) as arrays:
        checksum = hashlib.sha256(Path(weights, "model.safetensors").read_bytes()).hexdigest()
        assert checksum.encode() in arrays["manifest"].tobytes()
    assert main(["predict", str(inputs / "multi.fa"), "-m", model, "-o", str(tmp_path / "out.fas")]) == 0
    assert main(["batch", str(inputs / "multi.fa"), "-m", model, "-o", str(tmp_path / "run"), "-j", "1"]) == 0
    assert (tmp_path / "run" / "predictions.fas").read_text() == (tmp_path / "out.fas").read_text()
