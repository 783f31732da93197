import pytest

from segmenter import InputError
from segmenter.cascade.recipe import read_recipe

LEVEL = '[[levels]]\nname = "a"\nwindows = { residues = 5 }\nmachines = { ww = 1 }\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "levels is missing"),
        ("levels = [", "not a TOML recipe"),
        ("folds = 2\nfolds = 3\n", "line 2"),
        ("folds = 1\n" + LEVEL, "folds must be at least 2"),
        ("folds = true\n" + LEVEL, "folds must be a whole number"),
        ('reduction = "five"\n' + LEVEL, "unknown reduction"),
        (LEVEL + "landmark = 3", r"levels\[1\]: unknown setting 'landmark'"),
        (LEVEL + "decay = nan", "decay must be a number"),
        (LEVEL + LEVEL, "'a' is taken"),
        (LEVEL.replace("5", "4"), "must be odd"),
        (LEVEL.replace("5", "43"), "from 1 to 41"),
        (LEVEL.replace("residues", "a"), "unknown track 'a'"),
        (LEVEL.replace("residues", "esm"), "unknown track 'esm'"),
        (LEVEL.replace("ww", "ovr"), "unknown machine 'ovr'"),
        (LEVEL.replace("ww = 1", "ww = 0"), "C of ww must be positive"),
        (LEVEL.replace("residues", "profile") + 'kernel = "position"', "reads only residues"),
        (LEVEL + '[ensemble]\nloss = "hinge"', "ensemble: loss must be one of"),
    ],
)
def test_a_bad_recipe_names_its_file_and_fault(tmp_path, text, cause):
    path = tmp_path / "recipe.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"recipe\.toml: .*{cause}"):
        read_recipe(path)


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    (tmp_path / "plain.toml").write_text(LEVEL)
    (tmp_path / "saved.toml").write_bytes(LEVEL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_recipe(tmp_path / "saved.toml") == read_recipe(tmp_path / "plain.toml")
