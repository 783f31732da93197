"""Bringing a folder from any state to a finished one, doing only what is missing."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from segmenter.batch import shards
from segmenter.batch.dispatch import Dispatcher, Workers
from segmenter.batch.folder import Folder
from segmenter.batch.manifest import Manifest, write_manifest
from segmenter.batch.merge import Totals, merge, merged_totals, totals_of
from segmenter.batch.plan import Plan, Reader, read_plan, split
from segmenter.batch.shards import Shard
from segmenter.errors import InputError, OutputError
from segmenter.writers.layout import Layout

Share = Callable[[Shard], bool]


@dataclass(frozen=True)
class Session:
    folder: Folder
    manifest: Manifest
    layout: Layout
    read: Reader
    workers: Workers
    dispatcher: Dispatcher

    def run(self, task: tuple[int, int] | None) -> tuple[Totals, bool]:
        """The totals of the whole input, and whether the results are merged."""
        if not self.folder.has(self.folder.shards) and (totals := merged_totals(self.folder, self.manifest)):
            return totals, True
        if task is not None:
            number, count = task
            plan = self._predict(lambda shard: shard.index % count == number - 1)
            if not all(
                self.folder.has(self.folder.shard_result(shard.index)) for shard in reversed(plan.shards)
            ):
                return totals_of(plan), False
        with self.folder.lock("merge"):
            plan = self._predict(lambda shard: True)
            self.workers.close()
            if not merged_totals(self.folder, self.manifest):
                merge(self.folder, self.manifest, plan, self.layout)
        return totals_of(plan), True

    def _predict(self, is_mine: Share) -> Plan:
        with ExitStack() as stack:
            plan = self._resume(is_mine)
            if plan is None:
                stack.enter_context(self.folder.lock("split"))
                # Another task of a job array may have done it meanwhile.
                plan = self._resume(is_mine) or self._split(is_mine)
        self.dispatcher.finish()
        return plan

    def _resume(self, is_mine: Share) -> Plan | None:
        """Queue the unfinished shards, or return None if the input must be split to get some of them."""
        plan = read_plan(self.folder, self.manifest)
        if plan is None:
            return None
        missing = [
            shard for shard in filter(is_mine, plan.shards) if not shards.is_finished(self.folder, shard)
        ]
        if not all(shards.read_input(self.folder, shard) for shard in missing):
            return None
        for shard in missing:
            self.dispatcher.add(shard)
        return plan

    def _split(self, is_mine: Share) -> Plan:
        def queue_if_mine(shard: Shard) -> None:
            if is_mine(shard):
                self.dispatcher.add(shard)

        if not self.folder.has(self.folder.manifest):  # discarded by a task that failed while this one waited
            write_manifest(self.folder, self.manifest)
        try:
            return split(self.folder, self.manifest, self.read, queue_if_mine)
        except InputError:
            # This input can never be finished, and its manifest would refuse the corrected one.
            if not self.folder.has(self.folder.plan) and not self.folder.has(self.folder.finished):
                self.workers.close()
                with suppress(OutputError):
                    self.folder.clear(self.manifest.format)
            raise
