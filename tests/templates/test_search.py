import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices

from segmenter import LabelledProtein, Protein
from segmenter.alphabet import AMINO_ACIDS, DSSP_STATES, RESIDUES
from segmenter.templates import families_of
from segmenter.templates.alignment import INSERTED, WIDEST_BAND, align_candidates
from segmenter.templates.index import Index
from segmenter.templates.library import (
    LONGEST_TEMPLATE,
    MARGIN,
    SEPARATOR,
    letter_codes,
    packed,
    read_library,
    templates_of,
    write_library,
)
from segmenter.templates.scoring import blosum62, query_scores
from segmenter.templates.search import find_templates
from tests.synthetic import random_sequence
from tests.templates.known import LYSOZYME, THIOREDOXIN, UBIQUITIN, mutated

BLOSUM = substitution_matrices.load("BLOSUM62")


def chain(name, sequence, states=None, **annotations):
    annotations["states"] = states or "H" * len(sequence)
    return LabelledProtein(Protein(name, sequence), annotations=annotations)


def index_of(*chains):
    return Index(packed([template for each in chains for template in templates_of(each)]))


def test_the_matrix_is_biopythons():
    codes = letter_codes(RESIDUES)
    assert blosum62()[0][np.ix_(codes, codes)].tolist() == [
        [BLOSUM[a][b] for b in RESIDUES] for a in RESIDUES
    ]


@pytest.mark.parametrize("seed", range(40))
def test_score_and_path_are_those_of_biopythons_local_aligner(seed):
    rng = np.random.default_rng(seed)
    target = random_sequence(rng.integers(60, 150), seed)
    flank = random_sequence(rng.integers(0, 12), 100 + seed)
    sequence = flank + mutated(target, rng.uniform(0, 0.6), rng, indels=rng.integers(0, 4)) + flank
    library = index_of(chain("t", target)).library
    query, scores = query_scores(sequence)
    inside = slice(WIDEST_BAND, -WIDEST_BAND)
    scores[:SEPARATOR, inside] = blosum62()[0][:SEPARATOR, query[inside]]  # without the correction
    diagonal, reach = WIDEST_BAND - MARGIN, rng.choice([8, 40, 160])
    candidate = np.array([[0, diagonal - reach, diagonal + reach, WIDEST_BAND, WIDEST_BAND + 50, 1000]])
    (hit,), places = align_candidates(candidate, query, scores, library.letters, library.starts, 1, 1.0, 1)

    aligner = PairwiseAligner(
        mode="local", substitution_matrix=BLOSUM, open_gap_score=-12, extend_gap_score=-1
    )
    assert hit[3] == aligner.score(target, sequence)
    pairs = [
        (at - WIDEST_BAND, place - MARGIN) for at, place in enumerate(places, hit[1]) if place != INSERTED
    ]
    gaps = np.diff(pairs, axis=0) - 1
    substitutions = sum(BLOSUM[sequence[at]][target[place]] for at, place in pairs)
    assert substitutions - (11 * (gaps > 0) + gaps).sum() == hit[3]
    assert (hit[4], hit[5]) == (sum(sequence[at] == target[place] for at, place in pairs), len(pairs))


def test_a_templates_labels_reach_the_residues_that_face_them():
    rng, target = np.random.default_rng(0), random_sequence(120, 1)
    states = "".join(rng.choice(list(DSSP_STATES), 120))
    rsa, psi = rng.random(120), rng.uniform(-180, 180, 120)
    index = index_of(
        chain("t", target, states[:100] + "?" * 5 + states[105:], rsa=rsa, phi=np.full(120, -70), psi=psi)
    )
    found = find_templates("GSGS" + target[:60] + "WWWWW" + target[60:], [index])
    facing = np.r_[4:64, 69:109, 114:129]
    assert np.flatnonzero(found.covered).tolist() == facing.tolist()
    assert [hit[:4] for hit in found.hits] == [("t", 5, 129, 1.0)]
    rows, known = found.features[facing], np.r_[0:100, 105:120]
    assert "".join(DSSP_STATES[at] for at in rows[:, :8].argmax(axis=1)) == states[:100] + states[105:]
    assert np.abs(rows[:, 9] / 4 + 0.25 - rsa[known]).max() <= 1 / 28 + 1e-6
    errors = (np.degrees(np.arctan2(rows[:, 13], rows[:, 14])) - psi[known] + 180) % 360 - 180
    assert np.abs(errors).max() <= 11.25 + 1e-3
    assert not found.features[~found.covered].any()


