"""The choice of templates reaches the workers, and is part of what a folder records."""

import json
import shutil

import pytest

from segmenter import InputError, InputWarning
from segmenter.batch import BatchError
from tests.batch.helpers import TEMPLATE_MODEL, table
from tests.synthetic import random_sequence

pytestmark = pytest.mark.slow

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
DESIGN = random_sequence(80, 5)


@pytest.fixture
def queries(tmp_path):
    (tmp_path / "queries.fa").write_text(f">ubiquitin\n{UBIQUITIN}\n>design\n{DESIGN}\n")
    return tmp_path / "queries.fa"


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "solved.tsv").write_text(
        f"id\tsequence\tstates\nsolved\t{DESIGN}\t{'HHHHHHHC' * 10}\n"
    )
    return tmp_path / "own"


@pytest.fixture
def run(batch, queries):
    return lambda **options: batch(queries, model=TEMPLATE_MODEL, format="tsv", shard_size=1, **options)


def test_each_choice_gives_what_predict_does(run, queries, tmp_path, predicted):
    found = set()
    for flags, options in [
        ([], {}),
        (["--no-templates"], {"templates": False}),
        (["--max-identity=0.5"], {"max_identity": 0.5}),
    ]:
        result = run(folder=tmp_path / str(len(found)), **options)
        found.add(result.predictions.read_bytes())
        assert result.predictions.read_bytes() == predicted("tsv", queries, *flags, model=TEMPLATE_MODEL)
    assert len(found) == 3


def test_the_users_templates_reach_a_cluster(run, own, folder, queries, in_process_client, predicted):
    expected = predicted("tsv", queries, "--templates", own, model=TEMPLATE_MODEL)
    (own / "broken.tsv").write_text("id\tsequence\tstates\nshort\tMKT\tH\n")
    with pytest.warns(InputWarning, match=r"skipped the template .*broken\.tsv") as caught:
        assert run(templates=own, client=in_process_client).predictions.read_bytes() == expected
    assert sum("broken" in str(warning.message) for warning in caught) == 1
    assert table(folder / "summary.tsv")[1]["template"] == "solved"


def test_templates_are_compared_by_content(run, own, folder, tmp_path):
    run(templates=own, max_identity=1, shard=(1, 2))
    recorded = json.loads((folder / "manifest.json").read_text())
    assert (recorded["templates"]["name"], recorded["max_identity"]) == (f"{own} and the bundled library", 1)
    moved = shutil.copytree(own, tmp_path / "moved")
    (own / "solved.tsv").write_text((own / "solved.tsv").read_text().replace("H", "E"))
    for options, reason in [
        ({"templates": own, "max_identity": 1}, "the content of --templates .* has changed"),
        ({"max_identity": 1}, "--templates was .*own and the bundled library and is now the bundled library"),
        ({"templates": moved}, "--max-identity was 1.0 and is now not given"),
    ]:
        with pytest.raises(BatchError, match=f"cannot resume: {reason}"):
            run(**options)
    assert run(templates=moved, max_identity=1).computed == 1


def test_results_are_not_written_among_the_templates(run, own):
    with pytest.raises(InputError, match="would be read as templates"):
        run(templates=own, folder=own / "results")
