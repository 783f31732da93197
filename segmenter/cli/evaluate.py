"""`segmenter evaluate`."""

import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from segmenter._util.files import atomic_write
from segmenter._util.text import counted
from segmenter.cli import options
from segmenter.cli.messages import say
from segmenter.model.bundled import resolve_model

if TYPE_CHECKING:
    from segmenter.evaluation import Evaluation

_DATA_HELP = "Proteins with known labels: tables, labelled FASTA, DSSP files, structures, or folders of them."
_PLOT_HELP = "Also draw the first target's reliability diagram and confusion matrix, as .svg, .png or .pdf."
_TARGETS_HELP = (
    "What to score, such as ss3,disorder, or all. Default: the first that the data has labels for."
)
_LABELS_HELP = (
    "What the labels in the data are, such as topology. A model of your own labels already knows their name."
)
_TABLE_HELP = "Also write a table with a row for each protein, as .tsv or .csv."
_REDUCTION_HELP = (
    "Which of DSSP's states count as helix and strand: standard, jpred or strict. Default: the model's."
)
_PLDDT_HELP = "In AlphaFold models, score only residues with at least this pLDDT."
_SEPARATORS = {"tsv": "\t", "csv": ","}


def command(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False)],
    model: options.ModelName = options.DEFAULT_MODEL,
    targets: Annotated[str | None, typer.Option(metavar="NAMES", help=_TARGETS_HELP)] = None,
    labels: Annotated[str | None, typer.Option(metavar="NAME", help=_LABELS_HELP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help=_PLOT_HELP)] = None,
    table: Annotated[str | None, typer.Option("--per-protein", metavar="FILE", help=_TABLE_HELP)] = None,
    reduction: Annotated[str | None, typer.Option(metavar="NAME", help=_REDUCTION_HELP)] = None,
    min_plddt: Annotated[float | None, typer.Option(metavar="N", min=0, max=100, help=_PLDDT_HELP)] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seed for the confidence intervals.")] = 0,
    *,
    profiles: options.Profiles,
    choosing: options.Choosing,
    running: options.Running,
) -> None:
    """Score a model on proteins of known structure, or on labels of your own.

    Each figure comes with a 95% interval. Use proteins that the model was not trained on, and that have no
    close relative among those it was. Templates over 90% identity are hidden, unless --max-identity sets
    another limit.

    Examples:
      segmenter evaluate test.csv
      segmenter evaluate structures/ --targets all --per-protein scores.tsv
      segmenter evaluate membrane.3line --targets topology
      segmenter evaluate sites.3line -m own.npz --json
    """
    from segmenter.evaluation import evaluate
    from segmenter.evaluation.text import as_text
    from segmenter.writers.cells import fact_cell, table_row
    from segmenter.writers.guard import OverwriteGuard

    if plot is not None and _suffix(plot) not in ("svg", "png", "pdf"):
        raise typer.BadParameter("end the name with .svg, .png or .pdf", param_hint="--plot")
    if table is not None and _suffix(table) not in _SEPARATORS:
        raise typer.BadParameter("end the name with .tsv or .csv", param_hint="--per-protein")
    guard = OverwriteGuard([*data, resolve_model(model), *options.files_named(profiles, choosing, running)])
    for path in filter(None, [plot, table]):
        guard.claim(path)
    loaded = choosing.load(model, running)
    with ExitStack() as renames, ExitStack() as stack:
        # Opened first, so that a bad path is found before the work and not after it.
        streams = {path: stack.enter_context(atomic_write(path, renames)) for path in (plot, table) if path}
        evaluation = evaluate(
            loaded,
            data,
            targets=targets,
            labels=labels,
            reduction=reduction,
            min_plddt=min_plddt,
            progress=say,
            **asdict(profiles),
        )
        if plot:
            _draw(evaluation, streams[plot], _suffix(plot))
        if table:
            rows, separator = evaluation.per_protein(), _SEPARATORS[_suffix(table)]
            for values in (rows[0], *(row.values() for row in rows)):
                streams[table].write(table_row(list(map(fact_cell, values)), separator))
    summary = evaluation.summary(seed)
    print(json.dumps(summary, indent=2, allow_nan=False) if as_json else as_text(summary))


def _suffix(path: str) -> str:
    return PurePath(path).suffix.lower()[1:]


def _draw(evaluation: "Evaluation", stream: BinaryIO, plot_format: str) -> None:
    from segmenter.plot.diagnostics import draw_diagnostics
    from segmenter.plot.theme import save

    final = evaluation.final
    title = f"Model {evaluation.label} on {counted(len(final), 'protein')}"
    figure = draw_diagnostics(final.total("reliability"), final.total("confusion"), final.target, title)
    save(figure, stream, plot_format)
