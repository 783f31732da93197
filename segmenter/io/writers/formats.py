"""The table of output formats."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import BinaryIO

from segmenter.errors import OutputError
from segmenter.io.compression import SUFFIXES
from segmenter.io.writers import renderers
from segmenter.records import Prediction

Classes = tuple[str, ...]


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # the first is the one written
    one_record: bool = False
    three_states: bool = False

    @property
    def extension(self) -> str:
        return self.extensions[0]

    def check_classes(self, classes: Classes) -> None:
        if self.three_states and set(classes) != set("HEC"):
            raise OutputError(
                f"{self.name} holds only three states (H, E, C), and this model predicts {len(classes)}; "
                "choose a three-state model, or a format such as tsv"
            )

    def write(self, predictions: Iterable[Prediction], classes: Classes, stream: BinaryIO) -> None:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TextFormat(Format):
    """A file is `header(classes)` and then `render` of each prediction, so parts can be written apart."""

    render: Callable[[Prediction], bytes]
    header: Callable[[Classes], bytes] = lambda classes: b""

    def write(self, predictions: Iterable[Prediction], classes: Classes, stream: BinaryIO) -> None:
        stream.write(self.header(classes))
        for prediction in predictions:
            stream.write(self.render(prediction))


class ParquetFormat(Format):
    def write(self, predictions: Iterable[Prediction], classes: Classes, stream: BinaryIO) -> None:
        from segmenter.io.writers.parquet import write_parquet

        write_parquet(predictions, classes, stream)


TEXT_FORMATS = {
    entry.name: entry
    for entry in (
        TextFormat("fas", (".fas", ".fasta", ".fa", ".faa"), render=renderers.fas),
        TextFormat("tsv", (".tsv", ".tab"), header=renderers.tsv_header, render=renderers.tsv),
        TextFormat("jsonl", (".jsonl", ".ndjson", ".json"), render=renderers.jsonl),
        TextFormat("gff3", (".gff3", ".gff"), header=lambda _: b"##gff-version 3\n", render=renderers.gff3),
        TextFormat(
            "jalview",
            (".jalview", ".jva"),
            header=lambda _: b"JALVIEW_ANNOTATION\n",
            render=renderers.jalview,
        ),
        TextFormat(
            "ss2",
            (".ss2",),
            one_record=True,
            three_states=True,
            header=renderers.ss2_header,
            render=renderers.ss2,
        ),
        TextFormat(
            "horiz",
            (".horiz",),
            one_record=True,
            three_states=True,
            header=renderers.horiz_header,
            render=renderers.horiz,
        ),
        TextFormat("a3m", (".a3m",), one_record=True, three_states=True, render=renderers.a3m),
    )
}
FORMATS: dict[str, Format] = {**TEXT_FORMATS, "parquet": ParquetFormat("parquet", (".parquet", ".pq"))}
DEFAULT_FORMAT = FORMATS["fas"]


def format_of_path(path: str | os.PathLike[str], formats: Mapping[str, Format] = FORMATS) -> Format | None:
    """The format that a file's extension names, looking past `.gz` and its like."""
    name = PurePath(os.fspath(path).lower())
    extension = PurePath(name.stem).suffix if name.suffix in SUFFIXES else name.suffix
    return next((entry for entry in formats.values() if extension in entry.extensions), None)
