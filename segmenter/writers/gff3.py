"""GFF3: a feature for each segment, typed by the Sequence Ontology."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from segmenter.records import Output, Prediction, Protein
from segmenter.writers.contents import Contents

HEADER = b"##gff-version 3\n"
MARK = rb"\A##gff-version 3\n##sequence-region .*\n(\S+\tsegmenter\t|\Z)"  # how a file of ours begins

_ANY_REGION = ("polypeptide_region", "SO:0000839")
_ATTRIBUTE_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), 127, *b";=&,%")}
_LINES_AT_ONCE = 64  # each holds the id twice


def gff3(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    lines = _lines(prediction, contents)
    while piece := "".join(islice(lines, _LINES_AT_ONCE)):
        yield piece.encode()


def _lines(prediction: Prediction, contents: Contents) -> Iterator[str]:
    seqid = quote(prediction.id, safe=":^*$@!+?|").replace("~", "%7E")
    model = f";model={_escaped(prediction.model)}" if prediction.model else ""
    yield f"##sequence-region {seqid} 1 {len(prediction)}\n"
    for index, output in enumerate(contents.outputs(prediction)):
        name = _escaped(f"{prediction.id}:{output.target.name}" if index else prediction.id)
        kinds = _kinds(output, contents)
        firsts, lasts, scores = contents.listed_runs(output)
        for first, last, score in zip(firsts.tolist(), lasts.tolist(), scores.tolist(), strict=True):
            if output.states[first] not in kinds or _is_on_no_side(output, first):
                continue
            term, attributes = kinds[output.states[first]]
            yield (
                f"{seqid}\tsegmenter\t{term}\t{first + 1}\t{last + 1}\t{score:.3f}\t.\t.\t"
                f"ID={name}:{first + 1}-{last + 1};{attributes}"
                f"{_places(prediction.protein, first, last)}{model}\n"
            )


def _is_on_no_side(output: Output, first: int) -> bool:
    """Topology's "inside" means the cytoplasm only where the mature chain crosses a membrane."""
    states = output.states
    is_inside = output.target.name == "topology" and states[first] == "I"
    return is_inside and (first < states.rfind("S") or not ("M" in states or "B" in states))


def _kinds(output: Output, contents: Contents) -> dict[str, tuple[str, str]]:
    """The type of each state's features, and the attributes that they share.

    The background is left out, unless it is asked for or is something that has a type of its own, as coil is.
    """
    target, kinds = output.target, {}
    named = f";target={_escaped(target.name)}" if contents.names_targets else ""
    renamed = [state for letter, state in target.renames.items() if letter in output.states]
    for state in (*target.states, *renamed):
        if state.letter == target.background and not state.term and not contents.states:
            continue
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
