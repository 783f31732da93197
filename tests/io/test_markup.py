"""JSON, YAML, XML and their kin are refused by name, whatever the file is called."""

import json

import pytest

from segmenter import InputError
from segmenter.io import read_labelled
from tests.io.reading import UBIQUITIN, read

JOB = {"name": "a", "sequence": UBIQUITIN, "msa": f">a\n{UBIQUITIN}"}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps(JOB), "JSON"),
        (json.dumps([JOB], indent=2), "JSON"),
        (json.dumps([UBIQUITIN], indent=0), "JSON"),
        (f"{json.dumps(JOB)}\n" * 3, "JSON"),
        (f"```json\n{json.dumps(JOB)}\n```\n", "JSON"),
        (f"# a job\n\n---\nsequences:\n- protein:\n    id: [A, B]\n    sequence: {UBIQUITIN}\n", "YAML"),
        (f"sequences:\n  - protein:\n      msa: |\n        >a\n        {UBIQUITIN}\n", "YAML"),
        (f"- id: a\n  sequence: {UBIQUITIN}\n", "YAML"),
        (f"first chain: {UBIQUITIN}\nsecond chain: {UBIQUITIN}\n", "YAML"),
        (f"<TSeqSet>\n<TSeq_sequence>\n{UBIQUITIN}\n</TSeq_sequence>\n</TSeqSet>\n", "XML"),
        (f'<sequence id="a">{UBIQUITIN}</sequence>', "XML"),
        ("<!DOCTYPE html>\n<title>Not found</title>\n", "HTML"),
        (f'[[protein]]\nid = "a"\nsequence = "{UBIQUITIN}"\n', "TOML"),
    ],
)
def test_markup_is_refused_by_name(text, name, tmp_path):
    path = tmp_path / "job.txt"
    path.write_text(text)
    for reader in (read, read_labelled):
        with pytest.raises(InputError, match=f"this is {name}, "):
            reader(path)


@pytest.mark.parametrize(
    "title", ["Project: binders\nDate: May\n", "---\n", "[draft]\n", "n = 1\n", "<draft>\n"]
)
@pytest.mark.parametrize("body", [f"id,sequence\na,{UBIQUITIN}\n", f">a\n{UBIQUITIN}\n"])
def test_a_title_is_not_markup(title, body):
    assert read(title + body).sequences == [UBIQUITIN]
