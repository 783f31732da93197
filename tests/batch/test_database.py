import pytest

from segmenter import ModelError
from segmenter.apps.mmseqs import MMseqs
from segmenter.batch import BatchError
from segmenter.profiles import DatabaseSearch
from tests.batch.conftest import Threads
from tests.batch.helpers import PROFILE_MODEL, table
from tests.families import FAMILY_SIZE, LONER, QUERIES, database_text, needs_mmseqs

pytestmark = needs_mmseqs


@pytest.mark.slow
def test_each_shard_is_searched_once_and_the_summary_gives_depths(
    batch, folder, predicted, tmp_path, monkeypatch
):
    monkeypatch.setenv("SEGMENTER_CACHE", str(tmp_path / "cache"))
    database, inputs = tmp_path / "families.fa", tmp_path / "inputs"
    database.write_text(database_text())
    inputs.mkdir()
    (inputs / "queries.fa").write_text(f">a\n{QUERIES[0]}\n>b\n{LONER}\n>c\n{QUERIES[1]}\n")
    expected = predicted("jsonl", inputs / "queries.fa", "--database", database, model=PROFILE_MODEL)
    with pytest.raises(ModelError, match="would ignore --database"):
        batch(inputs, database=database)

    searches = []
    search = MMseqs.search

    def search_until_killed(self, queries, *arguments):
        searches.append(queries)
        if len(searches) == 2:
            raise BatchError("killed")
        return search(self, queries, *arguments)

    monkeypatch.setattr(MMseqs, "search", search_until_killed)
    options = {"model": PROFILE_MODEL, "database": database, "format": "jsonl", "shard_size": 180}
    with pytest.raises(BatchError, match="killed"):
        batch(inputs, alignments=inputs / "kept", **options)
    assert batch(inputs, **options).predictions.read_bytes() == expected
    assert searches == [[QUERIES[0], LONER], [QUERIES[1]], [QUERIES[1]]]
    assert [int(row["depth"]) for row in table(folder / "summary.tsv")] == [
        FAMILY_SIZE + 1,
        1,
        FAMILY_SIZE + 1,
    ]
    assert sorted(path.name for path in (inputs / "kept").glob("*.a3m")) == ["a.a3m", "b.a3m"]

    database.write_text(f">only\n{LONER}\n")
    with pytest.raises(BatchError, match=r"the content of --database .* has changed"):
        batch(inputs, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("jobs", "workers", "threads"), [(None, 3, 21), (2, 2, 1), (6, 3, 2)])
def test_no_more_searches_run_than_fit_in_memory(batch, tmp_path, monkeypatch, jobs, workers, threads):
    def started(request):
        raise BatchError(*counts, request.runtime.threads)

    counts = []
    monkeypatch.setattr("segmenter.batch.run.count_threads", lambda: 64)
    monkeypatch.setattr("segmenter.batch.run.memory_limit", lambda: 3_500_000_000)
    monkeypatch.setattr(
        "segmenter.batch.run.LocalWorkers", lambda count, gpus: counts.append(count) or Threads(1)
    )
    monkeypatch.setattr("segmenter.batch.run.warm_up", started)
    monkeypatch.setattr(DatabaseSearch, "memory", 1_000_000_000)
    (tmp_path / "families.fa").write_text(database_text())
    with pytest.raises(BatchError) as caught:
        batch(model=PROFILE_MODEL, database=tmp_path / "families.fa", jobs=jobs)
    assert caught.value.args == (workers, threads)
