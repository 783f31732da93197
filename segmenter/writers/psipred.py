"""Three states of one chain, as PSIPRED writes them and as HH-suite adds them to an alignment."""

from collections.abc import Iterator

from segmenter._util.version import __version__
from segmenter.records import Prediction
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
    protein = prediction.protein
    rows = [
        ("ss_pred segmenter predicted secondary structure", output.states),
        ("ss_conf segmenter confidence values", columns.digits(output.confidence).tobytes().decode()),
        *(protein.alignment or [(header_line(protein), protein.sequence.replace("*", "X"))]),
    ]
    return (f">{header}\n{row}\n".encode() for header, row in rows)


def loses_no_row(old: bytes, new: bytes) -> bool:
    """Whether `old` is an earlier result of `a3m`, with no homologue that `new` lacks."""
    rows = [{row.strip() for row in text.split(b"\n>ss_conf")[-1].split(b"\n>")[1:]} for text in (old, new)]
    return b">ss_pred segmenter" in old and (len(rows[0]) == 1 or rows[0] <= rows[1])
