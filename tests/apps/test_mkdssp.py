"""What mkdssp is given, and what is said when it fails. The real builds are tested with labelled data."""

import os

import gemmi
import pytest

from segmenter.apps import ProgramError, mkdssp

GLYCINE = mkdssp.Residue([(0, 0, 0), (1.4, 0.3, 0), (2.5, 0, 0.2), (2.5, 1.2, 0.2)], is_proline=False)


@pytest.mark.slow
def test_the_entity_has_a_weight_since_version_4_4_aborts_without_one():
    block = gemmi.cif.read_string("".join(mkdssp._mmcif([GLYCINE]))).sole_block()
    assert float(block.find_value("_entity.formula_weight")) > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("mkdssp version 4.4.10", "mkdssp 4.4.10 could not assign states: Assertion failed"),
        ("mkdssp 3.0.0", "mkdssp is version 3.0.0, and version 4 is needed"),
    ],
)
def test_only_an_old_version_is_blamed_on_its_age(version, message, tmp_path, monkeypatch):
    script = f'[ "$1" = --version ] && echo {version} && exit; echo Assertion failed >&2; exit 134'
    (tmp_path / "mkdssp").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "mkdssp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ProgramError, match=f"^{message}$"):
        mkdssp.assign([GLYCINE])
