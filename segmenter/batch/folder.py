"""Where things are in a batch folder, and the locks that let runs share it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from segmenter._util.files import writing_to
from segmenter.errors import SegmenterError

LOCKS = ".batch-locks"
_SHARDS_PER_FOLDER = 1000
_SHARD_FILE = re.compile(r"\d{6,}\.(jsonl|zip)")


class BatchError(SegmenterError):
    """A batch run that cannot start, resume or go on."""


class ArgumentError(SegmenterError, ValueError, TypeError):
    """An argument of the wrong type or value."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path  # absolute, because a cluster's workers have working directories of their own
        self.manifest = path / "manifest.json"
        self.finished = path / "finished.json"
        self.shards = path / "shards"
        self.shard_list = self.shards / "plan.zip"
        self.merging = self.shards / "merging"

    def shard_input(self, index: int) -> Path:
        return self.shards / f"{index // _SHARDS_PER_FOLDER:03d}" / f"{index:06d}.jsonl"

    def shard_result(self, index: int) -> Path:
        return self.shard_input(index).with_suffix(".zip")

    def results(self, format_name: str) -> tuple[Path, Path, Path]:
        """The predictions, the summary and the table of skipped records."""
        return self.path / f"predictions.{format_name}", self.path / "summary.tsv", self.path / "skipped.tsv"

    def has(self, path: Path) -> bool:
        """Whether a file of the folder exists, going by listings.

        NFS remembers for a minute that a name was not found, whatever other machines do meanwhile. Opening a
        folder to list it makes NFS ask the server.
        """
        place = self.path
        try:
            for name in path.relative_to(self.path).parts:
                if name not in os.listdir(place):  # noqa: PTH208 - names alone are far quicker
                    return False
                place /= name
        except OSError:
            return os.path.lexists(path)
        return True

    def create(self, format_name: str) -> None:
        """Other files may share the folder, as a job's logs do, so long as none would be overwritten."""
        with writing_to(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise BatchError(f"{self.path}: this is a file, and a batch run needs a folder")
            # Looked for before the marks of a batch folder, which a task beside this one creates first.
            taken = [
                path for path in (*self.results(format_name), self.finished, self.shards) if self.has(path)
            ]
            is_leftover = taken == [self.shards] and self.has(self.path / LOCKS)
            if taken and not is_leftover and not self.has(self.manifest):
                raise BatchError(
                    f"{taken[0]}: already exists, and is not from a batch run; choose another folder"
                )
            (self.path / LOCKS).mkdir(parents=True, exist_ok=True)

    @contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
        """The kernel holds the lock, so it goes when its process does, however that ends."""
        import fcntl

        path = self.path / LOCKS / name
        with ExitStack() as stack:
            with writing_to(path):
                stream = stack.enter_context(path.open("a+b"))
            try:
                fcntl.flock(
                    stream, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
                )
            except BlockingIOError:
                raise BatchError(
                    f"{self.path}: another run is using this folder; wait until it ends"
                ) from None
            except OSError as error:
                raise BatchError(
                    f"{self.path}: cannot lock the folder ({error.strerror}); use a file system with flock"
                ) from error
            yield

    def sweep(self) -> None:
        """Remove what killed writers left. Only for a run that has the folder to itself."""
        with suppress(OSError):
            for path in self.shards.rglob(".*.partial"):
                path.unlink(missing_ok=True)

    def work_files(self) -> list[Path]:
        """What runs have written here, apart from the three results. The manifest comes last."""
        shards = [path for path in self.shards.glob("[0-9]*/*") if _SHARD_FILE.fullmatch(path.name)]
        return [self.finished, self.shard_list, *self.merging.glob("*"), *shards, self.manifest]

    def clear(self, results: Iterable[Path] = ()) -> None:
        """Delete `results` and the work files. The manifest goes last, to mark the rest as ours."""
        *others, manifest = self.work_files()
        with writing_to(self.path):
            for path in (*results, *others):
                path.unlink(missing_ok=True)
            self.sweep()
            for path in (*self.shards.glob("[0-9]*"), self.merging, self.shards):
                with suppress(OSError):  # it holds something of the user's
                    path.rmdir()
            manifest.unlink(missing_ok=True)
