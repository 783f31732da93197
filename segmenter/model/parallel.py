"""Lazy, ordered work on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from segmenter.records import Protein

Result = TypeVar("Result")

_BYTES_PER_RESIDUE = 500


def _weight(protein: Protein) -> int:
    """Its residues, and whatever else it holds as the number of residues that would take as much memory."""
    # Rows that are no tuple belong to a larger alignment, which all its proteins share.
    rows = protein.alignment if isinstance(protein.alignment, tuple) else ()
    text = len(protein.id) + len(protein.description) + sum(len(name) + len(row) for name, row in rows)
    return len(protein.sequence) + text // _BYTES_PER_RESIDUE


def in_groups(proteins: Iterable[Protein], residues: int) -> Iterator[list[Protein]]:
    """Consecutive proteins, about `residues` at a time. Those read before an error are still delivered."""
    group: list[Protein] = []
    size = 0
    try:
        for protein in proteins:
            group.append(protein)
            size += _weight(protein)
            if size >= residues:
                yield group
                group, size = [], 0
    except Exception:
        if group:
            yield group
        raise
    if group:
        yield group


def ordered_map(
    work: Callable[[list[Protein]], list[Result]], groups: Iterator[list[Protein]], threads: int, queued: int
) -> Iterator[Result]:
    """The results of each group in turn, reading `queued` groups ahead for each thread."""
    if threads == 1:
        for group in groups:
            yield from work(group)
        return
    pending: deque[Future[list[Result]]] = deque()
    failure = None
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            try:
                pending.append(pool.submit(work, next(groups)))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(pending) > queued * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
    if failure:
        raise failure
