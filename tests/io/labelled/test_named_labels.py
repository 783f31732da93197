"""Annotations other than states: a user's own, membrane topology and angles."""

import random
import string
import tarfile

import numpy as np
import pytest

from segmenter import InputError, InputWarning
from segmenter.alphabet import AMINO_ACIDS
from segmenter.inputs.labelled import as_chains, read_labelled
from segmenter.targets import Annotation
from tests.evaluation.test_topology import totals

SEQUENCE = "MKVWAADNRQFYWKRDNAVFMKVWAADNRQ"


def letters(path, name, **options):
    return ["".join(chain.annotations[name]) for chain in read_labelled(path, **options)]


def three_line(*labels):
    return "".join(f">p{n}\n{(SEQUENCE * 9)[: len(each)]}\n{each}\n" for n, each in enumerate(labels))


@pytest.mark.parametrize(
    "text",
    [
        ">a\nMKVWAADN\nnnNN-?1n\n>b\nWYFD\nKKKK\n",
        "# note\n>a\nMKVWA\nADN\nnnNN-\n?1n\n\n>b\nWYFD\nK K K K\n",
        ">a\nMKV\nWAA\nDN*\nnnNN-?1n\n>b\nWYFD\nKKKK",
        "id,sequence,site,target\na,MKVWAADN,nnNN-?1n,kinase\nb,WYFD,KKKK,other\n",
        "seq\tSite\nMKVWAADN\tn n N N - nan 1.0 n\nWYFD\t['K', 'K', 'K', 'K']\n",
        "seq,mask,site\nMKVWAADN,11111011,nnNN-x1n\nWYFD,,KKKK\n",
        "id,aa,site\na,M,n\na,K,n\na,V,N\na,W,N\na,A,-\na,A,\na,D,1.0\na,N,n\nb,W,K\nb,Y,K\nb,F,K\nb,D,K\n",
    ],
)
def test_own_labels_read_the_same_in_every_layout(text, write):
    assert letters(write("x", text), "site", labels="site") == ["nnNN-?1n", "KKKK"]


@pytest.mark.parametrize("layout", ["three lines", "table"])
def test_any_printable_character_is_a_label(layout, write):
    rng, alphabet = random.Random(0), string.digits + string.ascii_letters + string.punctuation
    labels = [first + "".join(rng.choices(alphabet, k=rng.randrange(30))) for first in alphabet]
    sequences = ["".join(rng.choices(AMINO_ACIDS, k=len(each))) for each in labels]
    if layout == "table":
        rows = (
            f'{one},"{each.replace(chr(34), 2 * chr(34))}"\n'
            for one, each in zip(sequences, labels, strict=True)
        )
        text = "sequence,site\n" + "".join(rows)
    else:
        text = "".join(f">p\n{one}\n{each}\n" for one, each in zip(sequences, labels, strict=True))
    assert letters(write("x", text), "site", labels="site") == labels


@pytest.mark.parametrize("name", ["label", "mask", "name"])
def test_the_named_column_has_no_other_role(name, write):
    (chain,) = read_labelled(write("t.csv", f"sequence,{name}\nMKV,010\n"), labels=name)
    assert (chain.protein.id, list(chain.annotations)) == ("t_1", [name])
    assert "".join(chain.annotations[name]) == "010"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">a\nMKVW\nnnN\n", "line 3: a has 4 residues but 3 site values"),
        (">a\nMKVW\nnnNN\n>b\nMKV\n", "line 4: b has no line of site labels"),
        (">a\nMKVW\nnn\N{DEGREE SIGN}N\n", "line 3: .* position 3 .* one ASCII character"),
        ("seq,site\nMKV,in TM out\n", "line 2: .*'in' at position 1"),
        ("seq,site\nMKVWAADN,1.11E+06\n", "format the column as text"),
        ("seq,label\nMKV,010\n", "a column site, but this starts 'seq,label'"),
        ("seq,states\nMKV,CHC\n", r"no labels named 'site' \(it has states\)"),
    ],
)
def test_faults_in_own_labels(text, cause, write):
    with pytest.raises(InputError, match=cause):
        read_labelled(write("x", text), labels="site")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (three_line("i" * 30 + "M" * 21 + "o" * 47), "use 'M i o'"),
        (three_line("i" * 30, "i" * 40, "i" * 10 + "M" * 21 + "o" * 47), "'M' at position 11"),
        (three_line("S" * 22 + "-" * 60, "-" * 50), "long runs of S would be bends"),
        (three_line("I" * 50), "long runs of I"),
        (three_line(*["--B--BB---" * 9] * 3), r"no helix \(H\) or strand \(E\)"),
        (three_line("0001112000111"), "could mean anything"),
        (f"seq,label\n{SEQUENCE},{'S' * 20 + '.' * 10}\n", "long runs of S"),
        ("seq,label\nMKV,010\n", "'0' at position 1"),
    ],
)
def test_labels_that_do_not_fit_are_refused_with_the_option(text, cause, write):
    with pytest.raises(InputError, match=f"{cause}.*--labels NAME"):
        read_labelled(write("x", text))


