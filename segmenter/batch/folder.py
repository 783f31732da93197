"""Where things are in a batch folder, and the locks that let runs share it."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from segmenter.errors import OutputError, SegmenterError

LOCKS = ".batch-locks"
_SHARDS_PER_FOLDER = 1000


class BatchError(SegmenterError):
    """A batch run that cannot start, resume or go on."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the file system as an OutputError."""
    try:
        yield
    except SegmenterError:
        raise
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror or error}") from error


@dataclass(frozen=True)
class Folder:
    path: Path  # absolute, because a cluster's workers have working directories of their own

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def finished(self) -> Path:
        return self.path / "finished.json"

    @property
    def shards(self) -> Path:
        return self.path / "shards"

    @property
    def plan(self) -> Path:
        return self.shards / "plan.zip"

    def shard_input(self, index: int) -> Path:
        return self.shards / f"{index // _SHARDS_PER_FOLDER:03d}" / f"{index:06d}.jsonl"

    def shard_result(self, index: int) -> Path:
        return self.shard_input(index).with_suffix(".zip")

    def results(self, format_name: str) -> tuple[Path, Path, Path]:
        """The predictions, the summary and the table of skipped records."""
        return self.path / f"predictions.{format_name}", self.path / "summary.tsv", self.path / "skipped.tsv"

    def create(self, format_name: str) -> None:
        """Other files may share the folder, as a job's logs do, so long as none would be overwritten."""
        with writing(self.path):
            if self.path.exists() and not self.path.is_dir():
                raise BatchError(f"{self.path}: this is a file, and a batch run needs a folder")
            # Looked for before the marks of a batch folder, which a task beside this one creates first.
            taken = [
                path for path in (*self.results(format_name), self.finished, self.shards) if path.exists()
            ]
            is_leftover = taken == [self.shards] and (self.path / LOCKS).exists()
            if taken and not is_leftover and not self.manifest.exists():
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
            with writing(path):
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

    def discard(self) -> None:
        shutil.rmtree(self.shards, ignore_errors=True)
        with suppress(OSError):
            self.manifest.unlink()