def test_a_template_that_is_too_close_is_hidden_in_every_register():
    rng, unit = np.random.default_rng(0), random_sequence(70, 2)
    repeats = "".join(mutated(unit, 0.2, rng) for _ in range(5))
    index = index_of(chain("itself", repeats), chain("relative", mutated(repeats, 0.4, rng)))
    assert find_templates(repeats, [index]).best.name == "itself"
    assert {hit.name for hit in find_templates(repeats, [index], 0.98).hits} == {"relative"}
    assert not find_templates(repeats, [index], 0.2).hits


def test_a_template_past_the_longest_is_used_whole_without_overflow():
    giant = random_sequence(2 * LONGEST_TEMPLATE - 1, 3)
    found = find_templates(giant, [index_of(chain("giant", giant))])
    assert found.coverage == 1 and {hit.identity for hit in found.hits} == {1}


def test_a_library_file_gives_back_what_was_written(tmp_path):
    library = index_of(chain("é 1", UBIQUITIN, rsa=np.linspace(0, 1, 76)), chain("b", LYSOZYME)).library
    with (tmp_path / "a.npz").open("wb") as stream:
        write_library(library, stream)
    with (tmp_path / "a.npz").open("rb") as stream:
        again = read_library(stream)
    assert again.name_list() == ["é 1", "b"]
    assert all(a.dtype == b.dtype and np.array_equal(a, b) for a, b in zip(again, library, strict=True))


def test_families_join_relatives_however_many_but_not_a_shared_motif():
    rng, motif = np.random.default_rng(0), random_sequence(30, 9)
    founders = [motif + random_sequence(150, seed) for seed in range(3)]
    sequences = [mutated(founders[0], 0.02, rng) for _ in range(250)]
    sequences += [founders[1], mutated(founders[1], 0.45, rng, indels=2), founders[2], "MK"]
    assert families_of(sequences).tolist() == [0] * 250 + [1, 1, 2, 3]
    assert families_of(sequences[250:], min_identity=0.8).tolist() == [0, 1, 2, 3]


def test_every_domain_and_repeat_of_a_long_chain_is_found(bundled):
    rng = np.random.default_rng(0)
    domains = [mutated(each, 0.3, rng, indels=1) for each in (UBIQUITIN, THIOREDOXIN, LYSOZYME) * 100]
    linker = "GSPASEAPGSTESGAP"
    covered, start = find_templates(linker.join(domains), bundled).covered, 0
    for domain in domains:
        assert covered[start : start + len(domain)].mean() > 0.6
        start += len(domain) + len(linker)


def invented(letters, weights, length, seed):
    shares = np.array(weights) / sum(weights)
    return "".join(np.random.default_rng(seed).choice(list(letters), length, p=shares))


def coiled_coil(seed):
    rng = np.random.default_rng(seed)
    heptad = ("LIVMAN", "EKQARS", "EKQADS", "LLLAMI", "EEKQR", "KEQASR", "EKKRQ")
    return "".join(rng.choice(list(letters)) for _ in range(25) for letters in heptad)


def membrane_helices(seed):
    helices = (
        invented("LIVFAGMWST", (25, 14, 14, 12, 12, 8, 4, 3, 4, 4), 22, 10 * seed + n) for n in range(7)
    )
    return "".join(helix + random_sequence(8, 100 * seed + n) for n, helix in enumerate(helices))


DECOYS = {
    "homopolymers": [letter * 400 for letter in AMINO_ACIDS + "X"],
    "short repeats": [unit * 80 for unit in ("GS", "EK", "PAT", "GGGGS", "QQQP", "RS", "EAAAK")],
    "low complexity": [invented("SPEKGQ", (3, 3, 3, 2, 1, 1), 300, seed) for seed in range(20)],
    "coiled coils": [coiled_coil(seed) for seed in range(20)],
    "membrane helices": [membrane_helices(seed) for seed in range(20)],
    "tags": [
        tag + random_sequence(60, seed) + "LEHHHHHH"
        for seed, tag in enumerate(
            (
                "MGSSHHHHHHSSGLVPRGSHM",
                "MHHHHHHSSGVDLGTENLYFQSM",
                "MGSSHHHHHHSSGLVPRGSHMASMTGGQQMGRGS",
                "MRGSHHHHHHGS",
            )
        )
    ],
}


@pytest.mark.parametrize("kind", DECOYS)
def test_a_sequence_without_relatives_finds_no_template(bundled, kind):
    assert [hit for sequence in DECOYS[kind] for hit in find_templates(sequence, bundled).hits] == []
