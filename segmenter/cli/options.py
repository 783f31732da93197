"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from segmenter.cli.messages import set_quiet
from segmenter.runtime import Organism, Precision, Runtime

if TYPE_CHECKING:
    from segmenter.model.model import Model

DEFAULT_MODEL = "fast"

# Paths are kept as typed, because Path would drop a final slash and turn "./-" into "-".
Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT",
        help="Files of proteins: FASTA, plain sequences, CSV or TSV tables, GenBank, EMBL, UniProt or PIR "
        "entries, PDB or mmCIF structures, alignments, or profiles (PSSM, mtx, hhm). They may be "
        "compressed. Give - to read standard input.",
        show_default=False,
    ),
]
ModelName = Annotated[
    str,
    typer.Option("--model", "-m", metavar="MODEL", help="A name from `segmenter models`, or a model file."),
]
Targets = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="What to predict, joined by commas: ss3 (three-state structure), ss8 (eight states), burial, "
        "disorder, topology (membranes and signal peptides), angles, a target of your own model, or all. "
        "Default: three-state structure. Summaries and figures show more.",
    ),
]

_JOBS_HELP = "The number of cores to use. Default: all."
_DEVICE_HELP = "Where ESM-2 runs: cpu, cuda, cuda:N or mps."
_PRECISION_HELP = "ESM-2's arithmetic: float32, or the faster int8. Default: what the model was trained with."
_WEIGHTS_HELP = "ESM-2 weights to use instead of downloading them."
_QUIET_HELP = "Print only warnings and errors."


@dataclass(frozen=True)
class Running:
    """The flags that say how a command runs."""

    jobs: Annotated[int | None, typer.Option("--jobs", "-j", metavar="N", min=1, help=_JOBS_HELP)] = None
    device: Annotated[str, typer.Option("--device", metavar="DEVICE", help=_DEVICE_HELP)] = "cpu"
    precision: Annotated[Precision | None, typer.Option(metavar="NAME", help=_PRECISION_HELP)] = None
    esm_weights: Annotated[str | None, typer.Option(metavar="FOLDER", help=_WEIGHTS_HELP)] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", callback=set_quiet, help=_QUIET_HELP)] = False

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.device, self.precision, self.esm_weights, threads=self.jobs)


_PROFILE_HELP = "An alignment or PSSM, or a folder of them named by record id, for a profile model."
_DATABASE_HELP = "Search this FASTA file or MMseqs2 database for each protein's profile."
_ALIGNMENTS_HELP = "Keep the alignments of --database here, and reuse those there."


@dataclass(frozen=True)
class Profiles:
    """The flags that say where profiles come from. The library's keywords have the same names."""

    profile: Annotated[str | None, typer.Option(metavar="PATH", help=_PROFILE_HELP)] = None
    database: Annotated[str | None, typer.Option(metavar="PATH", help=_DATABASE_HELP)] = None
    alignments: Annotated[str | None, typer.Option(metavar="FOLDER", help=_ALIGNMENTS_HELP)] = None


_ALIGNED_HELP = "The input is an alignment: predict every row, and keep its columns."
_STRICT_HELP = "Stop at the first bad record instead of skipping it."
_NUCLEOTIDES_HELP = "Predict records that look like DNA or RNA as proteins."


@dataclass(frozen=True)
class Reading:
    """The flags that say how records are read. The library's keywords have the same names."""

    aligned: Annotated[bool, typer.Option("--aligned", help=_ALIGNED_HELP)] = False
    strict: Annotated[bool, typer.Option("--strict", help=_STRICT_HELP)] = False
    allow_nucleotides: Annotated[bool, typer.Option("--allow-nucleotides", help=_NUCLEOTIDES_HELP)] = False


_NO_TEMPLATES_HELP = "Do not use relatives of known structure, as for mutants."
_TEMPLATES_HELP = "Also use this structure or labelled file, or a folder of them, as templates. Repeatable."
_IDENTITY_HELP = "Ignore the templates whose identity is above this, such as 0.3."
_ORGANISM_HELP = (
    "eukaryote or prokaryote. Only prokaryotes have lipoprotein and Tat signals. Default: either."
)


@dataclass(frozen=True)
class Templating:
    """The flags that say which templates are used."""

    no_templates: Annotated[bool, typer.Option("--no-templates", help=_NO_TEMPLATES_HELP)] = False
    templates: Annotated[list[str] | None, typer.Option(metavar="PATH", help=_TEMPLATES_HELP)] = None
    max_identity: Annotated[
        float | None, typer.Option(metavar="FRACTION", min=0, max=1, help=_IDENTITY_HELP)
    ] = None

    def __post_init__(self) -> None:
        if self.no_templates and (self.templates or self.max_identity is not None):
            flag = "--templates" if self.templates else "--max-identity"
            raise typer.BadParameter(f"it cannot go with {flag}", param_hint="--no-templates")

    @property
    def arguments(self) -> dict[str, Any]:
        """For `load_model` and `train`."""
        return {"templates": self.templates or not self.no_templates, "max_identity": self.max_identity}


@dataclass(frozen=True)
class Choosing(Templating):
    """The flags that change what a model predicts."""

    organism: Annotated[Organism | None, typer.Option(metavar="KIND", help=_ORGANISM_HELP)] = None

    def load(self, model: str, running: Running) -> "Model":
        from segmenter.model import load_model

        return load_model(model, runtime=running.runtime, organism=self.organism, **self.arguments)


_STATES_HELP = (
    "In gff3 and segments, list only these states. Give letters or names, as in H,E or disordered, "
    "with the target where that is unclear, as in topology:SM. Default: all of them."
)
_MIN_LENGTH_HELP = (
    "Leave out shorter segments in gff3 and segments, and shorter disordered regions in a summary. "
    "Default: 1, and 10 in a summary."
)


@dataclass(frozen=True)
class Listing:
    """The flags that say which segments are listed."""

    states: Annotated[list[str] | None, typer.Option("--states", metavar="STATES", help=_STATES_HELP)] = None
    min_length: Annotated[int | None, typer.Option(metavar="N", min=1, help=_MIN_LENGTH_HELP)] = None


def files_named(profiles: Profiles, templating: Templating, running: Running) -> list[str | None]:
    """The files and folders that these flags have a command read, and that no output may replace."""
    return [profiles.profile, profiles.database, running.esm_weights, *(templating.templates or ())]


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each parameter of `command` that is a dataclass as one flag for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if is_dataclass(parameter.annotation)
    }

    @wraps(command)
    def grouped(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{flag.name: values.pop(flag.name) for flag in fields(group)})
        command(**values)

    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for flag in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    grouped.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    grouped.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return grouped
