import io
import pickle
import shutil

import numpy as np
import pytest

from segmenter import InputError, Protein
from segmenter.profiles import read_profile
from segmenter.profiles.files import ProfileSource

SEQUENCE = "MSEELLKKALELAEKLGDPNGKTVVVTIEGDKVTYEVNGSPEEAREILRKWAEEHGAQPS"


def test_the_protein_keeps_its_identity(inputs):
    source = pickle.loads(pickle.dumps(ProfileSource(inputs / "inserts.a3m")))
    protein = source.attach(Protein("mine", SEQUENCE, "about it"))
    assert (protein.id, protein.description, len(protein.alignment)) == ("mine", "about it", 3)
    np.testing.assert_array_equal(protein.profile, read_profile(inputs / "inserts.a3m").profile)


@pytest.mark.parametrize(
    ("name", "sequence", "message"),
    [
        ("wrong_query.a3m", SEQUENCE, "position 1 the sequence has M and the profile has S"),
        ("wrong_query.pssm", SEQUENCE, "position 21 the sequence has G"),
        ("width4.pssm", SEQUENCE[:50], r"position 51 the sequence has nothing .*\(50 residues against 60\)"),
        ("width4.pssm", SEQUENCE + "A", "position 61 .* the profile has nothing"),
        ("width4.pssm", "X" + SEQUENCE[1:], "position 1 the sequence has X"),
    ],
)
def test_a_mismatch_names_the_first_position(name, sequence, message, inputs):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        ProfileSource(inputs / name).attach(Protein("a", sequence))


@pytest.mark.parametrize("rare", "OUBZJ*")
def test_x_stands_for_a_rare_residue(rare, inputs, tmp_path):
    text = (inputs / "width4.pssm").read_text().replace("    1 M", "    1 X")
    (tmp_path / "a.pssm").write_text(text)
    protein = ProfileSource(tmp_path).attach(Protein("a", rare + SEQUENCE[1:]))
    assert protein.sequence[0] == rare
    np.testing.assert_array_equal(protein.profile, read_profile(io.BytesIO(text.encode())).profile)


@pytest.mark.parametrize(
    ("record", "file"),
    [
        ("a.1", "a.1.a3m"),
        ("a", "A.A3M"),
        ("sp|X0TST1|DEMO_SYNTH", "sp_X0TST1_DEMO_SYNTH.a3m"),
        ("sp|X0TST1|DEMO_SYNTH", "X0TST1.a3m.gz"),
        ("dom/1-60", "dom_1-60.fasta"),
    ],
)
def test_files_are_found_by_id(record, file, inputs, tmp_path):
    shutil.copy(inputs / "inserts.a3m", tmp_path / file)
    shutil.copy(inputs / "wrong_query.a3m", tmp_path / "other.a3m")
    assert len(ProfileSource(tmp_path).attach(Protein(record, SEQUENCE)).alignment) == 3


def test_an_alignment_is_preferred_to_the_model_made_from_it(inputs, tmp_path):
    for name, file in [("stars.hhm", "a.hhm"), ("inserts.a3m", "a.a3m"), ("plain.fa", "a.fasta")]:
        shutil.copy(inputs / name, tmp_path / file)
    assert len(ProfileSource(tmp_path).attach(Protein("a", SEQUENCE)).alignment) == 3


def test_the_input_file_is_not_its_own_profile(inputs, tmp_path, monkeypatch):
    shutil.copy(inputs / "plain.fa", tmp_path / "a.fasta")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no profile for a"):
        ProfileSource(tmp_path).attach(Protein("a", SEQUENCE, source="a.fasta"))


def test_missing_profiles_say_what_to_do(inputs, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        ProfileSource(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no profiles"):
        ProfileSource(tmp_path)
    shutil.copy(inputs / "width4.pssm", tmp_path / "a.pssm")
    with pytest.raises(InputError, match=r"no profile for b; add b\.pssm"):
        ProfileSource(tmp_path).attach(Protein("b", SEQUENCE))


def test_numbered_files_are_found_by_header_or_sequence(tmp_path):
    first, second, third = SEQUENCE, SEQUENCE[::-1], SEQUENCE[5:]
    (tmp_path / "0.a3m").write_text(f">1 counted from one\n{first}\n>hit\n{first}\n\0")
    (tmp_path / "1.a3m").write_text(f">ss_pred\n{'C' * 60}\n>sp|P2|TWO\n{second}\n>hit\n{second}\n")
    (tmp_path / "2.a3m").write_text(f"#55\t1\n>101\n{third[:30]}\n{third[30:]}\n>hit\n{third}\n")
    (tmp_path / "3.a3m").write_bytes(b"\x1f\x8b broken")
    source = ProfileSource(tmp_path)
    for name, sequence in [("1", first), ("P2", second), ("colabfold", third)]:
        assert source.attach(Protein(name, sequence)).alignment[1] == ("hit", sequence)
    with pytest.raises(InputError, match=r"1\.a3m: the profile does not match P2"):
        source.attach(Protein("P2", SEQUENCE[9:]))


def test_many_are_attached_in_order_and_the_rest_reported(inputs, tmp_path):
    shutil.copy(inputs / "width4.pssm", tmp_path / "a.pssm")
    proteins = [Protein("b", SEQUENCE, source="in.fa", line=3), Protein("a", SEQUENCE)]
    skipped = []
    assert [p.id for p in ProfileSource(tmp_path).attach_many(proteins, skipped.append)] == ["a"]
    assert [(s.id, s.source, s.line) for s in skipped] == [("b", "in.fa", 3)]
    with pytest.raises(InputError, match="no profile for b"):
        list(ProfileSource(tmp_path).attach_many(proteins))


def test_a_numbered_alignment_goes_to_its_own_query_and_not_to_a_hit(tmp_path):
    relative = "A" + SEQUENCE[1:]
    (tmp_path / "0.a3m").write_text(f">1\n{SEQUENCE}\n")
    (tmp_path / "1.a3m").write_text(f">2\n{relative}\n>hit\n{SEQUENCE}\n")
    assert ProfileSource(tmp_path).attach(Protein("1", SEQUENCE)).depth == 1


def test_an_empty_file_does_not_hide_a_good_one(inputs, tmp_path):
    (tmp_path / "a.pssm").touch()
    shutil.copy(inputs / "inserts.a3m", tmp_path / "a.a3m")
    assert ProfileSource(tmp_path).attach(Protein("a", SEQUENCE)).depth == 3
