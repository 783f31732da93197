"""Predictions as Parquet, one row per protein. Importing this module imports pyarrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from segmenter.records import Prediction
from segmenter.records.table import value_names
from segmenter.writers.layout import Layout, require_distinct

_GROUP_CHARACTERS = 500_000
_GROUP_PROTEINS = 10_000
_JOINED_GROUP_BYTES = 8_000_000


def schema(layout: Layout) -> pa.Schema:
    fields = [(name, pa.string()) for name in ("id", "description", "sequence")]
    for index, target in enumerate(layout.targets):
        fields.append((target.name if index else "states", pa.string()))
        if index == 0:
            fields.append(("confidence", pa.list_(pa.uint8())))
        fields += [(name, pa.list_(pa.float32())) for name in value_names(target, is_first=index == 0)]
    if layout.aligned:
        fields.append(("column", pa.list_(pa.int32())))
    if layout.numbered:
        fields += [("chain", pa.string()), ("number", pa.list_(pa.string()))]
    if layout.profiled:
        fields.append(("depth", pa.int64()))
    fields += [("model", pa.string())] * layout.named
    require_distinct([name for name, _ in fields])
    return pa.schema(fields)


@contextmanager
def appending_parquet(layout: Layout, stream: BinaryIO) -> Iterator[Callable[[Prediction], None]]:
    """Gives a function that takes each prediction. They are written a row group at a time."""
    group: list[Prediction] = []
    characters = 0

    def write_group() -> None:
        nonlocal characters
        writer.write_batch(pa.record_batch(_arrays(group, layout), schema=writer.schema))
        group.clear()
        characters = 0

    def append(prediction: Prediction) -> None:
        nonlocal characters
        protein = prediction.protein
        if protein.alignment:  # a row group would keep thousands of them alive
            prediction = replace(prediction, protein=replace(protein, alignment=()))
        group.append(prediction)
        characters += len(prediction) + len(protein.id) + len(protein.description)
        if characters >= _GROUP_CHARACTERS or len(group) >= _GROUP_PROTEINS:
            write_group()

    with _writer(layout, stream) as writer:
        yield append
        if group:
            write_group()


def join_parquet(parts: Iterable[Iterable[bytes]], layout: Layout, stream: BinaryIO) -> None:
    with _writer(layout, stream) as writer:
        group, size = [], 0
        for part in parts:
            table = pq.ParquetFile(pa.BufferReader(b"".join(part))).read(use_threads=False)
            # A part that an earlier release wrote lacks the newer columns.
            arrays = [
                table[name] if name in table.column_names else pa.nulls(len(table))
                for name in writer.schema.names
            ]
            group.append(pa.table(arrays, names=writer.schema.names).cast(writer.schema))
            size += table.nbytes
            if size >= _JOINED_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))


def _writer(layout: Layout, stream: BinaryIO) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        stream, schema(layout), compression="zstd", use_dictionary=["confidence", "model"]
    )


def _arrays(predictions: Sequence[Prediction], layout: Layout) -> list[Any]:
    """The columns of `schema`, in its order."""
    offsets = np.cumsum([0, *map(len, predictions)], dtype=np.int32)

    def lists(values: NDArray) -> pa.ListArray:
        return pa.ListArray.from_arrays(offsets, values)

    proteins = [prediction.protein for prediction in predictions]
    for protein in proteins:
        layout.require_room(protein)
    arrays = [[getattr(protein, name) for protein in proteins] for name in ("id", "description", "sequence")]
    for index, target in enumerate(layout.targets):
        outputs = [prediction.outputs[target.name] for prediction in predictions]
        arrays.append([output.states for output in outputs])
        if index == 0:
            arrays.append(lists(np.concatenate([output.confidence for output in outputs])))
        probabilities = np.concatenate([output.probabilities for output in outputs], dtype=np.float32)
        arrays += map(lists, np.ascontiguousarray(probabilities.T))
        for value in target.values:
            readings = [output.values[value.name] for output in outputs]
            arrays.append(lists(np.concatenate(readings, dtype=np.float32)))
    if layout.aligned:
        arrays.append([protein.columns or None for protein in proteins])
    if layout.numbered:
        arrays.append([protein.chain if protein.numbers else None for protein in proteins])
        arrays.append([protein.numbers or None for protein in proteins])
    if layout.profiled:
        arrays.append([protein.depth for protein in proteins])
    return arrays + [[prediction.model or None for prediction in predictions]] * layout.named
