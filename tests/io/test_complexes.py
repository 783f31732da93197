"""Files from structure predictors and design programs: kinds of molecule, joined chains and placeholders."""

import pytest

from segmenter import InputError
from segmenter.io.sequences.objects import as_protein
from tests.io.reading import THIOREDOXIN, UBIQUITIN, read, wrapped


@pytest.mark.parametrize(
    ("header", "text", "kind"),
    [
        ("B|ccd", "SAH", "a ligand"),
        ("B|SMILES|", "C/C=C/C", "a ligand"),
        ("B|smiles", "CC/CC", "a ligand"),
        ("C|rna|empty", "GCGC", "a nucleic acid"),
        ("ligand|name=ethanol", "CCO", "a ligand"),
        ("ligand|ethanol", "CCO", "a ligand"),
        ("glycan|name=one", "NAG", "a ligand"),
        ("dna|name=probe", "ACGT", "a nucleic acid"),
        ("1abc_B mol:na length:4  PROBE", "AAAA", "a nucleic acid"),
        ("1BNA_1|Chains A, B|DNA (5'-D(*CP*GP*CP*G)-3')|null", "CGCG", "a nucleic acid"),
        ("1ABC_2|Chain B|5'-R(*UP*UP*UP*U)-3'|", "UUUU", "a nucleic acid"),
        ("1ABC_3|Chain C|mRNA|synthetic construct (32630)", "AUGUUU", "a nucleic acid"),
    ],
)
def test_a_header_that_names_another_molecule_is_believed(header, text, kind):
    result = read(f">{header}\n{text}\n>a\n{UBIQUITIN}\n")
    [skipped] = result.skips
    assert (result.ids, skipped.line) == (["a"], 1)
    assert f"is {kind}" in skipped.reason
    with pytest.raises(InputError):
        as_protein(f">{header}\n{text}")


@pytest.mark.parametrize("header", ["A|protein", "protein|name=a", "1abc_A mol:protein length:16"])
def test_a_stated_protein_may_look_like_dna(header):
    assert read(f">{header}\n{'GATC' * 4}\n").sequences == ["GATC" * 4]
    assert as_protein(f">{header}\n{'GATC' * 4}").sequence == "GATC" * 4


@pytest.mark.parametrize(
    "header",
    [
        "sp|P1|DNA_X DNA ligase",
        "a|RNA polymerase",
        "1ABC_1|Chain A|DNA (cytosine-5)-methyltransferase|",
        "dna",
    ],
)
def test_a_protein_may_be_named_after_a_nucleic_acid(header):
    assert read(f">{header}\n{UBIQUITIN}\n").sequences == [UBIQUITIN]


def test_nucleotides_can_be_forced_but_ligands_cannot():
    assert read(">A|dna\nGCGC\n>B|ccd\nATP\n", allow_nucleotides=True).ids == ["A|dna"]


def test_a_column_may_name_the_molecule():
    rows = f"a,ligand,{UBIQUITIN}\nb,ligand,ATP\nc,DNA,GCGC\nd,NA,MKV\n"
    result = read(f"id,type,sequence\n{rows}")
    assert (result.ids, [skipped.id for skipped in result.skips]) == (["a", "d"], ["b", "c"])


@pytest.mark.parametrize("mark", ":/")
@pytest.mark.parametrize(
    "layout",
    [
        ">a\n{0}{m}{1}\n",
        ">a\n{0}{m}\n{1}\n",
        ">a\n{wrapped}",
        ">a\n{0:.60}\nIQKESTLHLVLRLRGG\n{m}\n{1}\n",
        ">a\n{0}*{m}{1}*\n; 1/2\n",
        "id,sequence\na,{0}{m}{1}\n",
        "a\t{0}{m}{1}\n",
        ">a\n{0}{m}{1}\n{states}\n",
    ],
)
def test_joined_chains_are_split(layout, mark):
    states = f"{'CCHHHHEEEC' * 7}CCCCCC{mark}{'CCHHHHEEEC' * 10}CCCCCCCCC"
    text = layout.format(
        UBIQUITIN, THIOREDOXIN, m=mark, states=states, wrapped=wrapped(UBIQUITIN + mark + THIOREDOXIN)
    )
    result = read(text, strict=True)
    assert (result.ids, result.sequences) == (["a_1", "a_2"], [UBIQUITIN, THIOREDOXIN])
    assert result.kinds.count("joined chains") == 1


def test_a_bare_complex_is_named_after_its_file(tmp_path):
    (tmp_path / "dimer.txt").write_text(f"{UBIQUITIN}:{UBIQUITIN}\n")
    assert read(tmp_path / "dimer.txt").ids == ["dimer_1", "dimer_2"]


def test_colabfold_joins_other_molecules_too():
    result = read(f">a\ndna|GCGC:{UBIQUITIN}:smiles|C/C=C/C|2:ccd|ATP\n")
    assert (result.ids, [skipped.id for skipped in result.skips]) == (["a_2"], ["a_1", "a_3", "a_4"])


@pytest.mark.parametrize(
    "text", ["HEAVY: EVQL", "Heavy:EVQL", "VH:EVQLVE\nVL:DIQMTQSP", "N/A", "MK(A/G)V", "MKV::GST"]
)
def test_other_colons_and_slashes_split_nothing(text):
    result = read(f">a\n{text}\n")
    assert (result.ids, [skipped.id for skipped in result.skips]) == ([], ["a"])


@pytest.mark.parametrize(
    ("sequence", "count"),
    [
        ("G" * 60, 1),
        (f"{'G' * 30}ETFSDLWKLL{'G' * 20}", 1),
        (f"{'G' * 60}/{UBIQUITIN}", 1),
        ("GGGGS" * 9, 0),
        (UBIQUITIN + "G" * 12, 0),
    ],
)
def test_a_placeholder_is_warned_of(sequence, count):
    assert read(f">a\n{sequence}\n").kinds.count("placeholder") == count
