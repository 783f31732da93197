"""Naming the text formats that are not read, so that none is mistaken for one that is."""

import re

_SAMPLE = 100_000  # characters
_COMMENT_LINES = re.compile(r"\A(?:\s*+(?:#|```|//).*+)*+\s*+")
_YAML_KEY = r"""(?:[\w.|/-][\w .|/-]*+|"[^"\n]*+"|'[^'\n]*+'):(?:\s|$)"""
_YAML_START = re.compile(rf"\s*(?:---\s*$|%YAML|- |{_YAML_KEY})")
_YAML_LINE = re.compile(rf"$|[\s#\]}}]|```|\.\.\.$|-$|{_YAML_START.pattern}")
_GFF_FEATURE = re.compile(r"[^\t\n]++\t([^\t\n]++)\t[^\t\n]++\t\d++\t\d++\t[^\t\n]++\t[-+.?]\t[.012]\t")
_SIGNATURES = {
    "JSON": r"""\{\s*["'}]|(\[\s*)+[{"'\]]""",
    "HTML": r"(?i)<!doctype html|<html\b",
    "XML": r"<[?!]|<[A-Za-z][^<>]*+>(\s*<|[^<>]*+</)",
    "TOML": r"""(\[+[\w.-]+\]+\s+)*[\w.-]+ = ["'\[\d].*\s*(\Z|[\w.-]+ = |\[)""",
}
_NOT_READ = (
    (r"PssmWithParameters", "a PSI-BLAST checkpoint; write the profile with -out_ascii_pssm, not -out_pssm"),
    (
        r"HMMER\d",
        "a model of HMMER's, which is not read; give the Stockholm alignment that it was built from",
    ),
    (
        r"(Query profile of sequence|Pos\s+Cns\s+A\s+C\s)",
        "a PSSM from MMseqs2's profile2pssm, which holds a consensus in place of the query; "
        "give the alignment (mmseqs result2msa), or use --database",
    ),
    (r"Query\s+\S.*\nMatch_columns", "a list of HH-suite's hits; give the alignment, written with -oa3m"),
    (r"(T?BLAST[PNX]|PSIBLAST) \d", "a BLAST report; give the profile, written with -out_ascii_pssm"),
    (r"# (jackhmmer|phmmer|hmmsearch) ::", "a HMMER report; give the alignment, written with -A"),
    (
        r"(?i:#NEXUS|#MEGA\b)|!!AA_MULTIPLE_ALIGNMENT|PileUp\b|.*\bMSF: +\d|\d+ +\d+ *\n[A-Za-z]",
        "an alignment in NEXUS, MEGA, MSF or PHYLIP, which are not read; save it as FASTA or Clustal",
    ),
)


def markup_format(head: str) -> str | None:
    """The name of the format, if a text that starts with `head` is JSON, YAML, XML, HTML, TOML or GFF."""
    text = _COMMENT_LINES.sub("", head[:_SAMPLE])
    for name, signature in _SIGNATURES.items():
        if re.match(signature, text[:4096]):
            return name
    if (feature := _GFF_FEATURE.match(text)) and "\n>" not in head:  # GFF may end with its sequences
        return "UniProt's GFF (features, without sequences)" if feature[1] == "UniProtKB" else "GFF"
    # The title lines of a table may read "Date: May", so every line must fit.
    lines = text.rstrip().split("\n")[:1000]
    is_yaml = _YAML_START.match(lines[0]) and all(map(_YAML_LINE.match, lines))
    return "YAML" if is_yaml else None


def why_not_read(head: str) -> str | None:
    """For the look-alikes of profiles and alignments that other programs write."""
    start = head.lstrip("\0 \t\n")[:2000]
    if start.startswith(">"):
        return None
    return next((f"this is {kind}" for signature, kind in _NOT_READ if re.match(signature, start)), None)
