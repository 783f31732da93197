"""Build the training and test tables from the public data sets, without homologues of test chains.

python -m scripts.data.prepare OUT [--source DIR] [--packages DIR] [--parts PART...] [--search]
"""

import argparse
import lzma
import shutil
import sys
from functools import cached_property
from pathlib import Path

from scripts.data import candidates, pool, promod, readers, swissprot, tmbed
from scripts.data.chains import (
    LABEL_COLUMNS,
    STATE_COLUMNS,
    TOPOLOGY_COLUMNS,
    Chain,
    distinct,
    shuffled,
    write_fasta,
    write_table,
)
from scripts.data.sources import DATA, MANIFEST, Sources, checksum

POOL_HOMOLOGUES = DATA / "pool-homologues.txt.xz"
POOL_CLUSTERS = DATA / "pool-clusters.txt.xz"
TOPOLOGY_HOMOLOGUES = DATA / "topology-homologues.txt"
CHECKSUMS = DATA / "prepared.sha256"
TEST_FILES = {"cb513": "CB513_HHblits.csv", "ts115": "TS115_HHblits.csv", "casp12": "CASP12.csv"}
PARTS = ("tests", "pool", "recent", "topology", "swissprot", "unlabelled", "candidates", "proteome")


class Preparation:
    """The parts of the work, and the sets that several of them read."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.out: Path = options.out
        sources = Sources(self.out / "downloads", options.source, options.packages)
        self.file, self.package = sources.file, sources.package
        self.search: bool = options.search
        self.written: list[Path] = []

    def tests(self) -> None:
        """The test sets of states, with JPred4's blind domains and their profiles."""
        folder = self.out / "jpred-blind"
        folder.mkdir(exist_ok=True)
        for name, content in self.jpred["blind"].items():
            (folder / name).write_bytes(content)
        for name, chains in self.state_tests.items():
            self.write(name, chains, STATE_COLUMNS)

    def pool(self) -> None:
        """The tables that train the current models, their further test sets, and ProMod3's profiles."""
        copies = {
            "promod-cb513": promod.copies(self.promod_chains, self.state_tests["cb513"]),
            "promod-test2018": promod.copies(self.promod_chains, self.further_tests["test2018"]),
        }
        for name, chains in (self.further_tests | copies).items():
            self.write(name, chains, LABEL_COLUMNS)
        for name, chains in self.pooled.items():
            self.write(name, chains, (*LABEL_COLUMNS, "cluster"))
        ids = [chain.id for chain in _joined(self.pooled | copies) if chain.id.startswith("promod-")]
        self.promod.write_profiles(self.out / "promod-profiles.npz", list(dict.fromkeys(ids)))

    def recent(self) -> None:
        """Structures newer than the library of templates. Their relatives stay in every other set."""
        for part, chains in readers.read_recent(self.file("pdb-2020-2022.tsv.xz")).items():
            self.write(f"recent-{part}", chains, STATE_COLUMNS)

    def topology(self) -> None:
        """TMbed's fold 0 to test, its fold 1 to validate, the rest to train, and its own predictions."""
        test, validation, *others = (self.tmbed[f"cv_0{fold}_a.fasta"] for fold in tmbed.FOLDS)
        sets = {"topology-validation": validation, "topology-train": [c for fold in others for c in fold]}
        if self.search:
            TOPOLOGY_HOMOLOGUES.write_text(_lines(pool.find_homologues(_joined(sets), test)))
        dropped = set(TOPOLOGY_HOMOLOGUES.read_text().split())
        sets = {name: [chain for chain in part if chain.id not in dropped] for name, part in sets.items()}
        sets |= {
            "tmbed-test": test,
            "tmbed-sample": tmbed.sample(test),
            "tmbed-predicted": self.tmbed["cv_00.pred"],
        }
        for name, chains in sets.items():
            self.write(name, shuffled(chains), TOPOLOGY_COLUMNS)

    def swissprot(self) -> None:
        write_fasta(self.out / "swissprot.fasta", self.proteins)
        self.written.append(self.out / "swissprot.fasta")

    def unlabelled(self) -> None:
        """Varied proteins for a large model to label, none related to a chain that no encoder may see."""
        varied = swissprot.representatives(self.proteins)
        held_out = [chain for chain in self.pooled["train"] if pool.is_held_out(chain.cluster)]
        unseen = self.all_tests + self.pooled["validation"] + held_out
        dropped = pool.find_homologues(varied, unseen, both_ways=False)
        kept = [protein for protein in varied if protein.id not in dropped]
        write_fasta(self.out / "unlabelled.fasta", kept)
        print(f"unlabelled.fasta: {len(kept)} proteins, {sum(len(each.sequence) for each in kept)} residues")

    def candidates(self) -> None:
        """Proteins for a model to label with topology, none related to TMbed's test or validation fold."""
        chosen = candidates.for_topology(self.proteins)
        unseen = self.tmbed["cv_00_a.fasta"] + self.tmbed["cv_01_a.fasta"]
        dropped = pool.find_homologues(chosen, unseen, both_ways=False)
        kept = [protein for protein in chosen if protein.id not in dropped]
        write_fasta(self.out / "candidates.fasta", kept)
        print(f"candidates.fasta: {len(kept)} proteins, {sum(len(each.sequence) for each in kept)} residues")

    def proteome(self) -> None:
        """A proteome's worth of sequences, for timings."""
        shutil.copyfile(self.package("mmseqs2-examples"), self.out / "proteome.fasta.gz")

    @cached_property
    def pooled(self) -> dict[str, list[Chain]]:
        trizod_validation = readers.read_trizod(self.file("trizod-valid.jsonl.xz"))
        netsurfp = readers.read_netsurfp(self.file("netsurfp-train.zip"))
        sources = (
            promod.lend_values(self.promod_chains, netsurfp),
            self.promod_chains,
            trizod_validation + readers.read_trizod(self.file("trizod-train.jsonl.xz")),
            self.chezod[0],
        )
        chains = [
            chain for part in sources for chain in distinct(part) if len(chain.sequence) >= pool.MIN_LENGTH
        ]
        if self.search:
            found = pool.find_homologues(chains, self.all_tests)
            POOL_HOMOLOGUES.write_bytes(lzma.compress(_lines(found).encode()))
        dropped = set(lzma.decompress(POOL_HOMOLOGUES.read_bytes()).decode().split())
        chains = [chain for chain in chains if chain.id not in dropped]
        if self.search:
            pool.write_clusters(POOL_CLUSTERS, pool.find_clusters(chains))
        parts = pool.split(
            chains, pool.read_clusters(POOL_CLUSTERS), {chain.id for chain in trizod_validation}
        )
        return dict(zip(("train", "validation"), parts, strict=True))

    @cached_property
    def state_tests(self) -> dict[str, list[Chain]]:
        return {name: readers.read_test_set(name, self.file(file)) for name, file in TEST_FILES.items()}

    @cached_property
    def further_tests(self) -> dict[str, list[Chain]]:
        return {
            "test2018": readers.read_test2018(self.file("test2018.csv")),
            "caid3": readers.read_caid(self.file("caid3-disorder-pdb.fasta")),
            "chezod-test": self.chezod[1],
        }

    @cached_property
    def all_tests(self) -> list[Chain]:
        return _joined(self.state_tests | self.further_tests) + readers.jpred_chains(self.jpred["blind"])

    @cached_property
    def chezod(self) -> tuple[list[Chain], list[Chain]]:
        return readers.read_chezod(self.file("chezod.fasta.xz"))

    @cached_property
    def jpred(self) -> dict[str, dict[str, bytes]]:
        return readers.read_jpred(self.file("jpred4.tar.xz"), MANIFEST["files"]["jpred4.tar.xz"]["folder"])

    @cached_property
    def tmbed(self) -> dict[str, list[Chain]]:
        return tmbed.read(self.file("tmbed.tar.xz"))

    @cached_property
    def promod(self) -> promod.StructureDatabase:
        return promod.StructureDatabase(self.package("promod3-data"))

    @cached_property
    def promod_chains(self) -> list[Chain]:
        return [chain for chain in distinct(self.promod.chains()) if len(chain.sequence) >= pool.MIN_LENGTH]

    @cached_property
    def proteins(self) -> list[Chain]:
        return swissprot.read(self.package("metastudent-data"))

    def write(self, name: str, chains: list[Chain], columns: tuple[str, ...]) -> None:
        self.written.append(self.out / f"{name}.tsv")
        write_table(self.written[-1], chains, columns)

    def check(self) -> None:
        """Compare what was written with the stored checksums, or after a search, store them."""
        stored = {name: value for value, name in map(str.split, CHECKSUMS.read_text().splitlines())}
        found = {path.name: checksum(path) for path in self.written}
        if self.search:
            CHECKSUMS.write_text("".join(f"{value}  {name}\n" for name, value in (stored | found).items()))
        elif changed := [name for name in found if found[name] != stored.get(name)]:
            sys.exit(f"{', '.join(changed)}: not as in {CHECKSUMS}, so a source file has changed")


def _joined(sets: dict[str, list[Chain]]) -> list[Chain]:
    return [chain for chains in sets.values() for chain in chains]


def _lines(names: set[str]) -> str:
    return "".join(f"{name}\n" for name in sorted(names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="folder for the prepared sets")
    parser.add_argument("--source", type=Path, help="folder that holds the files of data/manifest.toml")
    parser.add_argument("--packages", type=Path, help="folder that holds its Debian packages, as .deb files")
    parser.add_argument(
        "--parts", nargs="+", choices=PARTS, default=PARTS, help="what to prepare (default: all)"
    )
    parser.add_argument("--search", action="store_true", help="rebuild the lists in data/ with MMseqs2")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    preparation = Preparation(options)
    for part in PARTS:
        if part in options.parts:
            getattr(preparation, part)()
    preparation.check()


if __name__ == "__main__":
    main()
