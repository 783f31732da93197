"""MMseqs2: making a database, and searching it for the alignments of many queries."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from segmenter._util.memory import memory_limit
from segmenter.apps import ProgramError

LONGEST_QUERY = 65_535
ROUNDS = 2
# The k-mer tables take 1 GB whatever the database, and MMseqs2 refuses a limit that leaves it no more.
LEAST_MEMORY = 1_500_000_000

_SENSITIVITY = "7.5"
_E_VALUE = "0.01"
# Up to here, comparing a query with every entry costs less than building the k-mer tables and using them.
_SMALL_BYTES = 2_000_000
_INDEXED_BYTES = 1_000_000_000  # a larger database is left to be read in parts
_INDEX_TO_SEQUENCES = 8  # in size
_AMINO_ACID_TYPE = b"\0\0"  # how a .dbtype file starts
_GPU_FLAG, _COMPRESSED_FLAG = 8 << 16, 1 << 31  # in the same file, read as a little-endian number
_ROUND_MARK = b"Starting prefiltering scores calculation"
_BAR_WIDTH = 65
_KILLED = (-9, 137)  # by SIGKILL, as the kernel ends a job that is over its memory

# Waits on a pipe from us, which closes however we end, and then kills its process group.
_WATCHDOG = ("/bin/sh", "-c", "read -r never; kill -s KILL 0")


def is_database(path: Path) -> bool:
    """Whether `path` is the common start of the names of a database's files."""
    return os.path.isfile(f"{path}.dbtype")  # noqa: PTH113 - never raises


def holds_proteins(database: Path) -> bool:
    return Path(f"{database}.dbtype").read_bytes().startswith(_AMINO_ACID_TYPE)


def is_padded_for_gpus(database: Path) -> bool:
    return bool(_flags(database) & _GPU_FLAG)


def _flags(database: Path) -> int:
    return int.from_bytes(Path(f"{database}.dbtype").read_bytes()[:4], "little")


def data_files(database: Path) -> list[Path]:
    """The one file of entries, or the numbered parts that a database may have instead."""
    parts: list[Path] = []
    while (part := Path(f"{database}.{len(parts)}")).is_file():
        parts.append(part)
    return parts or [database]


def _size(database: Path) -> int:
    return sum(file.stat().st_size for file in data_files(database))


class MMseqs:
    """The installed program."""

    def __init__(self, threads: int = 1) -> None:
        program = shutil.which("mmseqs")
        if program is None:
            raise ProgramError(
                "searching a database needs MMseqs2, and `mmseqs` is not on the PATH; install it with "
                "`apt install mmseqs2`, `brew install mmseqs2` or "
                "`conda install -c conda-forge -c bioconda mmseqs2`"
            )
        self._program = str(Path(program).absolute())
        self._threads = ("--threads", str(threads))

    def version(self) -> str:
        return self._run(None, "version").strip()

    def reads_padded_databases(self) -> bool:
        """Versions that cannot make a database for GPUs open one all the same, and find nothing in it."""
        try:
            self._run(None, "makepaddedseqdb", "-h")
        except ProgramError:
            return False
        return True

    def search_method(self) -> str:
        """All that decides which hits `search` finds, other than the query and the database."""
        return f"mmseqs {self.version()} {ROUNDS} {_SENSITIVITY} {_E_VALUE} {_SMALL_BYTES} {LONGEST_QUERY}"

    def create_database(self, fasta: Path, name: str) -> None:
        """Make the database `name` beside `fasta`, with a k-mer index where that pays."""
        folder = fasta.parent
        self._run(folder, "createdb", fasta.name, name, "--dbtype", "1", "--write-lookup", "0")
        if _SMALL_BYTES < _size(folder / name) <= _INDEXED_BYTES:
            memory = _memory_option()
            self._run(folder, "createindex", name, "tmp", "-s", _SENSITIVITY, *memory, *self._threads)
            shutil.rmtree(folder / "tmp")

    def search(
        self,
        queries: Sequence[str],
        database: Path,
        scratch: Path,
        on_progress: Callable[[int, float], None] = lambda round_number, share: None,
    ) -> Callable[[int], bytes]:
        """Search in the empty folder `scratch`. Returns a function from a query's index to its hits as A3M.

        Queries are upper-case letters. `on_progress` gets the round, from 1, and the share of it done.
        """
        (scratch / "queries.fasta").write_text("".join(f">{n}\n{query}\n" for n, query in enumerate(queries)))
        self._run(scratch, "createdb", "queries.fasta", "query", "--dbtype", "1", "--shuffle", "0")
        target = str(database.absolute())
        if _size(database) <= _SMALL_BYTES:
            for step in _exhaustive_search(target, self._in_capitals(database, scratch)):
                self._run(scratch, *step, *self._threads)
            self._run(scratch, "mergedbs", "query", "hits", "hits1", "hits2")
        else:
            # Mapping the index lets the workers of a batch share one copy of it.
            index = Path(f"{target}.idx")
            mapped = ("--db-load-mode", "2") if is_database(index) else ()
            memory = _memory_option()
            self._run(
                scratch,
                *("search", "query", target, "hits", "tmp", "-a", "--num-iterations", str(ROUNDS)),
                *("-s", _SENSITIVITY, "-e", _E_VALUE, *mapped, *memory, *self._threads),
                on_output=_Watcher(on_progress),
            )
        a3m = ("--msa-format-mode", "5", "--db-load-mode", "2")
        self._run(scratch, "result2msa", "query", target, "hits", "alignments", *a3m, *self._threads)
        return _Alignments(scratch / "alignments")

    def _in_capitals(self, database: Path, scratch: Path) -> str:
        """A small database's name, or its copy's. From version 16, `ungappedprefilter` masks lower case."""
        if _flags(database) & _COMPRESSED_FLAG:
            self._run(scratch, "decompress", str(database.absolute()), "expanded", *self._threads)
            database = scratch / "expanded"
        letters = b"".join(file.read_bytes() for file in data_files(database))
        if letters == letters.upper() or is_padded_for_gpus(database):  # there, bytes are codes
            return str(database.absolute())
        (scratch / "capitals").write_bytes(letters.upper())
        for ending in ("index", "dbtype"):
            shutil.copyfile(f"{database}.{ending}", scratch / f"capitals.{ending}")
        return "capitals"

    def _run(
        self, folder: Path | None, *arguments: str, on_output: Callable[[bytes], None] | None = None
    ) -> str:
        """Returns the end of what it printed."""
        tail = b""
        try:
            with _running([self._program, *arguments], folder) as process:
                assert process.stdout is not None
                while chunk := os.read(process.stdout.fileno(), 1 << 16):
                    tail = (tail + chunk)[-4000:]
                    if on_output:
                        on_output(chunk)
        except OSError as error:
            raise ProgramError(f"cannot run {self._program}: {error.strerror or error}") from error
        output = tail.decode(errors="replace")
        if code := process.returncode:
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            if code in _KILLED or "Cannot fit databases" in output:
                cause = f"{cause}; if memory ran out, allow the job more or use a smaller -j"
            last_words = "; ".join([line.strip()[:200] for line in output.splitlines() if line.strip()][-3:])
            raise ProgramError(f"mmseqs {arguments[0]} failed ({cause}): {last_words or 'it said nothing'}")
        return output


