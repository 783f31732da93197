import json
import re
import tracemalloc
import zipfile
from contextlib import nullcontext

import numpy as np
import pytest

from segmenter import ModelError, load_model
from segmenter.cascade.recipe import parse_recipe
from segmenter.cli import main
from segmenter.inspection import describe
from segmenter.io import read_profile
from segmenter.model import resolve_model
from segmenter.model.modelfile import read_model
from segmenter.training.sources import learned_encoders


def altered(source, target, change):
    with np.load(source) as archive:
        arrays = dict(archive)
    arrays["manifest"] = json.loads(arrays["manifest"].tobytes())
    change(arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(arrays["manifest"]).encode(), dtype=np.uint8)
    np.savez(target, **arrays)
    return target


@pytest.mark.parametrize("name", ["model-v1", "model-v1-profile-ss8"])
def test_format_1_files_still_give_the_results_of_their_release(tiny_model_path, inputs, name):
    expected = json.loads(tiny_model_path.with_name("model-v1-results.json").read_text())[name]
    found = load_model(tiny_model_path.with_stem(name)).predict(read_profile(inputs / "width4.pssm"))
    assert found.states == expected["states"]
    np.testing.assert_allclose(found.probabilities[::10], expected["every_tenth_row"], atol=1e-4)


def test_format_2_files_still_give_the_results_of_their_release(tiny_model_path, inputs):
    expected = json.loads(tiny_model_path.with_name("model-v2-results.json").read_text())
    model = load_model(tiny_model_path.with_stem("model-v2"))
    found = model.predict(read_profile(inputs / "width4.pssm").sequence, targets="all").outputs
    assert list(found) == list(expected) == ["ss3", "ss8", "burial", "disorder"]
    for name, output in found.items():
        assert output.states == expected[name]["states"]
        np.testing.assert_allclose(output.probabilities[::10], expected[name]["every_tenth_row"], atol=1e-3)


def test_format_3_files_still_give_the_results_of_their_release(tiny_model_path):
    expected = json.loads(tiny_model_path.with_name("model-v3-results.json").read_text())
    found = load_model(tiny_model_path.with_stem("model-v3")).predict(expected["sequence"], targets="all")
    assert list(found.outputs) == ["span", "ss3", "ss8", "burial", "topology", "angles"]
    assert {name: output.states for name, output in found.outputs.items()} == expected["states"]
    for name, values in expected["every_tenth_value"].items():
        np.testing.assert_allclose(found.values[name][::10], values, rtol=1e-3, atol=2e-3)


def test_format_4_files_still_give_the_results_of_their_release(tiny_model_path):
    expected = json.loads(tiny_model_path.with_name("model-v4-results.json").read_text())
    found = load_model(tiny_model_path.with_stem("model-v4")).predict(expected["sequence"], targets="all")
    assert {name: output.states for name, output in found.outputs.items()} == expected["states"]
    for name, values in expected["every_tenth_value"].items():
        np.testing.assert_allclose(found.values[name][::10], values, rtol=1e-3, atol=2e-3)
    assert {name: found.summary[name] for name in expected["summary"]} == pytest.approx(
        expected["summary"], abs=1e-3
    )


@pytest.mark.parametrize("name", ["model-v1", "model-v1-profile-ss8", "model-v2", "model-v3", "model-v4"])
def test_reading_then_saving_loses_nothing(tiny_model_path, tmp_path, name):
    path, saved = tiny_model_path.with_stem(name), tmp_path / "saved.npz"
    load_model(path).save(saved)
    with np.load(saved) as again, np.load(path) as original:
        moved = {re.sub(r"^targets/\w+/", "", key) if "v1" in name else key: again[key] for key in again}
        assert set(moved) == set(original)
        assert all(np.array_equal(moved[key], original[key]) for key in set(original) - {"manifest"})
    assert describe(read_model(saved)[0]) == describe(read_model(path)[0])


def with_member(source, target, name, header, zeros=0):
    with (
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for member in set(old.namelist()) - {name}:
            new.writestr(member, old.read(member))
        with new.open(name, "w") as stream:
            np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, **header})
            for _ in range(zeros // 10**6):
                stream.write(bytes(10**6))
    return target


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shape", "zeros", "cause"),
    [
        ("unused.npy", (40_000_000,), 320_000_000, "at most 256,000,000"),
        ("unused.npy", (25_000_000,), 200_000_000, None),
        ("targets/ss3/priors.npy", (2**70,), 0, "does not fit the recipe"),
        ("manifest.npy", (2**70,), 0, "does not fit the recipe"),
    ],
)
def test_a_huge_array_is_never_loaded(tiny_model_path, tmp_path, name, shape, zeros, cause):
    path = with_member(tiny_model_path, tmp_path / "model.npz", name, {"shape": shape}, zeros)
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match=cause) if cause else nullcontext():
            load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_a_manifest_nested_deeply_is_refused(tmp_path):
    np.savez(tmp_path / "model.npz", manifest=np.frombuffer(b"[" * 5000 + b"]" * 5000, dtype=np.uint8))
    with pytest.raises(ModelError, match="damaged"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file["manifest"].update(format_version=99), "newer .* upgrade segmenter"),
        (lambda file: file["manifest"].update(format="other"), "not a segmenter model"),
        (lambda file: file["manifest"]["targets"]["ss3"].update(classes=["C", "H", "E"]), "classes"),
        (lambda file: file["manifest"]["recipe"]["levels"][0]["windows"].update(residues=99), "from 1 to 41"),
        (lambda file: file["manifest"]["recipe"]["levels"][1]["windows"].update(level1=11), "projection is"),
        (lambda file: file.pop("targets/ss3/levels/level1/1/biases"), "biases is missing"),
        (lambda file: file["targets/ss3/levels/level2/0/landmarks"].fill(np.nan), "landmarks holds NaN"),
        (lambda file: file["targets/ss3/ensemble/beta"].fill(1), "beta does not map"),
        (lambda file: file["targets/ss3/hmm/hazards"].fill(1), "hazards does not follow"),
        (lambda file: file["targets/ss3/priors"].fill(1), "priors does not hold probabilities"),
        (lambda file: file.update({"targets/ss3/priors": np.array([{}], dtype=object)}), "damaged"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tiny_model_path, tmp_path, change, cause):
    with pytest.raises(ModelError, match=rf"model\.npz: .*{cause}"):
        load_model(altered(tiny_model_path, tmp_path / "model.npz", change))


