"""`segmenter inspect`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from segmenter._util.text import printable, table
from segmenter.errors import ModelError


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A name from `segmenter models`, or a model file.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, which has more detail.")] = False,
) -> None:
    """Show a model's stages, weights, margins, capacity and training.

    Examples:
      segmenter inspect fast
      segmenter inspect own.npz --json
    """
    from segmenter.inspection import describe
    from segmenter.model import resolve_model
    from segmenter.model.modelfile import read_model

    path = resolve_model(model)
    fitted, checksum = read_model(path)
    try:
        description = {"model": printable(path.stem), "sha256": checksum, **describe(fitted)}
        text = json.dumps(description, indent=2) if as_json else "\n\n".join(_sections(description))
    except (KeyError, TypeError) as error:  # prediction never reads the training record, so loading does not
        raise ModelError(f"{path}: the model's record of its training is damaged ({error})") from error
    print(text)


def _sections(model: dict[str, Any]) -> Iterator[str]:
    training = model["training"]
    data = training["data"]
    facts = [
        ["Model", model["model"]],
        ["SHA-256", model["sha256"]],
        ["Classes", f"{' '.join(model['classes'])} (reduction {model['reduction']})"],
        [
            "Trained on",
            f"{data['proteins']:,} proteins, {data['residues']:,} residues, seed {training['seed']}",
        ],
        ["Data SHA-256", data["sha256"]],
    ]
    for track, encoder in training["recipe"]["encoders"].items():
        if encoder["kind"] == "esm":
            described = (
                f"{encoder['name']} at {encoder['revision'][:12]}, layers {_listed(encoder['layers'], 'd')}"
            )
        else:
            settings = (f"{name} {value}" for name, value in encoder.items() if value not in ("", None))
            described = f"{track}: {', '.join(settings)}"
        facts.append(["Encoder", described])
    yield table(facts)
    for cascade in (model, *model["other_targets"]):
        yield f"Target {cascade['target']}: {' '.join(cascade['classes'])}"
        yield from _cascade(cascade)


def _cascade(model: dict[str, Any]) -> Iterator[str]:
    yield from map(_level, model["levels"])
    yield _ensemble(model["ensemble"])
    if stage := model["templates"]:
        yield "For residues that a template covers:"
        yield from map(_level, stage["levels"])
        yield _ensemble(stage["ensemble"])
    yield _hmm(model["hmm"])
    rows = [
        [row["stage"], row["quantity"], _number(row["value"], ".4g"), "vacuous" if row["vacuous"] else ""]
        for row in model["capacity"]
    ]
    title = "Capacity: diagnostics, not guarantees (--json lists the assumptions of each)"
    yield f"{title}\n{table([['Stage', 'Quantity', 'At most', ''], *rows])}"


def _level(level: dict[str, Any]) -> str:
    windows = ", ".join(f"{track} x {width}" for track, width in level["windows"].items())
    lines = [
        f"Level {level['name']}: {level['folds']} {level['kernel']} kernels of {level['landmarks']} landmarks"
    ]
    lines.append(f"Windows: {windows}")
    if level["position_weights"]:
        lines.append(f"Position weights: {_listed(level['position_weights'], '.2f')}")
    rows = [["Machine", "C", "Duality gap", "Norms", "Narrowest margin", "Held-out accuracy", "Log loss"]]
    for machine in level["machines"]:
        held_out = machine["held_out"]
        rows.append(
            [
                machine["machine"],
                f"{machine['C']:g}",
                f"{max(fold['duality_gap'] for fold in held_out['folds']):.1e}",
                _listed(machine["norms"].values(), ".1f"),
                _number(min(filter(None, machine["margins"].values()), default=None), ".4f"),
                f"{held_out['accuracy']:.2f}",
                f"{held_out['log_loss']:.4f}",
            ]
        )
    return "\n".join([*lines, table(rows)])


def _ensemble(ensemble: dict[str, Any]) -> str:
    kind = "convex combination" if ensemble["convex"] else "linear ensemble"
    rows = [["Theta at offset", *(f"{offset:+d}" for offset in ensemble["offsets"])]]
    rows += [[name, *(f"{weight:.3f}" for weight in weights)] for name, weights in ensemble["Theta"].items()]
    gap = ensemble["held_out"]["frank_wolfe_gap"]
    return f"LEM: {kind}, {ensemble['loss']} loss, Frank-Wolfe gap {gap:.1e}\n{table(rows)}"


def _hmm(hmm: dict[str, Any]) -> str:
    rows = [["State", "Shortest", "Longest", "Mean length", "Probability of lengths 1 to 8"]]
    rows += [
        [
            state,
            str(row["shortest"]),
            str(row["longest"] or "any"),
            f"{row['mean_length']:.1f}",
            _listed(row["length_probabilities"][:8], ".2f"),
        ]
        for state, row in hmm["segments"].items()
    ]
    exponents = f"{hmm['posterior_exponent']:g} on posteriors and {hmm['prior_exponent']:g} on priors"
    lines = [f"HMM: {hmm['states']} states, exponents {exponents}"]
    if bonuses := hmm["bonuses"]:
        lines.append("Bonuses: " + ", ".join(f"{letter} {bonus:g}" for letter, bonus in bonuses.items()))
    if sides := hmm["sides"]:
        reach = f", within {sides['reach']} residues of a segment" if sides["reach"] else ""
        lines.append(f"Weight of inside against outside: {sides['weight']:g}{reach}")
    return "\n".join([*lines, table(rows)])


def _listed(numbers: Any, style: str) -> str:
    return " ".join(format(number, style) for number in numbers)


def _number(number: float | None, style: str) -> str:
    return "infinite" if number is None else format(number, style)
