"""Each awkward FASTA file in tests/inputs, through the whole command."""

import csv
import io
import re
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from segmenter.cli import main
from tests.io.predictions import CHAIN


@pytest.fixture
def predict(inputs, tiny_model_path, capsys):
    def run(name, *options):
        code = main(
            ["predict", str(inputs / name), "-m", str(tiny_model_path), "-f", "tsv", *map(str, options)]
        )
        out, err = capsys.readouterr()
        rows = list(csv.DictReader(io.StringIO(out), delimiter="\t"))
        return SimpleNamespace(code=code, out=out, err=err, rows=rows)

    return run


def column(result, name):
    return [row[name] for row in result.rows]


def ids(result):
    return list(dict.fromkeys(column(result, "id")))


def without_ids(rows):
    return [{**row, "id": ""} for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("plain.fa", 60),
        ("one_residue.fa", 1),
        ("four_residues.fa", 4),
        ("long_oneline_1200.fa", 1200),
        ("long_35000.fa", 35_000),
        ("ambiguous.fa", 60),
        ("stop_inside.fa", 61),
        ("all_x.fa", 40),
    ],
)
def test_every_residue_gets_its_row(predict, inputs, name, length):
    result = predict(name)
    header, *lines = (inputs / name).read_text().splitlines()
    assert (result.code, ids(result)) == (0, [header[1:]])
    assert column(result, "position") == [str(position) for position in range(1, length + 1)]
    assert "".join(column(result, "residue")) == "".join(lines)
    assert all(abs(sum(float(row[f"p_{state}"]) for state in "HEC") - 1) < 2e-4 for row in result.rows)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "lower.fa",
            "stop_end.fa",
            "crlf.fa",
            "bom.fa",
            "utf16.fa",
            "leading_blank.fa",
            "leading_comment.fa",
        ),
        *("no_final_newline.fa", "plain.fa.gz"),
    ],
)
def test_the_same_chain_saved_another_way_gives_the_same_output_quietly(predict, name):
    result = predict(name, "--strict")
    assert (result.code, result.out) == (0, predict("plain.fa").out)
    assert len(result.err.splitlines()) == 1


def test_compression_is_told_by_content(predict, inputs, tmp_path):
    (tmp_path / "a.fa").write_bytes((inputs / "plain.fa.gz").read_bytes())
    assert predict(tmp_path / "a.fa").out == predict("plain.fa").out


def test_each_record_is_as_in_its_solo_run(predict, inputs, tmp_path):
    (tmp_path / "b.fa").write_text("\n".join((inputs / "multi.fa").read_text().splitlines()[2:]))
    assert predict("multi.fa").rows == predict("plain.fa").rows + predict(tmp_path / "b.fa").rows


def test_a_final_stop_is_counted_in_the_summary(predict):
    assert (
        predict("stop_end.fa").err
        == "segmenter: predicted 1 protein (60 residues) with tiny; 1 with a final stop dropped\n"
    )


def test_an_internal_stop_warns_and_strict_rejects_it(predict):
    assert "internal stop at position 31" in predict("stop_inside.fa").err
    result = predict("stop_inside.fa", "--strict")
    assert (result.code, result.out) == (1, "")


def test_rare_letters_are_predicted_as_the_documented_ones(predict, tmp_path):
    (tmp_path / "a.fa").write_text(f">a\n{CHAIN[:10]}XXXCKX{CHAIN[16:]}\n")
    assert column(predict("ambiguous.fa"), "p_H") == column(predict(tmp_path / "a.fa"), "p_H")


def test_only_unknown_residues_warn_and_have_low_confidence(predict):
    result = predict("all_x.fa")
    assert "warning" in result.err
    assert "40 of 40 residues are unknown" in result.err
    assert sorted(map(int, column(result, "confidence")))[20] <= 3


def test_gaps_are_dropped_with_a_note(predict):
    result = predict("gaps.fa")
    assert result.out == predict("plain.fa").out
    assert "dropped 7 gaps" in result.err


