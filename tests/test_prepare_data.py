"""The steps of scripts/data/prepare.py on which a leak from a test set would depend, and its downloads."""

import shutil
from unittest import mock
from urllib.error import URLError

import numpy as np
import pytest

from scripts.data import pool, promod, sources
from scripts.data.chains import Chain
from segmenter.alphabet import AMINO_ACIDS


def random_sequence(seed, length):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


def test_rsa_and_angles_are_lent_to_the_stretch_that_matches():
    sequence = random_sequence(0, 40)
    donors = [
        Chain("long", sequence[5:30], rsa=",".join(["0.100"] * 25)),
        Chain("short", sequence[20:], rsa=",".join(["0.900"] * 20)),
    ]
    donors = [each._replace(phi=each.rsa, psi=each.rsa.replace("0.", "-")) for each in donors]
    holder, other = promod.lend_values(donors, [Chain("a", sequence), Chain("b", sequence[::-1])])
    assert holder.rsa.split(",") == ["nan"] * 5 + ["0.100"] * 25 + ["0.900"] * 10
    assert (holder.phi, holder.psi) == (holder.rsa, holder.rsa.replace("0.", "-"))
    assert other.rsa == other.phi == ""


def test_stored_clusters_are_held_out_whole(tmp_path):
    chains = [Chain(f"c{n}", random_sequence(n, 20)) for n in range(2000)]
    pool.write_clusters(tmp_path / "c.xz", {f"c{n}": f"c{n % 1200}" for n in range(2000)})
    training, validation = pool.split(chains, pool.read_clusters(tmp_path / "c.xz"), set())
    assert all(chain.cluster == f"c{int(chain.id[1:]) % 1200}" for chain in training + validation)
    assert not {chain.cluster for chain in training} & {chain.cluster for chain in validation}
    assert len(training) + len(validation) == 2000
    assert 30 < len(validation) < 100


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs MMseqs2")
def test_relatives_and_copies_of_test_chains_are_found():
    folded, repeat = random_sequence(0, 150), "SG" * 30
    relative = "".join("A" if n % 3 == 0 else letter for n, letter in enumerate(folded))
    chains = [
        Chain("relative", relative),
        Chain("piece", repeat[:30]),
        Chain("other", random_sequence(1, 150)),
    ]
    tests = [Chain("folded", folded), Chain("repeat", repeat)]
    assert pool.find_homologues(chains, tests, both_ways=False) == {"relative", "piece"}
    assert pool.find_homologues(chains, tests) == {"relative", "piece"}


def test_a_failed_download_names_the_file_and_the_way_around(tmp_path):
    offline = mock.patch("urllib.request.urlopen", side_effect=URLError("no network"))
    with offline, pytest.raises(SystemExit, match=r"netsurfp-train\.zip.*no network.*--source"):
        sources.Sources(tmp_path).file("netsurfp-train.zip")
    assert list(tmp_path.iterdir()) == []


def test_a_system_without_apt_is_told_the_way_around(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"promod3-data.*\.deb.*--packages"):
        sources.Sources(tmp_path).package("promod3-data")
