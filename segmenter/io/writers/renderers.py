"""One prediction as the bytes of each text format. Each result depends on that prediction alone."""

import json
from urllib.parse import quote

import numpy as np

from segmenter._util.version import __version__
from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.io.writers import columns
from segmenter.records import Prediction, Protein

_PLACES = 4
_HORIZ_WIDTH = 60
_ONTOLOGY = {
    "H": ("alpha_helix", "SO:0001117"),
    "G": ("three_ten_helix", "SO:0001119"),
    "I": ("pi_helix", "SO:0001118"),
    "E": ("beta_strand", "SO:0001111"),
    "B": ("polypeptide_secondary_structure", "SO:0001078"),
    "T": ("polypeptide_turn_motif", "SO:0001128"),
    "S": ("polypeptide_secondary_structure", "SO:0001078"),
    "C": ("peptide_coil", "SO:0100012"),
}
_THREE_STATE_ONTOLOGY = _ONTOLOGY | {"H": ("peptide_helix", "SO:0001114")}
_GFF_ATTRIBUTE_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b";=&,%")}


def table_cell(text: str) -> str:
    """Text for a TSV cell that a spreadsheet will not run as a formula, quoted where CSV readers need it."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    if any(character in text for character in '"\t\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def _one_word(name: str) -> str:
    # Readers give ids without blanks, but a caller may build a Protein with any.
    return "_".join(name.split())


def _header(protein: Protein) -> str:
    return " ".join([_one_word(protein.id), *protein.description.splitlines()])


def _confidence_digits(prediction: Prediction) -> str:
    return columns.digits(prediction.confidence).tobytes().decode()


def fas(prediction: Prediction) -> bytes:
    return f">{_header(prediction.protein)}\n{prediction.sequence}\n{prediction.states}\n".encode()


def tsv_header(classes: tuple[str, ...]) -> bytes:
    names = ["id", "position", "residue", "state", "confidence", *(f"p_{state}" for state in classes)]
    return ("\t".join(names) + "\n").encode()


def tsv(prediction: Prediction) -> bytes:
    rows = columns.join(
        b"\n",
        columns.positions(len(prediction)),
        b"\t",
        columns.letters(prediction.sequence),
        b"\t",
        columns.letters(prediction.states),
        b"\t",
        columns.digits(prediction.confidence),
        columns.decimals(prediction.probabilities, _PLACES, "\t"),
    )
    return rows.replace(b"\n", f"\n{table_cell(prediction.id)}\t".encode())[1:] + b"\n"


def jsonl(prediction: Prediction) -> bytes:
    fields = {
        "id": prediction.id,
        "description": prediction.description,
        "sequence": prediction.sequence,
        "states": prediction.states,
        "classes": prediction.classes,
    }
    rows = columns.join(b",[", columns.decimals(prediction.probabilities, _PLACES, ",")[:, 1:], b"]")
    return b'%s,"confidence":[%s],"probabilities":[%s],"segments":[%s]}\n' % (
        json.dumps(fields, separators=(",", ":"))[:-1].encode(),
        columns.join(b",", columns.digits(prediction.confidence))[1:],
        rows[1:],
        _json_segments(prediction.states),
    )


def _json_segments(states: str) -> bytes:
    letters, numbers = columns.letters(states), columns.positions(len(states))
    changes = np.flatnonzero(letters[1:] != letters[:-1])
    starts, ends = np.append(0, changes + 1), np.append(changes, len(states) - 1)
    parts = (b',{"state":"', letters[starts], b'","start":', numbers[starts], b',"end":', numbers[ends], b"}")
    return columns.join(*parts)[1:]


def ss2_header(classes: tuple[str, ...]) -> bytes:
    # Rosetta checks the first four words.
    return f"# PSIPRED VFORMAT (PSIPRED format, segmenter {__version__})\n\n".encode()


def ss2(prediction: Prediction) -> bytes:
    coil_helix_strand = [prediction.classes.index(state) for state in "CHE"]
    return columns.join(
        columns.positions(len(prediction), min_width=4),
        b" ",
        columns.letters(prediction.sequence.replace("*", "X")),
        b" ",
        columns.letters(prediction.states),
        b" ",
        columns.decimals(prediction.probabilities[:, coil_helix_strand], 3, "  "),
        b"\n",
    )


def horiz_header(classes: tuple[str, ...]) -> bytes:
    return f"# PSIPRED HFORMAT (PSIPRED format, segmenter {__version__})\n".encode()


def horiz(prediction: Prediction) -> bytes:
    confidence = _confidence_digits(prediction)
    sequence = prediction.sequence.replace("*", "X")
    blocks = []
    for start in range(0, len(prediction), _HORIZ_WIDTH):
        end = min(start + _HORIZ_WIDTH, len(prediction))
        ruler = "".join(f"{position:10d}" for position in range(start + 10, end + 1, 10))
        blocks.append(
            f"\nConf: {confidence[start:end]}\nPred: {prediction.states[start:end]}\n"
            f"  AA: {sequence[start:end]}\n      {ruler}\n\n"
        )
    return "".join(blocks).encode()


def a3m(prediction: Prediction) -> bytes:
    protein = prediction.protein
    rows = [
        ("ss_pred segmenter predicted secondary structure", prediction.states),
        ("ss_conf segmenter confidence values", _confidence_digits(prediction)),
        *(protein.alignment or [(_header(protein), protein.sequence.replace("*", "X"))]),
    ]
    return "".join(f">{header}\n{row}\n" for header, row in rows).encode()


def gff3(prediction: Prediction) -> bytes:
    seqid = quote(prediction.id, safe=":^*$@!+?|").replace("~", "%7E")
    name = prediction.id.translate(_GFF_ATTRIBUTE_ESCAPES)
    ontology = _ONTOLOGY if "G" in prediction.classes else _THREE_STATE_ONTOLOGY
    starts = [segment.start - 1 for segment in prediction.segments]
    totals = np.add.reduceat(prediction.probabilities, starts).tolist()
    lines = [f"##sequence-region {seqid} 1 {len(prediction)}\n"]
    for (state, start, end), total in zip(prediction.segments, totals, strict=True):
        term, accession = ontology[state]
        score = total[prediction.classes.index(state)] / (end - start + 1)
        lines.append(
            f"{seqid}\tsegmenter\t{term}\t{start}\t{end}\t{score:.3f}\t.\t.\t"
            f"ID={name}:{start}-{end};Name={STATE_NAMES[state]};Ontology_term={accession};state={state}\n"
        )
    return "".join(lines).encode()


def jalview(prediction: Prediction) -> bytes:
    cartoon = "|".join(family_of(prediction.states)).replace("C", "")
    lines = [
        f"SEQUENCE_REF\t{_one_word(prediction.id)}",
        f"NO_GRAPH\tStructure\tSecondary structure predicted by segmenter\t{cartoon}",
    ]
    if "G" in prediction.classes:
        # In upper case, Jalview would draw H, E and S as shapes instead of printing them.
        lines.append(f"NO_GRAPH\tDSSP state\tEight-state prediction\t{'|'.join(prediction.states.lower())}")
    lines.append(f"BAR_GRAPH\tConfidence\tFrom 0 to 9\t{'|'.join(_confidence_digits(prediction))}")
    return "".join(f"{line}\n" for line in lines).encode()
