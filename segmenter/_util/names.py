"""Keeping names distinct over a run of any size."""

import sqlite3
from typing import Any

from segmenter.errors import OutputError


class NameRegistry:
    """The names given out so far, in a temporary database that spills to disk beyond about 2 MB."""

    def __init__(self, suffix: str, *, ignore_case: bool = False) -> None:
        self._suffix = suffix
        # A generator that owns a registry may be resumed on another thread, though never on two at once.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._execute("PRAGMA journal_mode = OFF")
        self._execute(
            f"CREATE TABLE names (name TEXT PRIMARY KEY COLLATE {'NOCASE' if ignore_case else 'BINARY'},"
            " source INTEGER, line INTEGER, copies INTEGER) WITHOUT ROWID"
        )

    def claim(self, name: str, source: int = 0, line: int | None = None) -> str:
        """`name` if it is free, and otherwise `name` with the suffix and a number from 2."""
        claimed = name
        while not self._execute(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?, 1)", claimed, source, line
        ).rowcount:
            self._execute("UPDATE names SET copies = copies + 1 WHERE name = ?", name)
            (copies,) = self._execute("SELECT copies FROM names WHERE name = ?", name).fetchone()
            claimed = f"{name}{self._suffix}{copies}"
        return claimed

    def first_use(self, name: str) -> tuple[int, int | None]:
        """The source and line with which a name was claimed."""
        return self._execute("SELECT source, line FROM names WHERE name = ?", name).fetchone()

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *parameters: Any) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, parameters)
        except sqlite3.OperationalError as error:
            advice = "set TMPDIR to a folder with free space"
            raise OutputError(
                f"cannot keep the list of ids in a temporary file ({error}); {advice}"
            ) from error
