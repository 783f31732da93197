from dataclasses import replace

import msgspec
import numpy as np
import pytest

from segmenter import InputError, train
from segmenter.model.modelfile import read_model
from segmenter.svm import solver
from segmenter.training import corpus, fold_models
from tests.synthetic import labelled_chains, small_recipe, write_table

CHAINS = labelled_chains(60)


def accuracy(model, chains, name=None):
    (target,) = model.choose_targets(name)
    found = model.predict_many([chain.protein for chain in chains], jobs=1, targets=name)
    observed = "".join(target.decode(target.observe(chain)) for chain in chains)
    return 100 * np.mean([a == b for a, b in zip("".join(p.states for p in found), observed, strict=True)])


def with_level(**changes):
    recipe = msgspec.to_builtins(small_recipe())
    return recipe | {"levels": [recipe["levels"][1] | changes]}


def fitted(model, tmp_path):
    model.save(tmp_path / "saved.npz")
    return read_model(tmp_path / "saved.npz")[0]


@pytest.fixture(scope="module")
def plain():
    return train(CHAINS, small_recipe())


@pytest.mark.slow
def test_paths_and_objects_give_one_file_and_another_seed_changes_it(plain, tmp_path):
    table = write_table(tmp_path / "data.tsv", CHAINS[:30])
    again, other = train([table, *CHAINS[30:]], small_recipe()), train(CHAINS, small_recipe(), seed=1)
    again.save(tmp_path / "again.npz")
    assert read_model(tmp_path / "again.npz")[1] == plain.checksum != other.checksum


@pytest.mark.slow
def test_four_targets_learn_from_chains_that_each_lack_some_labels():
    chains = labelled_chains(90, states="HECG")
    chains[0::3] = [replace(chain, rsa=None) for chain in chains[0::3]]
    chains[1::3] = [replace(chain, mask=~chain.mask) for chain in chains[1::3]]
    model = train(chains, small_recipe(targets=["ss3", "ss8", "burial", "disorder"]))
    unseen = labelled_chains(20, seed=1, states="HECG")
    for name, least in {"ss3": 70, "ss8": 65, "burial": 55, "disorder": 82}.items():
        assert accuracy(model, unseen, name) > least


@pytest.mark.slow
def test_a_target_without_labels_is_left_out_unless_asked_for():
    chains, lines = [replace(chain, rsa=None) for chain in CHAINS], []
    recipe = small_recipe(targets=["ss3", "ss8", "burial"])
    assert train(chains, recipe, progress=lines.append).targets == ("ss3",)
    assert [line.split(":")[0] for line in lines[:2]] == ["leaving out ss8", "leaving out burial"]
    with pytest.raises(InputError, match="no labels for the target burial"):
        train(chains, recipe, targets="ss3,burial")


@pytest.mark.slow
def test_an_interrupted_training_resumes_to_the_same_bytes(plain, tmp_path):
    def stop(line):
        if "second, fold 2" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(CHAINS, small_recipe(), checkpoints=tmp_path, progress=stop)
    shard = next(tmp_path.rglob("*.npy"))
    shard.write_bytes(shard.read_bytes()[:-9])
    lines = []
    resumed = train(CHAINS, small_recipe(), checkpoints=tmp_path, progress=lines.append)
    assert resumed.checksum == plain.checksum
    assert [line.split(":")[0] for line in lines if "learning" in line] == ["ss3, second, fold 2 of 2"]
    changed = train(CHAINS, small_recipe({"ww": 0.1}), checkpoints=tmp_path)
    assert changed.checksum == train(CHAINS, small_recipe({"ww": 0.1})).checksum


@pytest.mark.slow
def test_many_shards_and_blocks_on_disk_learn_as_well_as_one(plain, monkeypatch):
    unseen = labelled_chains(40, seed=1)
    whole = accuracy(plain, unseen)
    monkeypatch.setattr(corpus, "SHARD_RESIDUES", 700)
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 4_000_000)
    monkeypatch.setattr(fold_models, "_ROWS_AT_ONCE", 500)
    monkeypatch.setattr(solver, "HELD_BYTES", 0)
    assert accuracy(train(CHAINS, small_recipe()), unseen) == pytest.approx(whole, abs=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("machine", "loss"),
    [("ww", "cross-entropy"), ("cs", "quadratic"), ("llw", "l1"), ("msvm2", "l1"), ("maxnorm", "quadratic")],
)
def test_any_machine_and_loss_learns(machine, loss):
    model = train(CHAINS, small_recipe({machine: 1.0}, ensemble={"loss": loss}))
    assert accuracy(model, labelled_chains(20, seed=1)) > 70


@pytest.mark.slow
def test_eight_states_learn_even_with_one_absent():
    model = train(labelled_chains(80, states="HECGTSB"), small_recipe(reduction="none"))
    assert accuracy(model, labelled_chains(20, seed=1, states="HECGTSB")) > 55


@pytest.mark.slow
def test_a_profile_is_used():
    recipe = with_level(windows={"profile": 3})
    model = train(labelled_chains(40, with_profiles=True), recipe)
    assert accuracy(model, labelled_chains(10, seed=1, with_profiles=True)) > 95
    with pytest.raises(InputError, match=r"chain\d+ has no profile"):
        train(CHAINS, recipe)


@pytest.mark.slow
def test_held_out_figures_show_no_skill_on_unrelated_labels(tmp_path):
    """Even with every chain given twice, and a kernel that could memorise them."""
    rng = np.random.default_rng(0)
    noise = [
        replace(chain, states="".join(rng.choice(list("HEC"), len(chain.states)))) for chain in CHAINS[:16]
    ]
    model = train(noise * 2, with_level(windows={"residues": 21}, landmarks=64, rank=16, kernel_epochs=100))
    assert fitted(model, tmp_path).cascades["ss3"].record["stages"]["lem"]["accuracy"] < 42


@pytest.mark.slow
def test_masked_labels_are_never_read():
    masked = [replace(chain, mask=np.arange(len(chain.states)) >= 10) for chain in CHAINS]
    spoiled = [replace(chain, states="E" * 10 + chain.states[10:]) for chain in masked]
    first, second = (train(chains, small_recipe()) for chains in (masked, spoiled))
    assert first.checksum == second.checksum


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chains", "settings", "cause"),
    [
        ([], {}, "no labels for ss3"),
        (CHAINS[:1] * 5, {}, "the data has 1"),
        (
            [replace(chain, mask=np.arange(len(chain.states)) < 2) for chain in CHAINS[:6]],
            {},
            "fewer landmarks",
        ),
        (labelled_chains(5, states="H"), {}, "at least two classes"),
        (CHAINS, {"reduction": "none"}, "only three states"),
    ],
)
def test_unusable_data_is_refused(chains, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(chains, small_recipe(**settings))
