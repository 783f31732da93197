"""What a recipe says is used or refused, and never passed over."""

import msgspec
import numpy as np
import pytest

from segmenter import InputError, LabelledProtein, Protein
from segmenter.io import read_labelled
from segmenter.model import resolve_model
from segmenter.model.modelfile import as_array
from segmenter.training.sources import RecipeSource, learned_encoders, without_test_set

CHAINS = [LabelledProtein(Protein("a", "MNGT"), annotations={"site": "0100"})]
LEVELS = [{"name": "first", "windows": {"residues": 3}, "machines": {"ww": 1.0}}]


def completed(table, labels="site"):
    return RecipeSource(table, labels).complete(CHAINS, None, None)


@pytest.mark.parametrize("table", [{}, {"levels": LEVELS}, {"levels": LEVELS, "targets": ["ss3"]}])
def test_own_labels_can_have_tables_of_their_own(table):
    recipe = completed(table | {"only": {"site": {"hmm": {"durations": 17}}}})
    assert (recipe.targets, recipe.plan("site").hmm.durations) == (("site",), 17)


@pytest.mark.parametrize("levels", [{}, {"levels": LEVELS}])
@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ({"targets": ["stie"]}, "site"),
        ({"targets": ["site", "stie"]}, "site"),
        ({"targets": ["disorder", "stie"]}, "disorder"),
        ({"targets": ["ss3", "stie"]}, None),
        ({"only": {"stie": {}}}, "site"),
    ],
)
def test_a_mistyped_target_is_named(levels, table, labels):
    with pytest.raises(InputError, match="stie"):
        completed(levels | table, labels)


def test_a_recipe_without_levels_takes_those_of_the_default():
    default, own = completed("fast", None), completed("fast")
    both = completed({"targets": ["site", "disorder"], "folds": 3})
    assert (both.targets, both.folds) == (("site", "disorder"), 3)
    assert both.levels_of("site") == own.levels
    assert [level.windows for level in both.levels_of("disorder")] == [
        level.windows for level in default.levels_of("disorder")
    ]
    assert completed({}, None) == default


def cnn(**settings):
    table = {"encoders": {"window": settings}, "levels": [LEVELS[0] | {"windows": {"window": 1}}]}
    return learned_encoders(completed(table, None))["window"]


def test_a_cnn_keeps_the_dilations_that_it_was_trained_with(tmp_path):
    trained = cnn(source="fast@2", precision="float32")
    settings = as_array(msgspec.to_builtins(trained.settings))
    np.savez(tmp_path / "cnn.npz", settings=settings, **trained.arrays)
    assert cnn(source=str(tmp_path / "cnn.npz")).arrays.keys() == trained.arrays.keys()
    for source in ("fast@2", resolve_model("fast@3"), tmp_path / "cnn.npz"):
        with pytest.raises(InputError, match=r"trained with dilations = \[1,1,2,4,.* the recipe has \[1,1,1"):
            cnn(source=str(source), dilations=[1] * 10)


def test_proteins_that_are_marked_as_a_test_set_are_not_trained_on(inputs):
    chains, lines = read_labelled(inputs / "target_in_header.fasta"), []
    assert [chain.protein.id for chain in without_test_set(chains, lines.append)] == ["ubq"]
    assert "1 of 2 proteins" in lines[0]
    with pytest.raises(InputError, match="every protein is marked SET=test"):
        without_test_set(chains[1:], print)


def test_a_source_without_the_track_is_named():
    with pytest.raises(InputError, match="fast@1: holds no weights for the encoder window"):
        cnn(source="fast@1")