@pytest.mark.parametrize(
    ("name", "identifier", "file"),
    [
        ("uniprot_header.fa", "sp|X0TST1|DEMO_SYNTH", "sp_X0TST1_DEMO_SYNTH.tsv"),
        ("ncbi_header.fa", "lcl|ZZ_000001.1_prot_1", "lcl_ZZ_000001.1_prot_1.tsv"),
        ("slash_id.fa", "demo/5-64", "demo_5-64.tsv"),
    ],
)
def test_an_id_is_kept_and_its_file_name_is_safe(predict, tmp_path, name, identifier, file):
    result = predict(name)
    assert ids(result) == [identifier]
    assert predict(name, "-o", tmp_path).code == 0
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        file: result.out,
        "file-names.txt": f"file\tid\n{file}\t{identifier}\n",
    }


@pytest.mark.parametrize(
    ("name", "identifier"), [("empty_id.fa", "sequence_1"), ("no_header.fa", "no_header")]
)
def test_a_missing_id_is_generated_with_a_warning(predict, name, identifier):
    result = predict(name)
    assert ids(result) == [identifier]
    assert without_ids(result.rows) == without_ids(predict("plain.fa").rows)
    assert "generated" in result.err.splitlines()[0]


def test_an_empty_record_is_skipped_and_strict_stops_at_it(predict):
    result = predict("empty_record.fa")
    assert (result.code, result.out) == (0, predict("plain.fa").out)
    assert "empty_record.fa, line 1: skipped none" in result.err
    assert result.err.endswith("; skipped 1 record\n")
    assert predict("empty_record.fa", "--strict").code == 1


@pytest.mark.parametrize(("name", "reason"), [("empty.fa", "empty"), ("truncated.fa.gz", "truncated")])
def test_a_broken_file_gives_one_line_and_no_output(predict, tmp_path, name, reason):
    for options in ((), ("-o", tmp_path / "out.tsv")):
        result = predict(name, *options)
        [line] = result.err.splitlines()
        assert (result.code, result.out) == (1, "")
        assert reason in line.partition(f"{name}: ")[2]
    assert list(tmp_path.iterdir()) == []


def test_duplicate_ids_are_both_kept_and_strict_rejects_them(predict):
    result = predict("dup_ids.fa")
    assert ids(result) == ["a", "a_dup2"]
    assert without_ids(result.rows) == without_ids(predict("multi.fa").rows)
    assert "line 3" in result.err
    assert "line 1" in result.err
    assert predict("dup_ids.fa", "--strict").code == 1


def test_the_same_chain_twice_gives_the_same_result_twice(predict):
    assert without_ids(predict("dup_seqs.fa").rows) == without_ids(predict("plain.fa").rows) * 2


def test_ss2_keeps_six_fields_past_position_9999(predict):
    lines = predict("long_35000.fa", "-f", "ss2").out.splitlines()[2:]
    assert [len(line.split()) for line in lines] == [6] * 35_000


def test_nucleotides_are_not_predicted(predict):
    result = predict("dna.fa")
    assert (result.code, result.out) == (1, "")
    assert "nucleotides" in result.err
    assert "nothing could be predicted" in result.err


def lengths(result):
    return list(Counter(column(result, "id")).items())


