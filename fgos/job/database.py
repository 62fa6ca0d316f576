"""``edits/job.sqlite``: all that people did, and all that is needed to make sense of it.

A photograph that has edits keeps its record here, written in one transaction with them. A verdict
keeps the record that it was given on for good, even when it is taken back.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from ..errors import FGOSError
from ..io.files import atomic_path, check_version
from .edits import AnyEdit, Edit, Review, standing_verdict
from .layout import FORMAT_VERSION, MANY
from .records import Entry, Record, plain
from .sqlite import Damaged, pack, stamp, transaction, unpack

Value = TypeVar("Value")

# Bulky columns come last, so that a list of the others does not read them.
_SCHEMA = (
    "CREATE TABLE photographs (id TEXT PRIMARY KEY, name TEXT, entry TEXT)",
    "CREATE INDEX names ON photographs (name)",
    """CREATE TABLE edits (
        position INTEGER PRIMARY KEY, photograph TEXT, id TEXT, undone INTEGER, edit TEXT,
        UNIQUE (photograph, id))""",
    """CREATE TABLE records (
        photograph TEXT, verdict TEXT, stamp TEXT, record BLOB,
        PRIMARY KEY (photograph, verdict))""",
    "CREATE TABLE job (key TEXT PRIMARY KEY, stamp TEXT, value BLOB)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_NO_VERDICT = ""


class Listed(NamedTuple):
    entry: Entry
    stamps: list[str]  # these change with its edits and its records


class Work(NamedTuple):
    edits: list[Edit]
    undone: list[Edit]
    record: Record | None


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        with atomic_path(self.path) as partial, transaction(partial, write=True) as connection:
            for statement in _SCHEMA:
                connection.execute(statement)

    def check(self) -> None:
        with self._transaction() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            check_version(self.path, version, FORMAT_VERSION)
            if version < FORMAT_VERSION:
                raise Damaged("it holds no job")

    def listed(self, column: str = "id", value: str | None = None) -> list[Listed]:
        """Every photograph, or the one with this "id" or "name"."""
        chosen, values = "1", []
        if value is not None:
            chosen, values = f"{column} = ?", [value]
        theirs = f"photograph IN (SELECT id FROM photographs WHERE {chosen})"
        stamps = defaultdict(list)
        with self._transaction() as connection:
            for query in (
                f"SELECT photograph, id || undone FROM edits WHERE {theirs} ORDER BY position",
                f"SELECT photograph, stamp FROM records WHERE {theirs} ORDER BY verdict",
            ):
                for photograph, text in connection.execute(query, values):
                    stamps[photograph].append(text)
            rows = connection.execute(f"SELECT entry FROM photographs WHERE {chosen}", values)
            entries = [_entry(text) for (text,) in rows]
        return [Listed(entry, stamps[entry.id]) for entry in entries]

    def put_entries(self, entries: Iterable[Entry]) -> None:
        with self._transaction(write=True) as connection:
            statement = "INSERT OR REPLACE INTO photographs VALUES (?, ?, ?)"
            connection.executemany(statement, map(_entry_row, entries))

    def remove_entry(self, photograph: str) -> None:
        """Its edits, even those that were taken back, stay: the picture may return."""
        with self._transaction(write=True) as connection:
            connection.execute("DELETE FROM photographs WHERE id = ?", [photograph])

    def work(self, photograph: str) -> Work:
        with self._transaction() as connection:
            query = "SELECT undone, edit FROM edits WHERE photograph = ? ORDER BY position"
            rows = connection.execute(query, [photograph]).fetchall()
            edits = [_decode(text, AnyEdit) for undone, text in rows if not undone]
            taken_back = [_decode(text, AnyEdit) for undone, text in rows if undone]
            record = _record(connection, photograph, _slot(edits))
            verdict = standing_verdict(edits)
            if record is None and verdict and verdict.status == Review.ACCEPTED:
                raise Damaged("an accepted mask is missing")
        return Work(edits, taken_back, record)

    def verdict_record(self, photograph: str, edits: Sequence[Edit]) -> Record | None:
        """The record of the verdict that stands after these edits, if one was ever kept."""
        if _slot(edits) == _NO_VERDICT:
            return None
        with self._transaction() as connection:
            return _record(connection, photograph, _slot(edits))

    def put_work(self, entry: Entry, edits: Sequence[Edit], record: Record) -> None:
        """Save a photograph's edits and its record. Stored edits not among them are taken back."""
        packed = pack(record)
        with self._transaction(write=True) as connection:
            connection.execute(
                "INSERT OR IGNORE INTO photographs VALUES (?, ?, ?)", _entry_row(entry)
            )
            query = "SELECT id, undone FROM edits WHERE photograph = ?"
            stored = dict(connection.execute(query, [entry.id]).fetchall())
            standing = {edit.id for edit in edits}
            connection.executemany(
                "UPDATE edits SET undone = NOT undone WHERE photograph = ? AND id = ?",
                [(entry.id, key) for key, undone in stored.items() if undone == (key in standing)],
            )
            _add_edits(connection, entry.id, [edit for edit in edits if edit.id not in stored])
            connection.execute(
                "DELETE FROM records WHERE photograph = ? AND verdict = ?", [entry.id, _NO_VERDICT]
            )
            connection.execute(
                "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)",
                [entry.id, _slot(edits), stamp(packed), packed],
            )

    def in_order(self, photograph: str, edits: Sequence[Edit]) -> list[Edit]:
        """Stored edits, in the order in which they were made."""
        with self._transaction() as connection:
            query = "SELECT id, position FROM edits WHERE photograph = ?"
            positions = dict(connection.execute(query, [photograph]).fetchall())
        return sorted(edits, key=lambda edit: positions.get(edit.id, float("inf")))

    def hold_edits(self, content: str, edits: Sequence[Edit]) -> None:
        """Keep the edits of a picture that is not in the job, by a digest of its content."""
        with self._transaction(write=True) as connection:
            _add_edits(connection, content, edits)

    def held_contents(self) -> set[str]:
        with self._transaction() as connection:
            query = "SELECT photograph FROM edits EXCEPT SELECT id FROM photographs"
            return {content for (content,) in connection.execute(query)}

    def hand_over(self, content: str, photograph: str) -> None:
        """Give held edits to the photograph that has this content."""
        with self._transaction(write=True) as connection:
            statement = "UPDATE OR IGNORE edits SET photograph = ? WHERE photograph = ?"
            connection.execute(statement, [photograph, content])

    def stored(self, key: str, value_type: Any, default: Value) -> Value:
        with self._transaction() as connection:
            return _value(connection, key, value_type, default)

    def update(
        self, key: str, value_type: Any, default: Value, change: Callable[[Value], Value]
    ) -> Value:
        with self._transaction(write=True) as connection:
            value = change(_value(connection, key, value_type, default))
            packed = pack(value)
            try:
                unpack(packed, value_type)
            except Damaged as error:
                raise FGOSError(f"That cannot be stored: {error}.") from None
            statement = "INSERT OR REPLACE INTO job VALUES (?, ?, ?)"
            connection.execute(statement, [key, stamp(packed), packed])
        return value

    def value_stamps(self) -> dict[str, str]:
        with self._transaction() as connection:
            return dict(connection.execute("SELECT key, stamp FROM job").fetchall())

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        advice = (
            "It holds the job's edits, verdicts and settings. Put back a backup of that folder, "
            "or start again with another --out."
        )
        if not self.path.is_file():
            raise FGOSError(f"{self.path} is missing. {advice}")
        try:
            with transaction(self.path, write) as connection:
                yield connection
        except Damaged as error:
            raise FGOSError(f"{self.path} is damaged ({error}). {advice}") from None


