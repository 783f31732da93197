"""A target that a recipe declares, for labels of the user's own."""

import re
from collections.abc import Mapping
from itertools import cycle

import msgspec
from msgspec.structs import replace

from segmenter.errors import InputError
from segmenter.targets.grammar import Grammar
from segmenter.targets.target import UNKNOWN_LABEL, Annotation, State, Target

MAX_CLASSES = 40
_LONGEST_NAME = 100
# Okabe and Ito's colour-blind-safe palette, and then Paul Tol's muted one.
_PALETTE = (
    *("#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442"),
    *("#332288", "#882255", "#44AA99", "#999933", "#AA4499", "#117733", "#CC6677"),
)
_BACKGROUND_COLOUR = "#D9D9D9"


def _check_name(text: str) -> None:
    if len(text) > _LONGEST_NAME or not text.isprintable():
        raise InputError(f"a name or title is one line of at most {_LONGEST_NAME} characters")


class ClassRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    colour: str = ""

    def __post_init__(self) -> None:
        _check_name(self.name)
        if not re.fullmatch(r"(#[0-9A-Fa-f]{6})?", self.colour):
            raise InputError(f'the colour {self.colour!r} is not of the form "#D55E00"')


class LabelRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A recipe's table [labels.NAME]."""

    title: str = ""
    classes: dict[str, ClassRecipe] = {}
    background: str | None = None  # by default, a class that holds most residues
    grammar: Grammar | None = None

    def __post_init__(self) -> None:
        _check_name(self.title)
        for letter in self.classes:
            if not re.fullmatch(r"[!-~]", letter) or letter == UNKNOWN_LABEL:
                raise InputError(f"a class is one printable ASCII character other than ?, not {letter!r}")
        if len(self.classes) > MAX_CLASSES:
            raise InputError(f"the labels have {len(self.classes)} classes; the most is {MAX_CLASSES}")

    def with_counts(self, counts: Mapping[str, int]) -> "LabelRecipe":
        """This table with every class that the data holds, and with all that it left open decided."""
        commonest = max(counts, key=counts.__getitem__)
        usual = commonest if 2 * counts[commonest] > sum(counts.values()) else ""
        background = usual if self.background is None else self.background
        colours, classes = cycle(_PALETTE), {}
        for letter in dict.fromkeys([*self.classes, *sorted(counts)]):
            given = self.classes.get(letter, ClassRecipe())
            colour = given.colour or (_BACKGROUND_COLOUR if letter == background else next(colours))
            classes[letter] = ClassRecipe(given.name or letter, colour)
        return replace(self, classes=classes, background=background)

    def target(self, name: str) -> Target:
        if len(self.classes) < 2:
            raise InputError(f"the labels {name} need at least two classes, and have {len(self.classes)}")
        if self.background and self.background not in self.classes:
            raise InputError(f"the background {self.background!r} is not one of {', '.join(self.classes)}")
        states = tuple(
            State(letter, each.name or letter, each.colour or colour)
            for (letter, each), colour in zip(self.classes.items(), cycle(_PALETTE))
        )
        return Target(
            name,
            self.title or name,
            states,
            background=self.background or "",
            annotations=(Annotation(name, "".join(self.classes)),),
            grammar=self.grammar,
        )
