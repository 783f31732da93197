"""Templates as users meet them: in a model, from their own files, and through a cache that may fail."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from segmenter import (
    InputError,
    InputWarning,
    LabelledProtein,
    ModelError,
    Protein,
    Runtime,
    evaluate,
    load_model,
    train,
)
from segmenter.cli import main
from segmenter.model.bundled import bundled_libraries
from segmenter.model.modelfile import read_model
from segmenter.runtime import Choices
from segmenter.templates import TemplateSearch, own
from segmenter.templates.search import find_templates
from tests.synthetic import labelled_chains, random_sequence, small_recipe, write_table
from tests.templates.known import CORES, LYSOZYME, THIOREDOXIN, UBIQUITIN, mutated

NOVEL = random_sequence(90, 5)
NOVEL_STATES = ("C" * 5 + "H" * 15 + "C" * 4 + "E" * 6) * 3


def same(first, second):
    return all(
        a.states == b.states and np.array_equal(a.probabilities, b.probabilities)
        for a, b in zip(first.outputs.values(), second.outputs.values(), strict=True)
    )


def labelled_file(path, name="novel", sequence=NOVEL, states=NOVEL_STATES):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"id\tsequence\tstates\n{name}\t{sequence}\t{states}\n")
    return path


def test_the_first_command_of_the_readme_gets_well_known_proteins_right(capsys):
    assert main(["predict", str(Path(__file__).parents[2] / "data/example.fasta")]) == 0
    lines = capsys.readouterr().out.splitlines()
    predicted = dict(zip(lines[1::3], lines[2::3], strict=True))
    for sequence, cores in CORES.items():
        for state, ranges in cores.items():
            assert {letter for start, end in ranges for letter in predicted[sequence][start - 1 : end]} == {
                state
            }
    assert predicted[LYSOZYME].count("H") > 3 * predicted[LYSOZYME].count("E")


def test_a_protein_without_a_hit_gets_the_result_of_no_templates_whatever_its_neighbours():
    proteins = [UBIQUITIN, NOVEL, THIOREDOXIN]
    found, plain = (
        list(load_model(templates=use).predict_many(proteins, targets="all")) for use in (True, False)
    )
    assert [same(*pair) for pair in zip(found, plain, strict=True)] == [False, True, False]
    assert [each.summary["template_coverage"] > 0.9 for each in found] == [True, False, True]
    assert not any(each.templates.hits for each in plain)


def test_without_templates_structure_is_that_of_the_earlier_version():
    now, earlier = load_model(templates=False), load_model("fast@3")
    assert same(*(model.predict(LYSOZYME, targets="ss3,ss8,burial") for model in (now, earlier)))


def test_results_depend_on_neither_neighbours_nor_threads_nor_the_targets_asked_for():
    rng, model = np.random.default_rng(0), load_model()
    proteins = [mutated(each, 0.4, rng, indels=2) for each in list(CORES) * 60]
    together = list(pickle.loads(pickle.dumps(model)).predict_many(proteins, jobs=3, targets="all"))
    for sequence, found in zip(proteins[::9], together[::9], strict=True):
        alone = model.predict(sequence, targets="ss8")
        assert alone.templates.hits == found.templates.hits
        assert np.array_equal(alone.probabilities, found.outputs["ss8"].probabilities)
    assert found.templates.features is None  # they would take most of a prediction's memory


def test_the_limit_on_identity_holds_even_for_a_protein_that_was_predicted_before():
    first = load_model().predict(UBIQUITIN)
    assert first.templates.best.identity == 1
    limited = load_model(max_identity=0.5).predict(first.protein).templates
    assert limited.hits and max(hit.identity for hit in limited.hits) <= 0.5
    assert not load_model(templates=False).predict(first.protein).templates.hits


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--max-identity 30", 2, "--max-identity"),
        ("--max-identity nan", 2, "--max-identity"),
        ("--no-templates --max-identity 0.5", 2, "cannot go with"),
        ("--templates nowhere", 1, "nowhere"),
        ("-m fast@3 --templates .", 1, "reads no templates"),
    ],
)
def test_options_that_cannot_be_heeded_are_refused(inputs, capsys, flags, status, cause):
    assert main(["predict", str(inputs / "ubq.fa"), *flags.split()]) == status
    output = capsys.readouterr()
    assert cause in output.err and not output.out


def test_the_users_template_decides_the_prediction_and_a_bad_file_is_named(tmp_path):
    labelled_file(tmp_path / "own/good.tsv")
    (tmp_path / "own/bad.pdb").write_text("ATOM  nonsense\n")
    with pytest.warns(InputWarning, match=r"skipped the template .*bad\.pdb"):
        found = load_model(templates=[tmp_path / "own"]).predict(NOVEL)
    assert found.templates.best[:4] == ("novel", 1, 90, 1.0)
    agreement = [
        np.mean(np.array(list(p.states)) == list(NOVEL_STATES)) for p in (load_model().predict(NOVEL), found)
    ]
    assert agreement[0] < 0.6 and agreement[1] > 0.85
    with pytest.raises(InputError, match=r"no template can be used: .*bad\.pdb"):
        load_model(templates=tmp_path / "own/bad.pdb").predict(NOVEL)


def test_each_file_is_read_once_until_it_changes(tmp_path, monkeypatch):
    read, reader, runtime = [], own.read_template_file, Runtime(cache=tmp_path / "cache")
    monkeypatch.setattr(own, "read_template_file", lambda file: read.append(file.stem) or reader(file))

    def names():
        return own.own_index([str(tmp_path / "own")], runtime).names

    first = labelled_file(tmp_path / "own/a.tsv", "a")
    assert (names(), names(), read) == (["a"], ["a"], ["a"])
    labelled_file(tmp_path / "own/b.tsv", "b")
    assert (names(), read) == (["a", "b"], ["a", "b"])
    stamp = first.stat()
    os.utime(labelled_file(first, "c"), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (names(), read) == (["c", "b"], ["a", "b", "a"])
    assert len(list(tmp_path.glob("cache/templates/own-*/*"))) == 1


def test_a_damaged_or_unwritable_cache_changes_no_result(tmp_path):
    paths, query = [str(labelled_file(tmp_path / "own.tsv"))], mutated(NOVEL, 0.3, np.random.default_rng(0))

    def features(cache):
        return find_templates(query, [own.own_index(paths, Runtime(cache=cache))]).features

    expected = features(tmp_path / "cache")
    assert expected.any()
    for damage in (lambda content: content[:-40] + bytes(40), lambda content: content[: len(content) // 2]):
        for file in filter(Path.is_file, list(tmp_path.glob("cache/**/*"))):
            if file.name != "crc32":
                file.write_bytes(damage(file.read_bytes()))
        assert np.array_equal(features(tmp_path / "cache"), expected)
    assert np.array_equal(features(tmp_path / "own.tsv" / "under a file"), expected)


def test_the_fingerprint_follows_what_the_files_hold_and_not_where_they_are(tmp_path):
    files = [labelled_file(tmp_path / name) for name in ("a.tsv", "b.tsv")]
    files.append(labelled_file(tmp_path / "c.tsv", states=NOVEL_STATES[::-1]))
    first, moved, changed, *others = (
        load_model(templates=choice).evidence().templates.fingerprint for choice in (*files, True, False)
    )
    assert first == moved and len({first, changed, *others}) == 4


def test_a_library_that_is_damaged_or_missing_is_refused(tmp_path):
    checksum, path = [*bundled_libraries().items()][-1]
    assert path.stat().st_size <= 14_000_000
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:1000])
    for file, cause in ((tmp_path / "cut.npz", "damaged; install"), (None, "lacks; upgrade")):
        with pytest.raises(ModelError, match=cause):
            TemplateSearch(file, checksum, Choices(), Runtime(cache=tmp_path)).prepare()


def test_evaluate_hides_a_chains_own_structure_and_says_so(tmp_path, capsys):
    data = str(labelled_file(tmp_path / "novel.tsv"))
    assert main(["evaluate", data, "--templates", data]) == 0
    assert "Templates over 90% identity were hidden" in capsys.readouterr().out
    found = {}
    for limit in ("0.9", "1"):
        assert main(["evaluate", data, "--templates", data, "--json", "--max-identity", limit]) == 0
        found[limit] = json.loads(capsys.readouterr().out)
    plain = evaluate(load_model(templates=False), data)
    assert plain.max_identity is None and not plain.summary()["identities"]
    assert (
        found["0.9"]["accuracy"] == found["1"]["without_templates"]["accuracy"] == plain.figures()["accuracy"]
    )
    assert found["1"]["accuracy"] > 85
    assert [[band["identity"] for band in each["identities"]] for each in found.values()] == [
        ["none"],
        ["90-100%"],
    ]


def test_the_bands_of_identity_divide_the_scored_residues():
    sequence = mutated(THIOREDOXIN, 0.45, np.random.default_rng(1)) + NOVEL + UBIQUITIN
    summary = evaluate(
        "fast", LabelledProtein(Protein("a", sequence), "HEC" * 91 + "CC"), max_identity=1
    ).summary()
    bands = {band["identity"]: band for band in summary["identities"]}
    assert {"none", "50-70%", "90-100%"} <= set(bands)
    assert sum(band["residues"] for band in bands.values()) == len(sequence)
    assert sum(band["residues"] * band["accuracy"] for band in bands.values()) == pytest.approx(
        len(sequence) * summary["accuracy"]
    )


@pytest.mark.slow
def test_training_learns_from_relatives_but_never_from_a_chains_own_structure(tmp_path):
    level = {"name": "known", "windows": {"templates": 1, "posteriors": 1}, "machines": {"ww": 1.0}}
    recipe = small_recipe(templates={"levels": [level | {"landmarks": 16, "rank": 4, "kernel_steps": 200}]})
    rng, chains, lines = np.random.default_rng(0), labelled_chains(80), []
    themselves = write_table(tmp_path / "themselves.tsv", chains)
    alone = train(chains, recipe, templates=themselves, progress=lines.append)
    assert not alone.reads_templates() and any("will not read templates" in line for line in lines)

    relatives = [
        LabelledProtein(Protein(each.protein.id, mutated(each.protein.sequence, 0.25, rng)), each.states)
        for each in labelled_chains(90)
    ]
    own_files = [themselves, write_table(tmp_path / "relatives.tsv", relatives)]
    train(chains, recipe, templates=own_files).save(tmp_path / "model.npz")
    assert read_model(tmp_path / "model.npz")[0].recipe.templates.library in bundled_libraries()
    scores = evaluate(
        load_model(tmp_path / "model.npz", templates=own_files), labelled_chains(90)[80:]
    ).summary()
    assert scores["accuracy"] > 95 > 90 > scores["without_templates"]["accuracy"]
    assert not train(chains, recipe, templates=False).reads_templates()
