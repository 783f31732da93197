"""Predictions as Parquet, one row per protein. Importing this module imports pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from segmenter.records import Prediction

_TEXT_COLUMNS = ("id", "description", "sequence", "states")
_GROUP_RESIDUES = 500_000
_GROUP_PROTEINS = 10_000


def schema(classes: tuple[str, ...]) -> pa.Schema:
    return pa.schema(
        [
            *((name, pa.string()) for name in _TEXT_COLUMNS),
            ("confidence", pa.list_(pa.uint8())),
            *((f"p_{state}", pa.list_(pa.float32())) for state in classes),
        ]
    )


def record_batch(predictions: Sequence[Prediction]) -> pa.RecordBatch:
    """One or more predictions of one model."""
    offsets = np.cumsum([0, *map(len, predictions)], dtype=np.int32)
    probabilities = np.concatenate([prediction.probabilities for prediction in predictions], dtype=np.float32)
    per_residue: list[NDArray] = [
        np.concatenate([prediction.confidence for prediction in predictions]),
        *np.ascontiguousarray(probabilities.T),
    ]
    arrays = [
        *([getattr(prediction, name) for prediction in predictions] for name in _TEXT_COLUMNS),
        *(pa.ListArray.from_arrays(offsets, values) for values in per_residue),
    ]
    return pa.record_batch(arrays, schema=schema(predictions[0].classes))


def write_parquet(predictions: Iterable[Prediction], classes: tuple[str, ...], stream: BinaryIO) -> None:
    with pq.ParquetWriter(
        stream, schema(classes), compression="zstd", use_dictionary=["confidence"]
    ) as writer:
        for group in _row_groups(predictions):
            writer.write_batch(record_batch(group))


def _row_groups(predictions: Iterable[Prediction]) -> Iterator[list[Prediction]]:
    group: list[Prediction] = []
    residues = 0
    for prediction in predictions:
        group.append(prediction)
        residues += len(prediction)
        if residues >= _GROUP_RESIDUES or len(group) >= _GROUP_PROTEINS:
            yield group
            group, residues = [], 0
    if group:
        yield group
