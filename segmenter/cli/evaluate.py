"""`segmenter evaluate`."""

import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from segmenter._util.files import atomic_write
from segmenter.cli import options
from segmenter.cli.inputs import require_use_of_profile
from segmenter.cli.messages import counted
from segmenter.errors import InputError

if TYPE_CHECKING:
    from segmenter.evaluation import Evaluation
    from segmenter.model.model import Model
    from segmenter.records import LabelledProtein

_DATA_HELP = "Chains with known structure: tables, paired FASTA, DSSP files, structures, or folders of them."
_PLOT_HELP = "Also draw the reliability diagram and confusion matrix, as .svg, .png or .pdf."


def command(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=_DATA_HELP, show_default=False)],
    model: options.ModelName = options.DEFAULT_MODEL,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    plot: Annotated[str | None, typer.Option("--plot", metavar="FILE", help=_PLOT_HELP)] = None,
    seed: Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seed of the bootstrap.")] = 0,
    profile: options.Profile = None,
    *,
    running: options.Running,
) -> None:
    """Score a model on proteins of known structure."""
    from segmenter.evaluation import evaluate
    from segmenter.evaluation.summary import as_text, summarise
    from segmenter.io.writers.guard import InputGuard
    from segmenter.model import load_model, resolve_model

    plot_format = PurePath(plot or "").suffix.lower()[1:]
    if plot is not None:
        if plot_format not in ("svg", "png", "pdf"):
            raise typer.BadParameter("end the name with .svg, .png or .pdf", param_hint="--plot")
        InputGuard([*data, resolve_model(model), *filter(None, [profile])]).refuse_output(plot)
    loaded = load_model(model, runtime=running.runtime)
    proteins = _read(data, loaded, profile)
    # Opened first, so that a bad path is found before the work and not after it.
    with atomic_write(plot) if plot else nullcontext() as stream:
        evaluation = evaluate(loaded, proteins)
        if stream is not None:
            _draw(evaluation, stream, plot_format)
    summary = summarise(evaluation, seed)
    print(json.dumps(summary, indent=2, allow_nan=False) if as_json else as_text(summary))


def _read(data: list[str], model: "Model", profile: str | None) -> "list[LabelledProtein]":
    from segmenter.io.labelled import read_labelled
    from segmenter.io.profiles import ProfileSource

    require_use_of_profile(model, profile)
    proteins = read_labelled(data)
    if profile is not None:
        profiles = ProfileSource(profile)
        return [replace(known, protein=profiles.attach(known.protein)) for known in proteins]
    for protein in (known.protein for known in proteins):
        if model.needs_profile and protein.profile is None:
            reason = f"the model needs a profile, and {protein.id} has none; add --profile FOLDER"
            raise InputError(reason, protein.source, protein.line)
    return proteins


def _draw(evaluation: "Evaluation", stream: BinaryIO, plot_format: str) -> None:
    from segmenter.plot.diagnostics import draw_diagnostics
    from segmenter.plot.style import save

    final = evaluation.final
    title = f"Model {evaluation.model} on {counted(len(final), 'protein')}"
    figure = draw_diagnostics(
        final.reliability.sum(axis=0), final.confusion.sum(axis=0), final.classes, title
    )
    save(figure, stream, plot_format)
