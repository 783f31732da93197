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
from segmenter.records.table import value_names
from segmenter.targets.topology import CALLS
from segmenter.writers.contents import Contents, require_distinct

_GROUP_CHARACTERS = 500_000
_GROUP_PROTEINS = 10_000
_JOINED_GROUP_BYTES = 8_000_000


def schema(contents: Contents) -> pa.Schema:
    fields = [(name, pa.string()) for name in ("id", "description", "sequence")]
    for index, target in enumerate(contents.targets):
        fields.append((target.name if index else "states", pa.string()))
        if index == 0:
            fields.append(("confidence", pa.list_(pa.uint8())))
        fields += [(name, pa.list_(pa.float32())) for name in value_names(target, is_first=index == 0)]
    if contents.aligned:
        fields.append(("column", pa.list_(pa.int32())))
    if contents.numbered:
        fields += [("chain", pa.string()), ("number", pa.list_(pa.string()))]
    if contents.profiled:
        fields.append(("depth", pa.int64()))
    fields.append(("model", pa.string()))
    if contents.templated:
        fields += [("template", pa.list_(pa.string())), ("identity", pa.list_(pa.float32()))]
    fields += [(name, pa.string() if name == "signal_kind" else pa.float32()) for name in _calls(contents)]
    require_distinct([name for name, _ in fields])
    return pa.schema(fields)


def _calls(contents: Contents) -> tuple[str, ...]:
    """What topology says of a whole protein that its states do not show."""
    return CALLS if any(target.name == "topology" for target in contents.targets) else ()


@contextmanager
def appending_parquet(contents: Contents, stream: BinaryIO) -> Iterator[Callable[[Prediction], None]]:
    """Gives a function that takes each prediction. They are written a row group at a time."""
    group: list[Prediction] = []
    characters = 0

    def write_group() -> None:
        nonlocal characters
        writer.write_batch(pa.record_batch(_arrays(group, contents), schema=writer.schema))
        group.clear()
        characters = 0

    def append(prediction: Prediction) -> None:
        nonlocal characters
        protein = prediction.protein
        if protein.depth:  # a row group would keep thousands of alignments alive
            protein = replace(protein, alignment=(), alignment_as_read=None)
            prediction = Prediction.of(protein, list(prediction.outputs.values()), prediction.model)
        group.append(prediction)
        characters += len(prediction) + len(protein.id) + len(protein.description)
        if characters >= _GROUP_CHARACTERS or len(group) >= _GROUP_PROTEINS:
            write_group()

    with _writer(contents, stream) as writer:
        yield append
        if group:
            write_group()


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
    return pq.ParquetWriter(
        stream,
        schema(contents),
        compression="zstd",
        use_dictionary=["confidence", "model", "template.list.element"],
    )


def _arrays(predictions: Sequence[Prediction], contents: Contents) -> list[Any]:
    """The columns of `schema`, in its order."""
    offsets = np.cumsum([0, *map(len, predictions)], dtype=np.int32)

    def lists(values: NDArray | pa.Array) -> pa.ListArray:
        return pa.ListArray.from_arrays(offsets, values)

    proteins = [prediction.protein for prediction in predictions]
    for protein in proteins:
        contents.require_room(protein)
    arrays = [[getattr(protein, name) for protein in proteins] for name in ("id", "description", "sequence")]
    for index, target in enumerate(contents.targets):
        outputs = [prediction.outputs[target.name] for prediction in predictions]
        arrays.append([output.states for output in outputs])
        if index == 0:
            arrays.append(lists(np.concatenate([output.confidence for output in outputs])))
        probabilities = np.concatenate([output.probabilities for output in outputs], dtype=np.float32)
        arrays += map(lists, np.ascontiguousarray(probabilities.T))
        for value in target.values:
            readings = [output.values[value.name] for output in outputs]
            arrays.append(lists(np.concatenate(readings, dtype=np.float32)))
    if contents.aligned:
        arrays.append([protein.columns or None for protein in proteins])
    if contents.numbered:
        arrays.append([protein.chain if protein.numbers else None for protein in proteins])
        arrays.append([protein.numbers or None for protein in proteins])
    if contents.profiled:
        arrays.append([protein.depth for protein in proteins])
    arrays.append([prediction.model or None for prediction in predictions])
    if contents.templated:
        arrays += map(lists, _templates_by_residue(proteins))
    for name in _calls(contents):
        arrays.append([prediction.outputs["topology"].calls.get(name) for prediction in predictions])
    return arrays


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