@pytest.mark.parametrize("reach", [-1.0, 2.5, 1000.0])
def test_a_wrong_reach_of_the_sides_is_refused(tiny_model_path, tmp_path, reach):
    arrays = {"targets/topology/hmm/side_reach": np.array([reach])}
    path = altered(
        tiny_model_path.with_stem("model-v3"), tmp_path / "a.npz", lambda file: file.update(arrays)
    )
    with pytest.raises(ModelError, match="side_reach is out of range"):
        load_model(path)


@pytest.mark.slow
def test_cut_or_flipped_bytes_are_refused_unless_harmless(tiny_model_path, tmp_path):
    content, path = tiny_model_path.read_bytes(), tmp_path / "model.npz"
    expected = load_model(tiny_model_path).predict("MKTAYIAKQR").probabilities
    rng = np.random.default_rng(0)
    for size in rng.integers(0, len(content), 20):
        path.write_bytes(content[:size])
        with pytest.raises(ModelError, match="damaged or truncated"):
            load_model(path)
    for place in rng.integers(0, len(content), 200):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :])
        try:
            model = load_model(path)
        except ModelError:
            continue
        assert np.array_equal(model.predict("MKTAYIAKQR").probabilities, expected)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such model"), (b"", "empty"), (b">a", "not a segmenter")]
)
def test_the_command_gives_one_line_and_keeps_old_output(inputs, tmp_path, capsys, content, cause):
    model, output = tmp_path / "model.npz", tmp_path / "old.fas"
    output.write_text("kept")
    if content is not None:
        model.write_bytes(content)
    assert main(["predict", str(inputs / "plain.fa"), "-m", str(model), "-o", str(output)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert output.read_text() == "kept"


def test_a_saved_model_holds_the_cnns_that_the_bundled_one_borrows(tmp_path):
    load_model("profile@3").save(saved := tmp_path / "saved.npz")
    with np.load(resolve_model("profile@3")) as bundled, np.load(saved) as whole:
        assert {name.split("/")[1] for name in bundled if name.startswith("encoders")} == {"family-geometry"}
        assert "borrowed" not in json.loads(whole["manifest"].tobytes())
        for track, holder in {"window": "fast@2", "membrane": "fast@3", "family": "profile@2"}.items():
            name = f"encoders/{track}/blocks/1/widen/weight"
            with np.load(resolve_model(holder)) as original:
                np.testing.assert_array_equal(whole[name], original[name])


def test_a_recipe_may_take_a_cnn_from_a_model_that_borrows_it():
    def weights(source):
        level = {"name": "first", "windows": {"window": 1}, "machines": {"ww": 1.0}}
        recipe = parse_recipe({"encoders": {"window": {"source": source}}, "levels": [level]})
        return learned_encoders(recipe)["window"].arrays["letters"]

    np.testing.assert_array_equal(weights("fast"), weights("fast@2"))


@pytest.mark.parametrize(
    ("holder", "cause"),
    [
        ("fast@99", "which this installation lacks; upgrade segmenter"),
        ("../models/v2/fast.npz", "which this installation lacks"),
        ("fast@1", r"cannot read its CNN from .*fast\.npz \(encoders/window/letters is missing\)"),
    ],
)
def test_a_cnn_is_borrowed_only_from_a_bundled_model_that_holds_it(tmp_path, holder, cause):
    def change(arrays):
        arrays["manifest"]["borrowed"]["window"] = holder

    with pytest.raises(ModelError, match=cause):
        load_model(altered(resolve_model("fast@3"), tmp_path / "changed.npz", change))


def test_a_cnn_is_borrowed_only_from_the_file_that_lent_it(tmp_path, monkeypatch):
    def change(arrays):
        arrays["manifest"]["lenders"]["fast@2"] = "0" * 64

    with pytest.raises(ModelError, match="which this installation lacks"):
        load_model(altered(resolve_model("fast@4"), tmp_path / "changed.npz", change))
    replaced = altered(
        resolve_model("fast@2"), tmp_path / "other.npz", lambda file: file["encoders/window/letters"].fill(0)
    )
    monkeypatch.setattr("segmenter.model.modelfile.bundled_versions", lambda: {"fast@2": replaced})
    with pytest.raises(ModelError, match="not the file that was released"):
        load_model("fast@3")
