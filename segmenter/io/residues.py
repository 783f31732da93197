"""From a record's text to its residues: what is layout, what is dropped, and what is not a protein."""

import re

from segmenter.errors import InputError
from segmenter.io.entries import Remark
from segmenter.io.limits import MAX_RESIDUES

TOO_LONG = f"longer than the limit of {MAX_RESIDUES:,} residues"
COMMENT_MARKS = (";", "#")
ROW_FOR_EACH_RESIDUE = "the table has a row for each residue; give each protein's whole sequence, as in FASTA"

_THREE_LETTER_CODES_FOUND = "the sequence is in three-letter codes; give one letter per residue"
_NO_GAPS = str.maketrans("", "", "-.~")
INVISIBLE = re.compile("[\u00ad\u200b\u200c\u200d\u2060\x1a]")  # from web pages, and DOS's end-of-file mark
_LETTERS_IN_COLUMNS = re.compile(r"\b[A-Za-z][ \t]++[A-Za-z]\b")
_FOREIGN = re.compile(r"[^A-Za-z*.~-]")
_FLAT_FILE_MARKUP = re.compile(r"\A\s*(ORIGIN[ \t]*(?=\n\s*1\s)|SQ   SEQUENCE .*)|^//(?=\s*\Z)", re.MULTILINE)
_THREE_LETTER_CODES = (
    "ALA|ARG|ASN|ASP|CYS|GLN|GLU|GLY|HIS|ILE|LEU|LYS|MET|PHE|PRO|SER|THR|TRP|TYR|VAL|XAA|SEC"
)
_THREE_LETTER_CHAIN = re.compile(f"(?:{_THREE_LETTER_CODES}|UNK|MSE|TER)++")
# What peptide makers write beside a sequence. Most of it is made of valid letters.
_GROUP = re.compile(
    "H|OH|NH2|COOH|CONH2|OME|OET|NHME|CHO|ACE?|ACETYL|AMIDE|AMIDATED|ACID|FOR|FORMYL|FMOC|BOC|CBZ|SUC|BIO|BTN|"
    "BIOT|BIOTIN|BIOTINYL|FITC|5?FAM|TAMRA|TMR|RHODAMINE|CY[357]|DANSYL|DNS|DABCYL|EDANS|MCA|DNP|AMC|AFC|PNA|"
    "ABZ|NBD|[DN]OTA|PEG|AHX|AIB|NLE|ORN|MYR|PALM?|MAL|PYR|PGLU|CYCLO|KLH|BSA|OVA|GST|MBP|E?GFP|"
    "[CF]MK|FLAG|MYC|STEARYL|PALMITOYL|MYRISTOYL",
    re.IGNORECASE,
)
_MODIFIED_RESIDUE = re.compile(
    r"(?<![a-z])(?:ph?[STYE]|(?:ac|me|ub)[KR]|oxM|camC)|^[Aa]c(?=[A-Z])|"
    r"(?:[KR](?:ac|me|ub)|[STY]ph|Mox|Ccam|Aib|Nle|Orn|Cit|Hyp|Da[bp]|Nal|Biotin)(?![a-z])"
)
_PLAIN_RESIDUES = re.compile("[ACDEFGHIKLMNPQRSTVWYX]+")
_FLANKED = re.compile(r"\[?[A-Z_-]\]?\.[A-Za-z\[][^.]{3,}\.\[?[A-Z_-]\]?|[KR-]\.[A-Z]{4,60}\.?")
_LONGEST_PEPTIDE = 200  # characters
_SHORTEST_NUCLEOTIDES = 12
_PLACEHOLDERS = {"G": "glycine", "A": "alanine", "V": "valine"}
_PLACEHOLDER_RUN = 10
_BLOCK = 10
USUAL_WIDTHS = (50, 60, 70, 80, 100)  # at which programs wrap a sequence


