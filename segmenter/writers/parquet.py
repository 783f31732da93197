"""Predictions as Parquet, one row per protein. Importing this module imports pyarrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from segmenter.records import Hit, Prediction, Protein, Templates
from segmenter.records.table import by_name, value_names
from segmenter.targets.topology import CALLS
from segmenter.writers.contents import Contents

_GROUP_CHARACTERS = 500_000
_GROUP_PROTEINS = 10_000
_JOINED_GROUP_BYTES = 8_000_000
_REPETITIVE_COLUMNS = ["confidence", "model", "template.list.element"]


@contextmanager
def appending_parquet(contents: Contents, stream: BinaryIO) -> Iterator[Callable[[Prediction], None]]:
    """Gives a function that takes each prediction. They are written a row group at a time."""
    group: list[Prediction] = []
    characters = 0

    def append(prediction: Prediction) -> None:
        nonlocal characters
        protein = prediction.protein
        if protein.depth:  # a row group would keep thousands of alignments alive
            protein = replace(protein, alignment=(), alignment_as_read=None)
            prediction = Prediction.of(protein, prediction.outputs.values(), prediction.model)
        group.append(prediction)
        characters += len(prediction) + len(protein.id) + len(protein.description)
        if characters >= _GROUP_CHARACTERS or len(group) >= _GROUP_PROTEINS:
            writer.write_batch(_row_group(group, contents))
            group.clear()
            characters = 0

    with _writer(contents, stream) as writer:
        yield append
        if group:
            writer.write_batch(_row_group(group, contents))


def join_parquet(parts: Iterable[Iterable[bytes]], contents: Contents, stream: BinaryIO) -> None:
    with _writer(contents, stream) as writer:
        group, size = [], 0
        for part in parts:
            table = pq.ParquetFile(pa.BufferReader(b"".join(part))).read(use_threads=False)
            group.append(table.cast(writer.schema))
            size += table.nbytes
            if size >= _JOINED_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))


def _writer(contents: Contents, stream: BinaryIO) -> pq.ParquetWriter:
    schema = _row_group([contents.example], contents).schema
    return pq.ParquetWriter(stream, schema, compression="zstd", use_dictionary=_REPETITIVE_COLUMNS)


def _row_group(predictions: Sequence[Prediction], contents: Contents) -> pa.RecordBatch:
    offsets = np.cumsum([0, *map(len, predictions)], dtype=np.int32)
    columns: list[tuple[str, pa.Array]] = []

    def by_protein(name: str, cells: list[Any], kind: pa.DataType) -> None:
        columns.append((name, pa.array(cells, kind)))

    def by_residue(name: str, cells: NDArray | pa.Array) -> None:
        columns.append((name, pa.ListArray.from_arrays(offsets, cells)))

    proteins = [prediction.protein for prediction in predictions]
    for protein in proteins:
        contents.require_room(protein)
    for name in ("id", "description", "sequence"):
        by_protein(name, [getattr(protein, name) for protein in proteins], pa.string())
    for index, target in enumerate(contents.targets):
        outputs = [prediction.outputs[target.name] for prediction in predictions]
        by_protein(target.name if index else "states", [output.states for output in outputs], pa.string())
        if index == 0:
            by_residue("confidence", np.concatenate([output.confidence for output in outputs]))
        probabilities = np.concatenate([output.probabilities for output in outputs], dtype=np.float32)
        values = [np.concatenate([each.values[value.name] for each in outputs]) for value in target.values]
        names = value_names(target, is_first=index == 0)
        for name, cells in zip(names, [*probabilities.T, *values], strict=True):
            by_residue(name, cells.astype(np.float32))
    if contents.aligned:
        by_protein("column", [protein.columns or None for protein in proteins], pa.list_(pa.int32()))
    if contents.numbered:
        by_protein("chain", [protein.chain if protein.numbers else None for protein in proteins], pa.string())
        by_protein("number", [protein.numbers or None for protein in proteins], pa.list_(pa.string()))
    if contents.profiled:
        by_protein("depth", [protein.depth for protein in proteins], pa.int64())
    by_protein("model", [prediction.model or None for prediction in predictions], pa.string())
    if contents.templated:
        templates, identities = _templates_by_residue(proteins)
        by_residue("template", templates)
        by_residue("identity", identities)
    for name in CALLS if "topology" in contents.example.outputs else ():
        calls = [prediction.outputs["topology"].calls.get(name) for prediction in predictions]
        by_protein(name, calls, pa.string() if name == "signal_kind" else pa.float32())
    return pa.RecordBatch.from_pydict(by_name(columns))


def _templates_by_residue(proteins: Sequence[Protein]) -> list[pa.Array]:
    """The name and the identity of each residue's template, or nulls."""
    hits: list[Hit] = []
    rows = []
    for protein in proteins:
        found = protein.templates or Templates.none(len(protein.sequence))
        rows.append(np.where(found.covered, found.leading + len(hits), -1))
        hits += found.hits
    indices = np.concatenate(rows)
    leading = pa.array(indices, mask=indices < 0)
    names = pa.array([hit.name for hit in hits], pa.string())
    return [names.take(leading), pa.array([hit.identity for hit in hits], pa.float32()).take(leading)]
