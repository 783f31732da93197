"""Three states of one chain, as PSIPRED writes them and as HH-suite adds them to an alignment."""

from collections.abc import Iterator
from itertools import chain

from segmenter._util.version import __version__
from segmenter.records import Prediction
from segmenter.records.protein import AlignmentText
from segmenter.writers import columns
from segmenter.writers.cells import header_line
from segmenter.writers.contents import Contents

# Rosetta checks the first four words.
SS2_HEADER = f"# PSIPRED VFORMAT (PSIPRED format, segmenter {__version__})\n\n".encode()
HORIZ_HEADER = f"# PSIPRED HFORMAT (PSIPRED format, segmenter {__version__})\n".encode()

_HORIZ_WIDTH = 60


def ss2(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (output,) = contents.outputs(prediction)
    coil_helix_strand = [output.classes.index(state) for state in "CHE"]
    yield columns.join(
        columns.positions(len(prediction), min_width=4),
        b" ",
        columns.letters(prediction.sequence.replace("*", "X")),
        b" ",
        columns.letters(output.states),
        b" ",
        columns.decimals(output.probabilities[:, coil_helix_strand], 3, "  "),
        b"\n",
    )


def horiz(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (output,) = contents.outputs(prediction)
    confidence = columns.digits(output.confidence).tobytes().decode()
    sequence = prediction.sequence.replace("*", "X")
    for start in range(0, len(prediction), _HORIZ_WIDTH):
        end = min(start + _HORIZ_WIDTH, len(prediction))
        ruler = "".join(f"{position:10d}" for position in range(start + 10, end + 1, 10))
        yield (
            f"\nConf: {confidence[start:end]}\nPred: {output.states[start:end]}\n"
            f"  AA: {sequence[start:end]}\n      {ruler}\n\n"
        ).encode()


def a3m(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (output,) = contents.outputs(prediction)
    protein, sequence = prediction.protein, prediction.sequence.replace("*", "X")
    if protein.alignment_as_read:
        text = protein.alignment_as_read()
    else:  # it came from a search, or has no alignment
        text = AlignmentText([], list(protein.alignment or [(header_line(protein), sequence)]), sequence)
    digits = columns.digits(output.confidence).tobytes().decode()
    tracks = [
        ("ss_pred segmenter predicted secondary structure", text.track(output.states, "C")),
        ("ss_conf segmenter confidence values", text.track(digits, "0")),
    ]
    yield from (f"{comment}\n".encode() for comment in text.comments)
    yield from (f">{header}\n{row}\n".encode() for header, row in chain(tracks, text.rows))


def loses_no_row(old: bytes, new: bytes) -> bool:
    """Whether `old` is an earlier result of `a3m`, with no homologue that `new` lacks."""
    rows = [{row.strip() for row in text.split(b"\n>ss_conf")[-1].split(b"\n>")[1:]} for text in (old, new)]
    return b">ss_pred segmenter" in old and (len(rows[0]) == 1 or rows[0] <= rows[1])
