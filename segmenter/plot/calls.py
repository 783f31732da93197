"""A prediction's summary in words: for a figure's caption, and for the report's table and protein."""

from collections.abc import Iterator, Mapping
from textwrap import shorten
from typing import Any, NamedTuple

from segmenter.alphabet import STATE_NAMES, family_of
from segmenter.plot.styles import name_of, percent
from segmenter.plot.subject import ChainLayer, Subject
from segmenter.targets.target import runs_of

_TYPES = {"GLOB": "soluble", "SP": "secreted", "TM": "membrane", "SP+TM": "membrane", "BETA": "barrel"}
_MISSING_ENDS = {"N": "the N terminus", "C": "the C terminus", "both": "both ends"}
_LONGEST_LINE, _LONGEST_NAME = 100, 30  # characters of a caption, and of a template's name in it
# The report's two sets of columns. A column with no topic is in both.
STRUCTURE, REGIONS = "Structure", "Signals and regions"


class Column(NamedTuple):
    """One protein's entry in a column of the report's table."""

    title: str
    value: str | float | None
    places: int | None = None  # the decimals of a number; text has none
    topic: str = ""


def caption(summary: Mapping[str, Any]) -> list[str]:
    """The lines under a chain's name in a figure: none, one, or two if that would be too long."""
    phrases = []
    if summary["partial"]:
        phrases.append(f"Partial, without {_MISSING_ENDS[summary['partial']]}")
    if "type" in summary:
        count = len(summary["membrane_segments"])
        nouns = ("strand", "strands") if summary["type"] == "BETA" else ("helix", "helices")
        parts = [f"{summary['signal_kind'] or ''} signal peptide".strip()] if summary["signal_end"] else []
        parts += [f"{count} membrane {nouns[count > 1]}"] * bool(count)
        phrases.append((" and ".join(parts) or "soluble") + _chance(summary["type_probability"]))
    if name := summary.get("template"):
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        coverage, identity = percent(summary["template_coverage"]), percent(summary["template_identity"])
        phrases.append(f"templates cover {coverage}%, mainly {name} ({identity}% identical)")
    elif "template" in summary:
        phrases.append("no template")
    sentences = [f"{_capitalised(phrase)}." for phrase in phrases]
    if len(line := " ".join(sentences)) > _LONGEST_LINE and len(sentences) > 1:
        return [" ".join(sentences[:-1]), sentences[-1]]
    return [line] * bool(line)


def details(subject: Subject) -> dict[str, list[str]]:
    """The lines that the report gives for each call. Residues go by the numbers that its ruler shows."""
    summary, lines = subject.summary, {}
    if summary["partial"]:
        lines["Partial"] = [f"without {_MISSING_ENDS[summary['partial']]}"]
    if "type" in summary:
        lines["Type"] = [_type(summary) + _chance(summary["type_probability"])]
        if end := summary["signal_end"]:
            place = subject.ranges(runs_of("S", subject.prediction.outputs["topology"].states))
            kind = f"{summary['signal_kind']}, " if summary["signal_kind"] else ""
            lines["Signal peptide"] = [
                f"{kind}{place}{_chance(summary['signal_probability'])}",
                f"cleaved after {subject.number(end)}{_chance(summary['cleavage_probability'])}",
            ]
        elif summary["signal_probability"] is not None:
            lines["Signal peptide"] = [
                f"none (the probability of one is {summary['signal_probability']:.2f})"
            ]
        if summary["membrane_segments"]:
            lines["Membrane segments"] = [subject.ranges(summary["membrane_segments"])]
    for key, title in (("disordered_regions", "Disordered regions"), ("folded_regions", "Folded regions")):
        if key in summary:
            lines[title] = [subject.ranges(summary[key]) or "none"]
    if "template" in summary:
        widest_first = sorted(subject.templates.hits, key=subject.templates.letters.count, reverse=True)
        lines["Templates"] = list(map(subject.describe_template, widest_first)) or ["none"]
    return lines


def columns(subject: Subject) -> Iterator[Column]:
    prediction, summary = subject.prediction, subject.summary
    if "type" in summary:
        yield Column("Type", _type(summary))
        if summary["type_probability"] is not None:  # earlier models have none of these
            yield Column("Type probability", summary["type_probability"], 2)
            yield Column("Signal", summary["signal_kind"], topic=REGIONS)
            yield Column("Signal probability", summary["signal_probability"], 2, REGIONS)
            yield Column("Cleavage probability", summary["cleavage_probability"], 2, REGIONS)
        yield Column("Membrane segments", len(summary["membrane_segments"]), 0, REGIONS)
    for layer in subject.layers:
        yield from _target_columns(layer)
    if "folded_regions" in summary:
        first_few = shorten(subject.ranges(summary["folded_regions"]), 20, placeholder=" …")
        yield Column("Folded regions", first_few, topic=REGIONS)
    if "template" in summary:
        identity = summary["template_identity"]
        yield Column("Template", summary["template"], topic=STRUCTURE)
        yield Column("Identity %", identity and 100 * identity, 1, STRUCTURE)
        yield Column("Coverage %", 100 * summary["template_coverage"], 1, STRUCTURE)
    if summary["partial"]:
        yield Column("Partial", summary["partial"], topic=REGIONS)
    yield Column("Confidence", int(prediction.confidence.sum()) / len(prediction), 2, STRUCTURE)


def _target_columns(layer: ChainLayer) -> Iterator[Column]:
    """One target's mean values, or the shares of its classes."""
    target, states = layer.output.target, layer.output.states
    for value in target.values:
        if not value.circular:
            yield Column(f"Mean {value.title}", float(layer.output.values[value.name].mean()), 2, STRUCTURE)
    if target.values or layer.style.symbols == "membrane":
        return
    names = {each.letter: name_of(each, target) for each in target.states if each.letter != target.background}
    if layer.style.symbols == "cartoon":
        states, names = family_of(states), {letter: STATE_NAMES[letter] for letter in "HEC"}
    for letter, name in names.items():
        yield Column(f"{_capitalised(name)} %", 100 * states.count(letter) / len(states), 1, STRUCTURE)


def groups(summary: Mapping[str, Any]) -> list[str]:
    """The entries of the report's menu under which a protein is found."""
    kind = summary.get("signal_kind")
    belongs = {
        "Membrane proteins": summary.get("membrane_segments"),
        "Membrane barrels": summary.get("type") == "BETA",
        "Secreted proteins": summary.get("type") == "SP" and kind != "lipoprotein",
        "Lipoproteins": kind == "lipoprotein",
        "Other soluble proteins": summary.get("type") == "GLOB",
        "Partial proteins": summary["partial"],
        "With a signal peptide": summary.get("signal_end"),
        "With a Tat signal": kind == "Tat",
        "With a template": summary.get("template"),
        "Without a template": "template" in summary and not summary["template"],
    }
    return [group for group, is_member in belongs.items() if is_member]


def _type(summary: Mapping[str, Any]) -> str:
    is_anchored = summary["type"] == "SP" and summary["signal_kind"] == "lipoprotein"
    return f"{'lipoprotein' if is_anchored else _TYPES[summary['type']]} ({summary['type']})"


def _chance(probability: float | None) -> str:
    return "" if probability is None else f", probability {probability:.2f}"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
