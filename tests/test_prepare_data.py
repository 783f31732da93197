"""The steps of scripts/prepare_data.py on which a leak from a test set would depend, and its downloads."""

import importlib
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.error import URLError

import numpy as np
import pytest

from segmenter.alphabet import AMINO_ACIDS


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    names = ("chains", "pool", "promod", "sources")
    return SimpleNamespace(**{name: importlib.import_module(f"preparation.{name}") for name in names})


def random_sequence(seed, length):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


def test_rsa_and_angles_are_lent_to_the_stretch_that_matches(parts):
    sequence, chain = random_sequence(0, 40), parts.chains.Chain
    donors = [
        chain("long", sequence[5:30], rsa=",".join(["0.100"] * 25)),
        chain("short", sequence[20:], rsa=",".join(["0.900"] * 20)),
    ]
    donors = [each._replace(phi=each.rsa, psi=each.rsa.replace("0.", "-")) for each in donors]
    holder, other = parts.promod.lend_values(donors, [chain("a", sequence), chain("b", sequence[::-1])])
    assert holder.rsa.split(",") == ["nan"] * 5 + ["0.100"] * 25 + ["0.900"] * 10
    assert (holder.phi, holder.psi) == (holder.rsa, holder.rsa.replace("0.", "-"))
    assert other.rsa == other.phi == ""


def test_stored_clusters_are_held_out_whole(parts, tmp_path):
    chains = [parts.chains.Chain(f"c{n}", random_sequence(n, 20)) for n in range(2000)]
    parts.pool.write_clusters(tmp_path / "c.xz", {f"c{n}": f"c{n % 1200}" for n in range(2000)})
    training, validation = parts.pool.split(chains, parts.pool.read_clusters(tmp_path / "c.xz"), set())
    assert all(chain.cluster == f"c{int(chain.id[1:]) % 1200}" for chain in training + validation)
    assert not {chain.cluster for chain in training} & {chain.cluster for chain in validation}
    assert len(training) + len(validation) == 2000
    assert 30 < len(validation) < 100


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs MMseqs2")
def test_relatives_and_copies_of_test_chains_are_found(parts):
    folded, repeat, chain = random_sequence(0, 150), "SG" * 30, parts.chains.Chain
    relative = "".join("A" if n % 3 == 0 else letter for n, letter in enumerate(folded))
    pool = [chain("relative", relative), chain("piece", repeat[:30]), chain("other", random_sequence(1, 150))]
    tests = [chain("folded", folded), chain("repeat", repeat)]
    assert parts.pool.find_homologues(pool, tests, both_ways=False) == {"relative", "piece"}
    assert parts.pool.find_homologues(pool, tests) == {"relative", "piece"}


def test_a_failed_download_names_the_file_and_the_way_around(parts, tmp_path):
    offline = mock.patch("urllib.request.urlopen", side_effect=URLError("no network"))
    with offline, pytest.raises(SystemExit, match=r"flip-splits\.zip.*no network.*--source"):
        parts.sources.Sources(tmp_path).file("flip-splits.zip")
    assert list(tmp_path.iterdir()) == []


def test_a_system_without_apt_is_told_the_way_around(parts, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"promod3-data.*\.deb.*--packages"):
        parts.sources.Sources(tmp_path).package("promod3-data")
