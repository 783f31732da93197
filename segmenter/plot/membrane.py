"""What pictures know of membrane topology, which has a drawing and a wording of its own."""

from typing import Any

from segmenter.records import Prediction
from segmenter.targets import Target
from segmenter.targets.topology import TOPOLOGY

FEATURES = "SMB"  # the other two classes are loops
# The top and foot of each class's bar, and of the membrane, from -1 (outside) to 1 (inside).
EXTENTS = {"S": (-1.0, -0.1), "M": (-1.0, 1.0), "B": (-1.0, 1.0), "O": (-1.0, -0.8), "I": (0.8, 1.0)}
BILAYER = (-0.5, 0.5)

TYPE_NAMES = {"GLOB": "soluble", "SP": "secreted", "TM": "membrane", "SP+TM": "membrane", "BETA": "barrel"}


def is_topology(target: Target) -> bool:
    return all(state in TOPOLOGY.states for state in target.states)


def is_blank(target: Target, states: str) -> bool:
    """Whether this is a topology with no signal peptide and no membrane segment, and so nothing to draw."""
    return is_topology(target) and not any(letter in states for letter in FEATURES)


def summary_of(prediction: Prediction) -> dict[str, Any]:
    """The prediction's summary, or nothing if topology was not predicted."""
    return prediction.summary if TOPOLOGY.name in prediction.outputs else {}


def groups_of(summary: dict[str, Any]) -> list[str]:
    """The entries of the report's menu under which a protein is found."""
    belongs = {
        "Membrane proteins": summary["membrane_segments"],
        "Membrane barrels": summary["type"] == "BETA",
        "Secreted proteins": summary["type"] == "SP",
        "With a signal peptide": summary["signal_end"],
        "Other soluble proteins": summary["type"] == "GLOB",
    }
    return [group for group, is_member in belongs.items() if is_member]


def facts_of(summary: dict[str, Any]) -> list[str]:
    """Short phrases for a chain's heading."""
    count = len(summary["membrane_segments"])
    nouns = ("strand", "strands") if summary["type"] == "BETA" else ("helix", "helices")
    facts = ["signal peptide"] if summary["signal_end"] else []
    return [*facts, f"{count} membrane {nouns[count > 1]}"] if count else facts
