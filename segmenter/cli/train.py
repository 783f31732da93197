"""`segmenter train`."""

import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

import typer

from segmenter._util.files import writing_to
from segmenter.cli import options
from segmenter.cli.messages import say
from segmenter.errors import OutputError
from segmenter.model.bundled import bundled_versions

_DATA_HELP = "Labelled tables, paired FASTA, DSSP files, structures, or folders of them."
_LABELS_HELP = (
    "The labels are your own, and become a new target of this name. They are the table's column NAME, or the "
    "line under each sequence. Each character is a class, and ? means unknown."
)
_RECIPE_HELP = "A TOML recipe, or the name of a bundled model to use its recipe."
_REDUCTION_HELP = "DSSP's states to classes: standard, jpred, strict or none.  [default: the recipe's]"
_TARGETS_HELP = "Targets to train, joined by commas.  [default: the recipe's that the data has labels for]"
_CHECKPOINTS_HELP = "Keep features and finished steps here.  [default: MODEL.checkpoints, removed at the end]"


def command(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help=_DATA_HELP, show_default=False)],
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    labels: Annotated[str | None, typer.Option(metavar="NAME", help=_LABELS_HELP)] = None,
    recipe: Annotated[str, typer.Option(metavar="TOML", help=_RECIPE_HELP)] = options.DEFAULT_MODEL,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seed of every random choice.")] = 0,
    reduction: Annotated[str | None, typer.Option(metavar="NAME", help=_REDUCTION_HELP)] = None,
    targets: Annotated[str | None, typer.Option(metavar="NAMES", help=_TARGETS_HELP)] = None,
    checkpoints: Annotated[str | None, typer.Option(metavar="FOLDER", help=_CHECKPOINTS_HELP)] = None,
    *,
    profiles: options.Profiles,
    templating: options.Templating,
    running: options.Running,
) -> None:
    """Train a model on labelled proteins. If it is stopped, run it again to resume.

    Examples:
      segmenter train structures/ -o own.npz
      segmenter train sites.3line --labels site -o sites.npz
    """
    from segmenter.alphabet import REDUCED_STATES
    from segmenter.training import train
    from segmenter.training.checkpoints import private_checkpoints
    from segmenter.training.sources import recipe_path
    from segmenter.writers.guard import OverwriteGuard

    if reduction is not None and reduction not in REDUCED_STATES:
        raise typer.BadParameter(
            f"{reduction!r} is not one of {', '.join(REDUCED_STATES)}", param_hint="--reduction"
        )
    read = [*data, recipe_path(recipe), *options.files_named(profiles, templating, running)]
    OverwriteGuard([*read, *bundled_versions().values()]).claim(output)
    if Path(output).is_dir():
        raise OutputError(f"{output}: is a folder; name the model file")
    with writing_to(output):  # a path that cannot be written should fail before the training does its work
        TemporaryFile(dir=Path(output).resolve().parent).close()
    started = time.monotonic()

    def progress(message: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        say(f"[{minutes:2}:{seconds:02}] {message}")

    folder = Path(checkpoints or f"{output}.checkpoints")
    with nullcontext() if checkpoints else private_checkpoints(folder):
        model = train(
            data,
            recipe,
            seed,
            labels=labels,
            targets=targets,
            reduction=reduction,
            runtime=running.runtime,
            checkpoints=folder,
            progress=progress,
            **asdict(profiles),
            **templating.arguments,
        )
        model.save(output)
    progress(f"wrote {output}")
