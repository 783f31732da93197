"""`segmenter train`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from segmenter.cli import options
from segmenter.cli.messages import say
from segmenter.errors import InputError, OutputError

_DATA_HELP = "Labelled tables, paired FASTA, DSSP files, structures, or folders of them."
_RECIPE_HELP = "A TOML recipe, or the name of a bundled model to use its recipe."
_REDUCTION_HELP = "DSSP's states to classes: standard, jpred, strict or none.  [default: the recipe's]"


def command(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=_DATA_HELP, show_default=False)],
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[str, typer.Option(metavar="TOML", help=_RECIPE_HELP)] = options.DEFAULT_MODEL,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seed of every random choice.")] = 0,
    reduction: Annotated[str | None, typer.Option(metavar="NAME", help=_REDUCTION_HELP)] = None,
    profile: options.Profile = None,
    jobs: options.Jobs = None,
    device: options.Device = options.DEFAULT_DEVICE,
    esm_weights: options.EsmWeights = None,
) -> None:
    """Train a model on proteins of known structure."""
    from segmenter._util.files import atomic_write
    from segmenter.alphabet import SCHEMES
    from segmenter.cascade.recipe import read_recipe
    from segmenter.io.labelled import read_labelled
    from segmenter.io.profiles import ProfileSource
    from segmenter.io.writers.guard import InputGuard
    from segmenter.model import BUNDLED, bundled_names
    from segmenter.model.modelfile import write_cascade
    from segmenter.training import train

    if reduction is not None and reduction not in SCHEMES:
        raise typer.BadParameter(
            f"{reduction!r} is not one of {', '.join(SCHEMES)}", param_hint="--reduction"
        )
    recipe_path = BUNDLED / f"{recipe}.toml" if recipe in bundled_names() else Path(recipe)
    settings = read_recipe(recipe_path)
    settings = replace(settings, reduction=reduction or settings.reduction)
    if profile is not None and "profile" not in settings.tracks:
        raise InputError(
            "no level reads a profile, so --profile would be ignored; try --recipe profile", recipe_path
        )
    if settings.esm is None and (device != options.DEFAULT_DEVICE or esm_weights):
        raise InputError("no level reads ESM-2, so --device and --esm-weights would be ignored", recipe_path)
    InputGuard([*data, recipe_path]).refuse_output(output)
    if Path(output).is_dir():
        raise OutputError(f"{output}: is a folder; name the model file")

    started = time.monotonic()

    def progress(message: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - started), 60)
        say(f"[{minutes:2}:{seconds:02}] {message}")

    # Opened first, so that a path that cannot be written fails before the training does its work.
    with atomic_write(output) as stream:
        chains = read_labelled(data)
        if profile is not None:
            source = ProfileSource(profile)
            chains = [replace(chain, protein=source.attach(chain.protein)) for chain in chains]
        cascade = train(
            chains, settings, seed, device=device, esm_weights=esm_weights, jobs=jobs, progress=progress
        )
        write_cascade(cascade, stream)
    progress(f"wrote {output}")