def clean_residues(text: str, first_line: int | None, *, bare: bool) -> tuple[str, list[Remark]]:
    """Upper-case residues, with what was done to get them. Raises InputError with a reason and no place.

    A `bare` text had no header to mark it as one sequence, so it must also look like one.
    """
    sequence = text.replace("\n", "")
    letters = sequence.removesuffix("*")
    notes: list[Remark] = []
    if not (letters.isalpha() and letters.isupper()):
        _refuse_modifications(text)
    if bare or not (letters.isascii() and letters.encode().isalpha()):
        aligned = _without_layout(text, first_line, bare)
        sequence = aligned.translate(_NO_GAPS)
        if gaps := len(aligned) - len(sequence):
            notes.append(("gaps", f"dropped {gaps} {'gap' if gaps == 1 else 'gaps'}"))
    if sequence.endswith("*"):
        notes.append(("final stop", "dropped the final stop"))
    sequence = sequence.rstrip("*").upper()

    if not sequence:
        raise InputError("the record has no residues")
    if len(sequence) > MAX_RESIDUES:
        raise InputError(f"{len(sequence):,} residues is {TOO_LONG}")
    if _THREE_LETTER_CHAIN.fullmatch(sequence) and len(set(re.findall("...", sequence))) > 2:
        raise InputError(_THREE_LETTER_CODES_FOUND)
    return sequence, notes + _remarks_on(sequence)


def is_flanked(text: str) -> bool:
    """Whether this is a peptide as mass spectrometry lists it, with its neighbours: K.PEPTIDE.R."""
    return len(text) <= _LONGEST_PEPTIDE and bool(_FLANKED.fullmatch(text.strip()))


def _refuse_modifications(text: str) -> None:
    lines = (line for line in text.split("\n") if not line.lstrip().startswith(COMMENT_MARKS))
    text = "".join(word for line in lines for word in line.split() if not word.isdecimal())
    if is_flanked(text):
        raise InputError("the peptide has flanking residues, as in K.PEPTIDE.R; give it without them")
    if "--" in text:  # a row of an alignment
        return
    pieces = text.split("-")
    if sum(len(piece) == 3 and is_one_residue(piece) for piece in pieces) >= max(2, len(pieces) / 2):
        raise InputError(_THREE_LETTER_CODES_FOUND)
    chain = max(pieces, key=len)
    is_capitals = 2 * sum(map(str.isupper, chain[:_LONGEST_PEPTIDE])) > len(chain[:_LONGEST_PEPTIDE])
    found = [piece for piece in pieces if len(pieces) > 1 and _GROUP.fullmatch(piece)]
    if len(pieces) == 3 and len(pieces[0]) == len(pieces[2]) == 1:  # the termini, as in N-PEPTIDE-C
        found.append(pieces[0])
    if len(pieces) > 6:  # so many gaps leave short words by chance
        found = [piece for piece in found if not _PLAIN_RESIDUES.fullmatch(piece)]
    elif is_capitals:
        found += [piece for piece in pieces if re.fullmatch("[A-Z][a-z]{2}", piece)]  # such as -D-Ala-
        ends = [piece for piece in (pieces[0], pieces[-1]) if piece is not chain and piece.isalnum()]
        found += [piece for piece in ends if len(piece) <= 20 and not _PLAIN_RESIDUES.fullmatch(piece)]
        found += [word for word in re.findall("[a-z]{4,}", text) if _GROUP.fullmatch(word)]
        found += _MODIFIED_RESIDUE.findall(text)
    if found:
        raise InputError(
            f"{found[0]!r} looks like an end group or a modification, which is not predicted; give the bare "
            "sequence, in capitals"
        )


def looks_like_nucleotides(sequence: str) -> bool:
    """A, G, T and N also dominate some fibrous proteins, but those are short of C and T."""
    if sequence.count("L") > 0.02 * len(sequence):  # settles nearly every protein, and quickly
        return False
    others = sequence.encode().translate(None, b"ACGTUN")
    if len(sequence) < _SHORTEST_NUCLEOTIDES or len(others) > 0.1 * len(sequence):
        return False
    if len(others.translate(None, b"RYKMSWBDHVX")) > 0.02 * len(sequence):  # not IUPAC codes either
        return False
    adenine, guanine, cytosine = (sequence.count(base) for base in "AGC")
    thymine = sequence.count("T") + sequence.count("U")
    counts = (adenine, guanine, cytosine, thymine)
    kinds = sum(count > 0 for count in counts)
    return kinds >= 3 and cytosine + thymine >= (0.2 if kinds == 4 else 0.3) * sum(counts)