def test_odd_states_are_believed_once_they_are_named(write):
    path = write("x", three_line("S" * 22 + "-" * 3))
    assert letters(path, "states", labels="states") == ["S" * 22 + "CCC"]


def test_the_caller_is_told_how_labels_were_read(write):
    sites, lines = write("sites.3line", three_line("0010000")), []
    tables = [write(f"{n}.csv", "seq,ss\nMKV,CHE\n") for n in range(3)]
    as_chains([sites, *tables], expects_disorder=True, progress=lines.append)
    assert lines[0] == (
        f"read the labels of {sites} as disorder (1 disordered, 0 ordered); "
        "if they are something else, name them with --labels NAME"
    )
    assert "0.csv and 2 more as secondary structure" in lines[1]
    as_chains(sites, labels="site", progress=lines.append)
    assert lines[2:] == [f"read the labels of {sites} as site"]


def test_the_column_of_a_new_built_in_annotation_is_read(write, monkeypatch):
    new = [Annotation("lipid", "YN", headings=("lipid_contact",), synonyms={"1": "Y"}), Annotation("depth")]
    monkeypatch.setattr("segmenter.io.labelled.chains.known_annotations", lambda: {a.name: a for a in new})
    (chain,) = read_labelled(write("t.tsv", "seq\tLipid contact\tdepth\nMKV\tN1?\t-2,nan,7.5\n"))
    assert "".join(chain.annotations["lipid"]) == "NY?"
    np.testing.assert_array_equal(chain.annotations["depth"], [-2, np.nan, 7.5])


def test_columns_of_topology_and_angles(write):
    (chain,) = read_labelled(
        write("t.tsv", "seq\tss\ttopology\tphi\tpsi\nMKV\tCHE\tiMo\t360 -60 \N{MINUS SIGN}120\t1,2,nan\n")
    )
    assert "".join(chain.annotations["topology"]) == "IMO"
    np.testing.assert_array_equal(chain.annotations["phi"], [np.nan, -60, -120])
    np.testing.assert_array_equal(chain.annotations["psi"], [1, 2, np.nan])


@pytest.mark.parametrize(("angle", "cause"), [("-1.05", "in radians"), ("300", "runs from -180 to 180")])
def test_angles_on_another_scale_are_refused(angle, cause, write):
    with pytest.raises(InputError, match=cause):
        read_labelled(write("t.csv", f"seq,phi\n{SEQUENCE},{f'{angle} ' * 30}\n"))


def test_a_table_that_uses_a_new_heading_for_something_else_still_opens(write):
    with pytest.warns(InputWarning, match="The column topology was ignored"):
        (chain,) = read_labelled(write("t.csv", "seq,ss,topology\nMKV,CHE,3.40.50\n"))
    assert (chain.states, list(chain.annotations)) == ("CHE", ["states"])


def test_deeptmhmm(inputs, write):
    assert letters(inputs / "topology.3line", "topology") == [
        "I" * 76,
        "S" * 20 + "O" * 40 + "M" * 21 + "I" * 28,
    ]
    assert letters(write("x", ">b | BETA\nMKVWAADN\nSSPBBOBP\n"), "topology") == ["SSIBBOBI"]
    assert read_labelled(write("x", ">b | GLOB\nMKVWAADN\nCHHHHCEC\n"))[0].states == "CHHHHCEC"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (("UU1HHh22Bb1", "SS222", "111"), ["??IMMMOOBBI", "SSOOO", "III"]),
        (("iHHoB", "SSo"), ["IMMOB", "SSO"]),
    ],
)
def test_tmbed(written, meant, write):
    assert letters(write("x", three_line(*written)), "topology") == meant


@pytest.mark.parametrize(
    ("written", "meant"), [("111111", "IIIIII"), ("iiMMoo", "IIMMOO"), ("SSSOOO", "SSSOOO")]
)
def test_topology_that_could_be_something_else_is_read_once_it_is_named(written, meant, write):
    assert letters(write("x", three_line(written)), "topology", labels="topology") == [meant]


@pytest.mark.slow
def test_tmbeds_files_give_the_counts_of_its_abstract(shared_data, write):
    with tarfile.open(shared_data / "tmbed.tar.xz") as archive:
        files = {
            each.name: write(each.name, archive.extractfile(each).read()) for each in archive if each.isfile()
        }
    left_out = set(files["tmbed/blacklist.txt"].read_text().replace(">", "").split())

    def topologies(suffix):
        chains = read_labelled([path for name, path in sorted(files.items()) if name.endswith(suffix)])
        return {each.protein.id: "".join(each.annotations["topology"].tolist()) for each in chains}

    observed, predicted = topologies(".fasta"), topologies(".pred")
    kept = sorted(observed.keys() - left_out)
    counts = totals((observed[name], predicted[name]) for name in kept)
    assert (counts["helical_found"], counts["barrel_found"]) == ((557, 571), (53, 57))
    assert counts["membrane_false"] == (30, 5_654)
