"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from segmenter.cli.messages import set_quiet
from segmenter.runtime import ORGANISMS, PRECISIONS, Runtime

if TYPE_CHECKING:
    from segmenter.model.model import Model

DEFAULT_MODEL = "fast"
DEFAULT_DEVICE = "cpu"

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
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        metavar="N",
        min=1,
        help="The number of cores to use. Default: all.",
        show_default=False,
    ),
]
Profile = Annotated[
    str | None,
    typer.Option(
        "--profile",
        metavar="PATH",
        help="An alignment or PSSM, or a folder of them named by record id, for a profile model.",
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Stop at the first bad record instead of skipping it.")
]
AllowNucleotides = Annotated[
    bool, typer.Option("--allow-nucleotides", help="Predict records that look like DNA or RNA as proteins.")
]
Device = Annotated[
    str, typer.Option("--device", metavar="DEVICE", help="Where ESM-2 runs: cpu, cuda, cuda:N or mps.")
]
EsmWeights = Annotated[
    str | None,
    typer.Option("--esm-weights", metavar="FOLDER", help="ESM-2 weights to use instead of downloading them."),
]
Precision = Annotated[
    str | None,
    typer.Option(
        "--precision",
        metavar="NAME",
        help="ESM-2's arithmetic: float32, or the faster int8. Default: what the model was trained with.",
    ),
]
Targets = Annotated[
    str | None,
    typer.Option(
        "--targets",
        metavar="NAMES",
        help="What to predict, joined by commas: ss3 (three-state structure), ss8 (eight states), burial, "
        "disorder, topology (membranes and signal peptides), angles, a target of your own model, or all. "
        "Default: three-state structure. Summaries and figures show more.",
    ),
]
Database = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="PATH",
        help="Search this FASTA file or MMseqs2 database for each protein's profile.",
    ),
]
Alignments = Annotated[
    str | None,
    typer.Option(
        "--alignments",
        metavar="FOLDER",
        help="Keep the alignments of --database here, and reuse those there.",
    ),
]
NoTemplates = Annotated[
    bool, typer.Option("--no-templates", help="Do not use relatives of known structure, as for mutants.")
]
OwnTemplates = Annotated[
    list[str] | None,
    typer.Option(
        "--templates",
        metavar="PATH",
        help="Also use this structure or labelled file, or a folder of them, as templates. Repeatable.",
    ),
]
MaxIdentity = Annotated[
    float | None,
    typer.Option(
        "--max-identity",
        metavar="FRACTION",
        min=0,
        max=1,
        help="Ignore the templates whose identity is above this, such as 0.3.",
    ),
]
Organism = Annotated[
    str | None,
    typer.Option(
        "--organism",
        metavar="KIND",
        help="eukaryote or prokaryote. Only prokaryotes have lipoprotein and Tat signals. Default: either.",
    ),
]
Aligned = Annotated[
    bool,
    typer.Option("--aligned", help="The input is an alignment: predict every row, and keep its columns."),
]
States = Annotated[
    list[str] | None,
    typer.Option(
        "--states",
        metavar="STATES",
        help="In gff3 and segments, list only these states. Give letters or names, as in H,E or disordered, "
        "with the target where that is unclear, as in topology:SM. Default: all of them.",
    ),
]
MinLength = Annotated[
    int | None,
    typer.Option(
        "--min-length",
        metavar="N",
        min=1,
        help="Leave out shorter segments in gff3 and segments, and shorter disordered regions in a summary. "
        "Default: 1, and 10 in a summary.",
    ),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", callback=set_quiet, help="Print only warnings and errors.")
]


@dataclass(frozen=True)
class Running:
    """The flags that say how a command runs."""

    jobs: Jobs = None
    device: Device = DEFAULT_DEVICE
    precision: Precision = None
    esm_weights: EsmWeights = None
    quiet: Quiet = False

    @property
    def runtime(self) -> Runtime:
        if self.precision not in (None, *PRECISIONS):
            raise typer.BadParameter(f"choose {' or '.join(PRECISIONS)}", param_hint="--precision")
        return Runtime(self.device, self.precision, self.esm_weights, threads=self.jobs)


@dataclass(frozen=True)
class Profiles:
    """The flags that say where profiles come from."""

    profile: Profile = None
    database: Database = None
    alignments: Alignments = None


@dataclass(frozen=True)
class Templating:
    """The flags that say which templates are used."""

    no_templates: NoTemplates = False
    templates: OwnTemplates = None
    max_identity: MaxIdentity = None

    @property
    def arguments(self) -> dict[str, Any]:
        """For `load_model` and `train`."""
        if self.no_templates and (self.templates or self.max_identity is not None):
            flag = "--templates" if self.templates else "--max-identity"
            raise typer.BadParameter(f"it cannot go with {flag}", param_hint="--no-templates")
        return {"templates": self.templates or not self.no_templates, "max_identity": self.max_identity}


@dataclass(frozen=True)
class Choosing(Templating):
    """The flags that change what a model predicts."""

    organism: Organism = None

    @property
    def arguments(self) -> dict[str, Any]:
        if self.organism not in (None, *ORGANISMS):
            raise typer.BadParameter(f"choose {' or '.join(ORGANISMS)}", param_hint="--organism")
        return super().arguments | {"organism": self.organism}

    def load(self, model: str, running: Running) -> "Model":
        from segmenter.model import load_model

        return load_model(model, runtime=running.runtime, **self.arguments)


@dataclass(frozen=True)
class Listing:
    """The flags that say which segments are listed."""

    states: States = None
    min_length: MinLength = None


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
