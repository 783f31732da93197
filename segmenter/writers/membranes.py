"""Membrane topology, in the short formats of TMHMM and Phobius, and SignalP's list of signal peptides."""

from collections.abc import Iterator
from itertools import accumulate, combinations

from segmenter.records import Prediction
from segmenter.targets.target import runs_of
from segmenter.writers.cells import one_word
from segmenter.writers.contents import Contents

# The misspelling is Phobius's, and parsers check for it.
PHOBIUS_HEADER = b"SEQENCE ID                     TM SP PREDICTION\n"
SIGNALP_HEADER = b"## gff-version 3\n"

_SHORTEST_CORE = 6
_AFTER_THE_CORE = 3  # signal peptidase reads the last three residues


def tmhmm(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    (output,) = contents.outputs(prediction)
    in_helix = output.probabilities[:, output.classes.index("M")]
    helices = runs_of("M", output.states)
    yield (
        f"{one_word(prediction.id)}\tlen={len(prediction)}\t"
        f"ExpAA={in_helix.sum():.2f}\tFirst60={in_helix[:60].sum():.2f}\t"
        f"PredHel={len(helices)}\tTopology={_sides(output.states, helices)}\n"
    ).encode()


def phobius(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    """A barrel's strands are crossings too, or a reader would take it for a secreted protein."""
    (output,) = contents.outputs(prediction)
    crossings, signals = runs_of("MB", output.states), runs_of("S", output.states)
    topology = _sides(output.states, crossings)
    for start, end in signals[-1:]:
        first, last = (start - 1 + each for each in _hydrophobic_core(prediction.sequence[start - 1 : end]))
        topology = f"n{first}-{last}c{end}/{end + 1}{topology}"
    # funannotate takes a line that starts so for the heading, unless it is indented.
    name = " " * prediction.id.startswith(("ID", "SEQ")) + one_word(prediction.id)
    yield f"{name:<30} {len(crossings):2}  {'Y' if signals else '0'} {topology}\n".encode()


def signalp(prediction: Prediction, contents: Contents) -> Iterator[bytes]:
    """Like GFF3, but SignalP escapes nothing in an id, and so its readers decode nothing."""
    (output,) = contents.outputs(prediction)
    for start, end in runs_of("S", output.states):
        score = output.calls.get("signal_probability")
        if score is None:  # an earlier model
            score = output.probabilities[start - 1 : end, output.classes.index("S")].mean()
        kind = "lipoprotein_" * (output.calls.get("signal_kind") == "lipoprotein") + "signal_peptide"
        note = "Note=TAT" if output.calls.get("signal_kind") == "Tat" else "."
        cells = one_word(prediction.id), "segmenter", kind, start, end, f"{score:.4f}", ".", ".", note
        yield ("\t".join(map(str, cells)) + "\n").encode()


def _sides(states: str, crossings: list[tuple[int, int]]) -> str:
    """Such as "o4-26i". It starts with the side of the first residue after any signal peptide."""

    def side_after(position: int) -> str:
        # The periplasm is "inside" only as one side of a crossing. It is not the cytoplasm.
        return "i" if states[position : position + 1] == "I" and (crossings or "B" not in states) else "o"

    listed = (f"{first}-{last}{side_after(last)}" for first, last in crossings)
    return side_after(states.rfind("S") + 1) + "".join(listed)


def _hydrophobic_core(signal: str) -> tuple[int, int]:
    """The ends of the stretch with the greatest total hydropathy. The format needs it; no model gives it."""
    from Bio.SeqUtils.ProtParamData import kd as kyte_doolittle  # slow to import, and only needed here

    totals = list(accumulate((kyte_doolittle.get(residue, 0.0) for residue in signal), initial=0.0))
    cuts = range(1, len(signal) - _AFTER_THE_CORE + 1)
    stretches = [(before, last) for before, last in combinations(cuts, 2) if last - before >= _SHORTEST_CORE]
    before, last = max(
        stretches, key=lambda ends: totals[ends[1]] - totals[ends[0]], default=(0, len(signal))
    )
    return before + 1, last