def _slot(edits: Sequence[Edit]) -> str:
    verdict = standing_verdict(edits)
    return verdict.id if verdict and verdict.status.signed_off else _NO_VERDICT


def _encode(value: object) -> str:
    """As JSON, which a person can still read with any SQLite tool."""
    return msgspec.json.encode(value, enc_hook=plain).decode()


def _decode(text: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, TypeError, UnicodeError) as error:
        raise Damaged(str(error)) from None


@lru_cache(MANY)
def _entry(text: str) -> Entry:
    return _decode(text, Entry)


def _entry_row(entry: Entry) -> tuple[str, str, str]:
    return entry.id, entry.name, _encode(entry)


def _add_edits(connection: sqlite3.Connection, photograph: str, edits: Sequence[Edit]) -> None:
    connection.executemany(
        "INSERT OR IGNORE INTO edits (photograph, id, undone, edit) VALUES (?, ?, 0, ?)",
        [(photograph, edit.id, _encode(edit)) for edit in edits],
    )


def _record(connection: sqlite3.Connection, photograph: str, slot: str) -> Record | None:
    query = "SELECT record FROM records WHERE photograph = ? AND verdict = ?"
    row = connection.execute(query, [photograph, slot]).fetchone()
    return unpack(row[0], Record) if row else None


def _value(connection: sqlite3.Connection, key: str, value_type: Any, default: Value) -> Value:
    row = connection.execute("SELECT value FROM job WHERE key = ?", [key]).fetchone()
    return unpack(row[0], value_type) if row else default