def search_memory(database: Path) -> int:
    """What one search takes, beside an index, which is in memory once for all the searches on a machine."""
    is_indexed = is_database(Path(f"{database}.idx"))
    return LEAST_MEMORY + (0 if is_indexed else _INDEX_TO_SEQUENCES * _size(database))


def _memory_option() -> tuple[str, ...]:
    """Left to itself, MMseqs2 plans for the whole machine, whatever a job is allowed.

    It is never given a share: with less, it would read the database in parts, and find other relatives.
    """
    limit = memory_limit()
    return () if limit is None else ("--split-memory-limit", f"{max(limit, LEAST_MEMORY) >> 20}M")


def _exhaustive_search(target: str, capitals: str) -> Iterator[tuple[str, ...]]:
    """The steps of `mmseqs search` for two rounds, with every entry scored in place of its k-mer filter."""
    cutoff = ("-e", _E_VALUE)
    aligning = ("-a", "--alignment-mode", "2", *cutoff)
    yield "ungappedprefilter", "query", capitals, "candidates1", "-e", "inf"
    yield "align", "query", target, "candidates1", "hits1", *aligning, "--realign"
    yield "result2profile", "query", target, "hits1", "profile", *cutoff, "--e-profile", "0.1"
    yield "ungappedprefilter", "profile", capitals, "candidates2", "-e", "inf"
    yield "subtractdbs", "candidates2", "hits1", "new", *cutoff, "--e-profile", "0.1"
    yield "align", "profile", target, "new", "hits2", *aligning


class _Watcher:
    """Follows the row of = signs that each round's k-mer filter prints, since that takes most of the time."""

    def __init__(self, on_progress: Callable[[int, float], None]) -> None:
        self._on_progress = on_progress
        self._log = b""

    def __call__(self, chunk: bytes) -> None:
        self._log += chunk
        rounds = self._log.split(b"\nprefilter ")[1:]
        if rounds and _ROUND_MARK in rounds[-1]:
            # A database too large for memory is searched in parts, and the line says "(step 2 of 5)".
            parts = rounds[-1].split(_ROUND_MARK)[1:]
            total = parts[0].partition(b" of ")[2].partition(b")")[0]
            bar = parts[-1].partition(b"[")[2].partition(b"]")[0]
            done = len(parts) - 1 + min(bar.count(b"=") / _BAR_WIDTH, 1)
            self._on_progress(len(rounds), done / int(total) if total.isdigit() else 0)


class _Alignments:
    """The entries of result2msa's database, each without its first row, the query."""

    def __init__(self, database: Path) -> None:
        self._files = [(file, file.stat().st_size) for file in data_files(database)]
        rows = (line.split() for line in Path(f"{database}.index").read_text().splitlines())
        self._places = {int(key): (int(offset), int(length)) for key, offset, length in rows}

    def __call__(self, index: int) -> bytes:
        offset, length = self._places.get(index, (0, 0))
        for file, size in self._files:
            if offset < size:
                with file.open("rb") as stream:
                    stream.seek(offset)
                    return b"".join(stream.read(length).rstrip(b"\0").split(b"\n", 2)[2:])
            offset -= size
        return b""


@contextmanager
def _running(command: Sequence[str], folder: Path | None) -> Iterator["subprocess.Popen[bytes]"]:
    """The started program, with both its outputs on `stdout`. The block's end waits for it.

    It and all its children are killed if the block fails, or if this process ends, even by SIGKILL. MMseqs2
    runs its steps from a shell script, so killing the one process that we started would not be enough.
    """
    with ExitStack() as stack:
        group = None
        if os.name == "posix":
            group = stack.enter_context(
                subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
            ).pid
            stack.callback(os.kill, group, signal.SIGKILL)  # a fork of ours could hold its pipe open for ever
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"TTY": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=group,
        )
        stack.enter_context(process)
        try:
            yield process
        except BaseException:
            os.killpg(group, signal.SIGKILL) if group else process.kill()
            raise
