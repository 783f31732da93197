"""GFF3: a feature for each segment, typed by the Sequence Ontology."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from segmenter.records import Output, Prediction, Protein
from segmenter.writers.layout import Layout
from segmenter.writers.runs import listed_runs

HEADER = b"##gff-version 3\n"

_ANY_REGION = ("polypeptide_region", "SO:0000839")
_ATTRIBUTE_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b";=&,%")}
_LINES_AT_ONCE = 64  # each holds the id twice


def gff3(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    lines = _lines(prediction, layout)
    while piece := "".join(islice(lines, _LINES_AT_ONCE)):
        yield piece.encode()


def _lines(prediction: Prediction, layout: Layout) -> Iterator[str]:
    seqid = quote(prediction.id, safe=":^*$@!+?|").replace("~", "%7E")
    model = f";model={_escaped(prediction.model)}" if prediction.model else ""
    yield f"##sequence-region {seqid} 1 {len(prediction)}\n"
    for index, output in enumerate(layout.outputs(prediction)):
        name = _escaped(f"{prediction.id}:{output.target.name}" if index else prediction.id)
        kinds = _kinds(output, layout)
        firsts, lasts, scores = listed_runs(output, layout)
        for first, last, score in zip(firsts.tolist(), lasts.tolist(), scores.tolist(), strict=True):
            term, attributes = kinds[output.states[first]]
            yield (
                f"{seqid}\tsegmenter\t{term}\t{first + 1}\t{last + 1}\t{score:.3f}\t.\t.\t"
                f"ID={name}:{first + 1}-{last + 1};{attributes}"
                f"{_places(prediction.protein, first, last)}{model}\n"
            )


def _kinds(output: Output, layout: Layout) -> dict[str, tuple[str, str]]:
    """The type of each state's features, and the attributes that they share."""
    target, kinds = output.target, {}
    named = f";target={_escaped(target.name)}" if layout.names_targets else ""
    renamed = [state for letter, state in target.renames.items() if letter in output.states]
    for state in (*target.states, *renamed):
        term, accession = map(_escaped, state.term or _ANY_REGION)
        shared = f"Name={_escaped(state.name)};Ontology_term={accession};state={_escaped(state.letter)}"
        kinds[state.letter] = term, shared + named
    return kinds


def _places(protein: Protein, first: int, last: int) -> str:
    text = ""
    if protein.columns:
        text += f";start_column={protein.columns[first]};end_column={protein.columns[last]}"
    if protein.numbers:
        numbers = protein.numbers
        values = {"chain": protein.chain, "start_number": numbers[first], "end_number": numbers[last]}
        text += "".join(f";{key}={_escaped(value)}" for key, value in values.items() if value)
    return text


def _escaped(text: str) -> str:
    return text.translate(_ATTRIBUTE_ESCAPES)
