"""The table of output formats."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from segmenter.writers import fas, gff3, jalview, jsonl, membranes, psipred, summary, tables, viewers
from segmenter.writers.kinds import (
    Format,
    OneTargetFormat,
    ParquetFormat,
    PartedFormat,
    PictureFormat,
    ScriptFormat,
    SegmentFormat,
    SummaryFormat,
    TextFormat,
)

_COMPRESSION_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz")


def _residue_table(name: str, extensions: tuple[str, ...], separator: str) -> TextFormat:
    header = partial(tables.residues_header, separator=separator)
    return TextFormat(name, extensions, header=header, render=partial(tables.residues, separator=separator))


_three_states = partial(TextFormat, one_record=True, needs="ss3")
_topology = partial(TextFormat, needs="topology")

FORMATS: dict[str, Format] = {
    entry.name: entry
    for entry in (
        TextFormat("fas", (".fas", ".fasta", ".fa", ".faa"), render=fas.fas),
        _residue_table("tsv", (".tsv", ".tab"), "\t"),
        _residue_table("csv", (".csv",), ","),
        SummaryFormat("summary", (".summary",), header=summary.summary_header, render=summary.summary_row),
        SegmentFormat("segments", (".segments",), header=tables.segments_header, render=tables.segments),
        TextFormat("jsonl", (".jsonl", ".ndjson", ".json"), render=jsonl.jsonl),
        ParquetFormat("parquet", (".parquet", ".pq"), binary=True),
        SegmentFormat("gff3", (".gff3", ".gff"), header=lambda _: gff3.HEADER, render=gff3.gff3),
        TextFormat("jalview", (".jalview", ".jva"), header=lambda _: jalview.HEADER, render=jalview.jalview),
        TextFormat("caid", (".caid",), needs="disorder", render=tables.caid),
        _topology("tmhmm", (".tmhmm",), render=membranes.tmhmm),
        _topology(
            "phobius", (".phobius",), header=lambda _: membranes.PHOBIUS_HEADER, render=membranes.phobius
        ),
        OneTargetFormat("3line", (".3line",), made_for="topology", render=fas.three_lines),
        _three_states("ss2", (".ss2",), header=lambda _: psipred.SS2_HEADER, render=psipred.ss2),
        _three_states("horiz", (".horiz",), header=lambda _: psipred.HORIZ_HEADER, render=psipred.horiz),
        _three_states("a3m", (".a3m",), render=psipred.a3m),
        ScriptFormat("pml", (".pml",), one_target=True, lines=viewers.pml),
        ScriptFormat("cxc", (".cxc",), one_target=True, lines=viewers.cxc),
        PictureFormat("html", (".html", ".htm")),
        PictureFormat("svg", (".svg",)),
        PictureFormat("png", (".png",), binary=True),
        PictureFormat("pdf", (".pdf",), binary=True),
    )
}
DEFAULT_FORMAT = FORMATS["fas"]
JOINABLE_FORMATS = {
    name: entry for name, entry in FORMATS.items() if isinstance(entry, PartedFormat) and not entry.one_record
}


def format_of_path(path: str | os.PathLike[str]) -> Format | None:
    """The format that a file's extension names, looking past `.gz` and its like."""
    extension = _extension(path)
    return next((entry for entry in FORMATS.values() if extension in entry.extensions), None)


def format_for_path(path: str | os.PathLike[str], warn: Callable[[str], object]) -> Format:
    """As `format_of_path`, or else the default, with a warning if the name suggests something else."""
    if found := format_of_path(path):
        return found
    if (extension := _extension(path)) not in ("", ".txt"):
        warn(f"{extension} is not a known format, so writing {DEFAULT_FORMAT.name}")
    return DEFAULT_FORMAT


def _extension(path: str | os.PathLike[str]) -> str:
    name = PurePath(os.fspath(path).lower())
    return PurePath(name.stem).suffix if name.suffix in _COMPRESSION_SUFFIXES else name.suffix