@pytest.mark.parametrize(
    ("name", "expected", "skipped"),
    [
        ("boltz_ligands.fasta", [("A|protein|empty", 76)], {"is a ligand": 4, "is a nucleic acid": 1}),
        ("pdb_seqres.txt", [("1ubq_A", 76)], {"is a nucleic acid": 4}),
        ("fasta_note.csv", [("A", 21), ("B", 21), ("C", 21)], {}),
        ("fx2tab.tsv", [("ubq", 76), ("gb1", 56)], {}),
        ("boltz_msa.csv", [("boltz_msa", 76)], {}),
        ("rcsb_ss.txt", [("1UBQ:A:sequence", 76), ("1PGB:A:sequence", 56)], {"an annotation row": 2}),
        ("lower_case_tags.fa", [("wt", 76), ("his_wt", 86), ("wt_flag", 84)], {}),
        ("patent_protein.embl", [("ZZ00001.1", 56)], {}),
    ],
)
def test_the_proteins_of_other_programs_files(predict, name, expected, skipped):
    result = predict(name)
    assert (result.code, lengths(result)) == (0, expected)
    assert result.err.count(": skipped ") == sum(skipped.values())
    assert {reason: result.err.count(reason) for reason in skipped} == skipped


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("capped_peptides.csv", ["'H'", "'amide'", "'Biotin'", "'Ac'", "'pS'"]),
        ("flanked_peptides.tsv", ["flanking residues"] * 3),
    ],
)
def test_each_peptide_with_more_than_residues_is_skipped_by_name(predict, name, named):
    result = predict(name)
    *warnings, error = result.err.splitlines()
    assert all(word in line for word, line in zip(named, warnings, strict=True))
    assert (result.code, result.out, "nothing could be predicted" in error) == (1, "", True)


@pytest.mark.parametrize("model", ["model-v1.npz", "model-v1-profile-ss8.npz"])
def test_the_closing_line_counts_the_rows_that_were_not_predicted(model, inputs, tiny_model_path, capsys):
    files = [str(inputs / name) for name in ("inserts.a3m", "boltz_msa.csv")]
    assert main(["predict", *files, "-m", str(tiny_model_path.with_name(model))]) == 0
    assert capsys.readouterr().err.endswith("; 5 other rows of alignments not predicted\n")


@pytest.mark.parametrize(("value", "target"), [("rsa", "burial"), ("phi", "angles")])
def test_a_value_that_is_asked_for_as_a_target_leads_to_its_target(value, target, inputs, capsys):
    assert main(["predict", str(inputs / "plain.fa"), "--targets", value]) == 1
    assert f"ask for {target}" in capsys.readouterr().err


def test_a_sequence_on_the_command_line_is_told_what_to_do(capsys):
    assert main(["predict", CHAIN * 10]) == 1
    assert "echo SEQUENCE | segmenter predict -" in capsys.readouterr().err


def test_joined_chains_are_split(predict, inputs):
    result = predict("mpnn_two_chains.fa", "--strict")
    names = ("binder", "T=0.2_sample1", "T=0.2_sample2")
    assert lengths(result) == [(f"{name}_{n}", length) for name in names for n, length in ((1, 36), (2, 56))]
    chains = (inputs / "chain_break.fa").read_text().split()[1].split(":")
    result = predict("chain_break.fa")
    assert [length for _, length in lengths(result)] == list(map(len, chains))
    assert "joins 2 chains" in result.err


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("ditto.tsv", "line 3: .*quote"),
        ("bare_rows.aln", "one wrapped chain, or .* an alignment"),
        ("row_per_residue.csv", "a row for each residue"),
        ("uniprot.xml", "this is XML.*download .* FASTA"),
        ("boltz_job.yaml", "this is YAML"),
        ("af3_job.json", "this is JSON"),
    ],
)
def test_an_ambiguous_or_foreign_file_gives_one_error(predict, tmp_path, name, reason):
    result = predict(name, "-o", tmp_path / "out.tsv")
    [line] = result.err.splitlines()
    assert (result.code, list(tmp_path.iterdir())) == (1, [])
    assert re.search(reason, line)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_backbone_of_glycine_is_called_a_placeholder(command, shared_data, tiny_model_path):
    folder = shared_data.parent / "inputs" / "structures"
    for name, count in (("rfdiffusion_glycine.pdb", 1), ("control.pdb", 0)):
        arguments = [sys.executable, "-m", "segmenter", command, folder / name, "-m", tiny_model_path]
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert len(re.findall("warning: .*glycine.*placeholder", done.stderr)) == count


def test_nucleotides_can_be_forced(predict):
    assert len(predict("dna.fa", "--allow-nucleotides").rows) == 180
