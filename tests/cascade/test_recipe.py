import pytest

from segmenter import InputError
from segmenter.training.sources import RecipeSource

LEVEL = '[[levels]]\nname = "a"\nwindows = { residues = 5 }\nmachines = { ww = 1 }\n'


def read_recipe(path):
    return RecipeSource(path, None).complete([], None, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[levels]]", "missing required field `name`"),
        ("levels = [", "not a TOML recipe"),
        ("folds = 2\nfolds = 3\n", "line 2"),
        ("folds = 1\n" + LEVEL, "folds must be at least 2"),
        ("folds = true\n" + LEVEL, "Expected `int`, got `bool`, at `folds`"),
        ('reduction = "five"\n' + LEVEL, "unknown reduction"),
        (LEVEL + "landmark = 3", r"unknown field `landmark`, at `levels\[0\]`"),
        (LEVEL + "decay = nan", "decay must be from 0"),
        (LEVEL + LEVEL, "'a' is taken"),
        (LEVEL + LEVEL.replace("[[", "[[templates.").replace('"a"', '"posteriors"'), "'posteriors' is taken"),
        (LEVEL.replace("5", "4"), "must be odd"),
        (LEVEL.replace("5", "43"), "from 1 to 41"),
        (LEVEL.replace("residues", "a"), "unknown track 'a'"),
        (LEVEL.replace("residues", "esm"), "unknown track 'esm'"),
        (LEVEL.replace("ww", "ovr"), "unknown machine 'ovr'"),
        (LEVEL.replace("ww = 1", "ww = 0"), "C of ww must be positive"),
        (LEVEL.replace("residues", "profile") + 'kernel = "position"', "reads only residues"),
        (LEVEL + '[ensemble]\nloss = "hinge"', "'hinge', at `ensemble.loss`"),
        ('targets = ["ss3", "colour"]\n' + LEVEL, "unknown target 'colour'"),
        ('targets = ["ss3", "ss8"]\n' + LEVEL + 'targets = ["ss3"]', "ss8 needs at least one"),
        (LEVEL + 'targets = ["burial"]', "not among the recipe's targets"),
        (LEVEL + "[encoders.window]", "no level reads the track window"),
        (LEVEL.replace("residues", "b") + "[encoders.b]", "unknown kind 'b'"),
        (LEVEL.replace("residues", "esm") + "[esm]", "encoders.esm: .*missing required field `name`"),
        pytest.param("a = " + "[\n" * 5000 + "]\n" * 5000, "nested too deeply", id="deep lists"),
        pytest.param("a." * 5000 + "a = 1", "at most 1,000 characters", id="deep keys"),
        pytest.param("#\n" * 40_000, "at most 64,000 bytes", id="long"),
    ],
)
def test_a_bad_recipe_names_its_file_and_fault(tmp_path, text, cause):
    path = tmp_path / "recipe.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"recipe\.toml(, line 1)?: .*{cause}"):
        read_recipe(path)


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    (tmp_path / "plain.toml").write_text(LEVEL)
    (tmp_path / "saved.toml").write_bytes(LEVEL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipe(tmp_path / "saved.toml") == read_recipe(tmp_path / "plain.toml")


def test_the_short_table_of_esm_may_stand_beside_other_encoders(tmp_path):
    esm = '[esm]\nname = "a/b"\nrevision = "c"\nwidth = 8\nlayers = [1]\n'
    rest = LEVEL.replace("residues = 5", "esm = 1, window = 1") + "[encoders.window]\n"
    (tmp_path / "short.toml").write_text(rest + esm)
    (tmp_path / "long.toml").write_text(rest + esm.replace("[esm]", "[encoders.esm]"))
    assert read_recipe(tmp_path / "short.toml") == read_recipe(tmp_path / "long.toml")


def test_the_reduction_none_and_the_target_ss8_are_one(tmp_path):
    (tmp_path / "old.toml").write_text('reduction = "none"\n' + LEVEL)
    (tmp_path / "new.toml").write_text('targets = ["ss8"]\n' + LEVEL)
    recipe = read_recipe(tmp_path / "old.toml")
    assert recipe == read_recipe(tmp_path / "new.toml")
    assert recipe.with_reduction("jpred").plan("ss3").target.classes == ("H", "E", "C")
    assert recipe.with_reduction("jpred").targets == ("ss3",)
