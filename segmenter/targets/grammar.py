"""A target's grammar: the strings of classes that it allows.

A path is a series of segments, each in one state of the grammar. Several states may emit one class: a helix
that enters the membrane from inside and one that enters from outside look alike, but differ in what follows.
"""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from segmenter.errors import InputError

MAX_HMM_STATES = 2_000


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What one state allows."""

    emits: str = ""  # a class letter; by default, the state's name
    shortest: int = 1
    longest: int | None = None
    next: tuple[str, ...] | None = None  # by default, every state that emits another class

    def __post_init__(self) -> None:
        if self.shortest < 1:
            raise InputError("shortest must be at least 1")
        if self.longest is not None and self.longest < self.shortest:
            raise InputError("longest cannot be less than shortest")

    def depth(self, durations: int) -> int:
        """The number of a segment's residues that the HMM counts."""
        return self.longest or max(self.shortest, durations)


class Grammar(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    states: dict[str, Rule] = {}
    start: tuple[str, ...] | None = None  # by default, any state
    end: tuple[str, ...] | None = None

    def completed(self, shortest: Mapping[str, int]) -> "Grammar":
        """This grammar with every default written out, for the classes that are the keys of `shortest`.

        A class that no state emits gets a state of its own name.
        """
        states = {name: replace(rule, emits=rule.emits or name) for name, rule in self.states.items()}
        for name, rule in states.items():
            if rule.emits not in shortest:
                raise InputError(
                    f"the grammar's state {name!r} emits {rule.emits!r}, but the classes are "
                    f"{', '.join(shortest)}; say which with `emits`"
                )
        emitted = {rule.emits for rule in states.values()}
        for letter in (letter for letter in shortest if letter not in emitted):
            if letter in states:
                raise InputError(f"no state of the grammar emits the class {letter!r}")
            states[letter] = Rule(letter, shortest[letter])
        for name, rule in states.items():
            if rule.next is None:
                others = tuple(other for other in states if states[other].emits != rule.emits)
                states[name] = replace(rule, next=others)
        start, end = (tuple(states) if names is None else names for names in (self.start, self.end))
        grammar = Grammar(states, start, end)
        grammar._check()
        return grammar

    def _check(self) -> None:
        following = {name: rule.next or () for name, rule in self.states.items()}
        lists = {"start": self.start or (), "end": self.end or ()}
        for place, names in (lists | {f"{name}.next": names for name, names in following.items()}).items():
            if unknown := [name for name in names if name not in self.states]:
                raise InputError(
                    f"the grammar's {place} names {unknown[0]!r}, but its states are {', '.join(self.states)}"
                )
        if looping := [name for name, names in following.items() if name in names]:
            raise InputError(
                f"the grammar's state {looping[0]!r} follows itself; `next` lists only other states, "
                "and `longest` says how long one lasts"
            )
        if sum(rule.depth(1) for rule in self.states.values()) > MAX_HMM_STATES:
            raise InputError(f"the grammar's lengths may add up to at most {MAX_HMM_STATES:,}")
        preceding = {name: tuple(each for each in following if name in following[each]) for name in following}
        for links, end, problem in ((following, "start", "reaches"), (preceding, "end", "can end after")):
            reached = _reachable(lists[end], links)
            if cut_off := [name for name in self.states if name not in reached]:
                raise InputError(f"no path of the grammar {problem} the state {cut_off[0]!r}")


def _reachable(seeds: tuple[str, ...], links: Mapping[str, tuple[str, ...]]) -> set[str]:
    reached, waiting = set(seeds), list(seeds)
    while waiting:
        new = set(links[waiting.pop()]) - reached
        reached |= new
        waiting += new
    return reached
