"""Which states a user wants segments of, from text such as "H,E", "topology:SM" or "membrane helix"."""

from collections.abc import Iterable, Sequence

from segmenter.errors import OutputError
from segmenter.targets import Target


def choose_states(requests: Iterable[str], targets: Sequence[Target]) -> dict[str, set[str]]:
    """The chosen class letters, by the name of their target.

    A request is a list joined by commas. Each item is a state's name or some letters, after an optional
    "TARGET:". Without that, it belongs to the target that was named last, or else to the first, or else to
    the only one that has it.
    """
    chosen: dict[str, set[str]] = {}
    for request in requests:
        likeliest = targets[0]
        for item in _items(request, targets):
            named = next((each for each in targets if item.lower().startswith(f"{each.name.lower()}:")), None)
            if named:
                likeliest, item = named, item[len(named.name) + 1 :]
            owner = (
                likeliest if _letters(item, likeliest) else _only_owner(item, [named] if named else targets)
            )
            chosen.setdefault(owner.name, set()).update(_letters(item, owner))
    return chosen


def _items(request: str, targets: Sequence[Target]) -> list[str]:
    if any("," in target.classes for target in targets):
        return [request]
    return [item.strip() or item for item in request.split(",") if item] or [""]


def _letters(item: str, target: Target) -> set[str]:
    """The classes of `target` that `item` stands for, which are none unless all of it fits."""
    if item in target.classes:
        return {item}
    named = {state.letter for state in target.states if _words(state.name) == _words(item)}
    return named or (set(item) if set(item) <= set(target.classes) else set())


def _words(name: str) -> list[str]:
    return name.lower().replace("_", " ").split()


def _only_owner(item: str, targets: Sequence[Target]) -> Target:
    owners = [target for target in targets if _letters(item, target)]
    if len(owners) == 1:
        return owners[0]
    if owners:
        choices = " or ".join(f"{target.name}:{item}" for target in owners)
        raise OutputError(f"several targets have the state {item!r}; write {choices}")
    known = ", ".join(f"{target.name}:{''.join(target.classes)}" for target in targets)
    raise OutputError(f"{item!r} is not among the predicted states, which are {known}")
