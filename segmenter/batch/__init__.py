"""Resumable runs over inputs of any size, on local processes or a Dask cluster."""

from segmenter.batch.folder import BatchError
from segmenter.batch.run import BatchResult, run_batch
from segmenter.batch.session import Progress

__all__ = ["BatchError", "BatchResult", "Progress", "run_batch"]