def placeholder_warning(sequence: str, *, is_structure: bool) -> str:
    """Design programs give a new backbone one residue throughout, apart from any motif that they keep."""
    run = min(_PLACEHOLDER_RUN, len(sequence)) if is_structure else _PLACEHOLDER_RUN
    for letter in _PLACEHOLDERS if is_structure else "G":
        if letter * run in sequence and 2 * (count := sequence.count(letter)) >= len(sequence):
            return (
                f"{count} of {len(sequence)} residues are {_PLACEHOLDERS[letter]}, so the sequence looks "
                "like a placeholder on a designed backbone, and a prediction from it means little"
            )
    return ""


def _remarks_on(sequence: str) -> list[Remark]:
    notes: list[Remark] = []
    unusual = sequence.encode().translate(None, b"ACDEFGHIKLMNPQRSTVWY")
    if not unusual:
        return notes
    if stops := unusual.count(b"*"):
        which = "an internal stop" if stops == 1 else f"{stops} internal stops, the first"
        position = sequence.index("*") + 1
        notes.append(("internal stop", f"{which} at position {position} (a stop is an unknown residue)"))
    rare = unusual.replace(b"*", b"")
    unknown = len(rare.translate(None, b"UO"))
    if 2 * unknown >= len(sequence):
        share = f"{unknown} of {len(sequence)} residues are unknown"
        notes.append(("mostly unknown", f"{share}, so the prediction means little"))
    elif rare:
        notes.append(("rare residues", "has X, B, Z, J, U or O"))
    return notes


def _without_layout(text: str, first_line: int | None, bare: bool) -> str:
    """Residues, stops and gaps, without comments, blanks and position numbers."""
    text = _FLAT_FILE_MARKUP.sub("", INVISIBLE.sub("", text))
    rows: list[str] = []
    has_layout = False  # numbers or blocks, which only one chain would have
    for offset, line in enumerate(text.split("\n")):
        words = [word for word in line.split() if not word.isdecimal()]
        if not words or words[0].startswith(COMMENT_MARKS):
            continue
        where = f" on line {first_line + offset}" if first_line else ""
        row = "".join(words)
        if foreign := _FOREIGN.search(row):
            raise InputError(explain_character(foreign.group(), where))
        mixed_case = row != row.upper() and (row != row.lower() or any(map(str.isupper, rows[:1])))
        # A remark beside a sequence is made of valid letters too, but only residues come in tens.
        is_prose = mixed_case and len(words) > 1 and len(words[0]) != _BLOCK
        if is_prose or ((bare or mixed_case) and not evenly_cut(words)):
            raise InputError(f"the text{where} reads as words, not residues")
        rows.append(row)
        has_layout = has_layout or row != line.strip()
    if bare and not evenly_cut([row.removesuffix("*") for row in rows]):
        raise InputError(
            "lines of uneven length may be one chain or several; put a >name line above each chain"
        )
    if bare and len(rows) > 2 and all(1 < len(row) < 5 for row in rows) and _LETTERS_IN_COLUMNS.search(text):
        raise InputError(ROW_FOR_EACH_RESIDUE)
    if bare and not has_layout and _could_be_rows(rows):
        raise InputError(
            f"the {len(rows)} lines could be one wrapped chain, or separate sequences such as the rows of an "
            "alignment; put one >name line above them all, or one above each"
        )
    return "".join(rows)


def _could_be_rows(lines: list[str]) -> bool:
    """Whether evenly cut lines could as well be an alignment, or a list of peptides of one length."""
    if len(lines) < 2:
        return False
    first, second = lines[:2]
    is_alike = 2 * sum(a == b != "-" for a, b in zip(first, second, strict=False)) > len(first)
    is_wrapped = len(first) in USUAL_WIDTHS or (len(lines) > 2 and len(first) > min(USUAL_WIDTHS))
    return is_alike or not is_wrapped or len(lines[-1]) == len(first)


def is_one_residue(text: str) -> bool:
    return len(text) == 1 or (len(text) == 3 and bool(_THREE_LETTER_CHAIN.fullmatch(text.upper())))


def evenly_cut(pieces: list[str]) -> bool:
    """Whether these could be one string cut at a fixed width."""
    widths = [len(piece) for piece in pieces]
    return len(widths) < 2 or (len(set(widths[:-1])) == 1 and widths[-1] <= widths[0])


def explain_character(character: str, where: str) -> str:
    advice = "; if it joins several chains, give each its own record" if character in ":/" else ""
    advice += "; if it marks a modification, give the bare sequence" if character in "([{+" else ""
    return f"{character!r}{where} is not an amino acid{advice}"
