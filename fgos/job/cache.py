"""``records/cache.sqlite``: what a run can make again. Losing it costs time, and nothing more."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..io.files import remove
from .sqlite import Damaged, pack, stamp, transaction, unpack

_TABLE = """CREATE TABLE IF NOT EXISTS cache (
    kind TEXT, key TEXT, stamp TEXT, value BLOB, PRIMARY KEY (kind, key))"""


class Cache:
    """Values of any type that msgspec can hold, by kind and key. A damaged one is not there."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path, self.read_only = path, read_only

    def get(self, kind: str, key: str, value_type: Any) -> Any:
        return self.all(kind, value_type, key).get(key)

    def all(self, kind: str, value_type: Any, key: str | None = None) -> dict[str, Any]:
        values = {}
        for found, packed in self._select("value", kind, key):
            with suppress(Damaged):
                values[found] = unpack(packed, value_type)
        return values

    def stamps(self, kind: str, key: str | None = None) -> dict[str, str]:
        """By key, a short text that changes with the value."""
        return dict(self._select("stamp", kind, key))

    def put(self, kind: str, key: str, value: object) -> None:
        self.put_all(kind, {key: value})

    def put_all(self, kind: str, values: Mapping[str, object], compress: bool = True) -> None:
        packed = {key: pack(value, compress) for key, value in values.items()}
        rows = [(kind, key, stamp(value), value) for key, value in packed.items()]
        self._change("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)

    def forget(self, key: str, kind: str | None = None) -> None:
        """Drop this key's value of one kind, or of every kind."""
        self._change("DELETE FROM cache WHERE key = ? AND kind = IFNULL(?, kind)", [(key, kind)])

    def _select(self, column: str, kind: str, key: str | None) -> list[Any]:
        if not self.path.is_file():
            return []
        query, values = f"SELECT key, {column} FROM cache WHERE kind = ?", [kind]
        if key is not None:
            query, values = f"{query} AND key = ?", [kind, key]
        with suppress(Damaged), transaction(self.path) as connection:
            return connection.execute(query, values).fetchall()
        return []

    def _change(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if self.read_only or not rows:
            return
        try:
            self._execute(statement, rows)
        except Damaged:
            remove(self.path)
            self._execute(statement, rows)

    def _execute(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with transaction(self.path, write=True) as connection:
            connection.execute(_TABLE)
            connection.executemany(statement, rows)
