"""Whatever a run keeps and reads back may be damaged. The next run gives the clean result, or one line."""

import random
import shutil
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import pytest

from segmenter import ModelError, Protein, Runtime, SegmenterError, load_model, train
from segmenter.batch import run_batch
from segmenter.encoders import cache, esm
from segmenter.encoders.esm.weights import find_weights
from segmenter.model.bundled import BUNDLED
from segmenter.model.modelfile import read_model
from segmenter.profiles import DatabaseSearch
from segmenter.runtime import EMBEDDING_CACHE_VARIABLE
from tests.batch.conftest import Threads
from tests.batch.helpers import FIXTURES, FOUR_TARGETS
from tests.families import QUERIES, database_text
from tests.synthetic import labelled_chains, small_recipe

QUERY = Protein("a", QUERIES[0])


class Work(NamedTuple):
    run: Callable[[], object]
    begin: Callable[[], object] | None = None  # leaves the stored files; by default, `run`


def searching(folder, monkeypatch, kept=None):
    if not shutil.which("mmseqs"):
        pytest.skip("needs the program mmseqs")
    (folder / "db.fasta").write_text(database_text())

    def run():
        runtime = Runtime(cache=folder, threads=1)
        found = DatabaseSearch(folder / "db.fasta", alignments=kept, runtime=runtime).attach(QUERY)
        return found.alignment, found.profile.tobytes()

    return Work(run)


def keeping(folder, monkeypatch):
    return searching(folder, monkeypatch, folder / "kept")


def embedding(folder, monkeypatch):
    settings = read_model(BUNDLED / "esm-8m.npz")[0].encoders["esm"].settings
    encoder = esm.Esm(msgspec.structs.replace(settings, layers=(1,), precision="int8"))
    try:
        shutil.copytree(find_weights(settings, Runtime()), folder / "esm")
    except ModelError:
        pytest.skip("needs the ESM-2 8M weights from huggingface.co")

    def run():
        esm._open.cache_clear()
        return cache.encode(encoder, [QUERY], Runtime(cache=folder, weights=folder / "esm"))[0].tobytes()

    return Work(run)


def caching(folder, monkeypatch):
    monkeypatch.setenv(EMBEDDING_CACHE_VARIABLE, str(folder / "embeddings"))
    return embedding(folder, monkeypatch)


def training(folder, monkeypatch, finished=True):
    chains, recipe = labelled_chains(8), msgspec.to_builtins(small_recipe())
    recipe["levels"] = [recipe["levels"][0] | {"kernel_epochs": 0.1}]

    def run():
        return train(chains, recipe, checkpoints=folder).checksum

    def begin():
        run()
        if not finished:
            shutil.rmtree(folder / "segmenter-training" / "steps")

    return Work(run, begin)


def half_training(folder, monkeypatch):
    return training(folder, monkeypatch, finished=False)


def batching(folder, monkeypatch, task=None):
    monkeypatch.setattr("segmenter.batch.run.LocalWorkers", lambda count, gpus: Threads(1))

    def batch(**options):
        proteins = FIXTURES / "batch-v1" / "proteins.fa"
        return run_batch(proteins, folder, model=FOUR_TARGETS, format="jsonl", **options)

    def run():
        result = batch()
        files = [(folder / name).read_bytes() for name in ("predictions.jsonl", "summary.tsv", "skipped.tsv")]
        return files, result.proteins, result.residues, result.skipped, result.shards, result.model

    def begin():
        batch(shard=task, shard_size=100)
        if task is None:
            shutil.rmtree(folder / "shards")

    return Work(run, begin)


def half_batching(folder, monkeypatch):
    return batching(folder, monkeypatch, (1, 2))


def predicting(folder, monkeypatch):
    shutil.copy(FOUR_TARGETS, folder / "own.npz")

    def run():
        outputs = load_model(folder / "own.npz").predict(QUERY, targets="all").outputs
        return [(name, each.states, each.probabilities.tobytes()) for name, each in outputs.items()]

    return Work(run)


# The work, the files of one kind, and how many kinds of damage to try.
KINDS = [
    (keeping, "kept/*.a3m", 3),
    (keeping, "kept/.checksums/*", 3),
    (keeping, "kept/.database", 3),
    (searching, "databases/*/sequences*", 3),
    (searching, "databases/*/crc32", 3),
    (embedding, "networks/*/graph.onnx", 3),
    (embedding, "networks/*/crc32", 3),
    (embedding, "checksums/*", 3),
    (embedding, "esm/config.json", 9),
    (embedding, "esm/model.safetensors", 3),
    (caching, "embeddings/*/*", 3),
    (half_training, "*/tracks/*/*.npy", 3),
    (training, "*/steps/*.npz", 3),
    (training, "**/*.crc32", 3),
    (half_batching, "manifest.json", 45),
    (half_batching, "shards/plan.zip", 15),
    (half_batching, "shards/*/*.jsonl", 6),
    (half_batching, "shards/*/*.zip", 15),
    (batching, "finished.json", 30),
    (batching, "predictions.jsonl", 3),
    (batching, "*.tsv", 3),
    (predicting, "own.npz", 30),
]


def damaged(content, attempt, rng):
    """By turns: with a bit flipped, cut anywhere, and cut after a line, which leaves a file that parses."""
    place = rng.randrange(len(content))
    if attempt % 3 == 0:
        return (
            content[:place] + bytes([content[place] ^ 1 << rng.choice([0, 0, 1, 6])]) + content[place + 1 :]
        )
    return content[: place if attempt % 3 == 1 else content.rfind(b"\n", 0, place) + 1]


@pytest.mark.slow
@pytest.mark.parametrize(("start", "pattern", "attempts"), KINDS, ids=[kind[1] for kind in KINDS])
def test_damage_gives_the_clean_result_or_one_line(start, pattern, attempts, tmp_path, monkeypatch):
    folder, rng = tmp_path / "work", random.Random(pattern)
    folder.mkdir()
    run, begin = start(folder, monkeypatch)
    (begin or run)()
    stored = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    victims = sorted(path for path in folder.glob(pattern) if stored[path])
    assert victims
    clean = run()
    for attempt in range(attempts):
        shutil.rmtree(folder)
        for path, content in stored.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(damaged(content, attempt, rng) if path in victims else content)
        try:
            found = run()
        except SegmenterError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert found == clean, f"attempt {attempt}"
