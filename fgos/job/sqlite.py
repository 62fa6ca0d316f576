"""SQLite as a job uses it: a connection for each transaction, and values as checked bytes."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ..errors import FGOSError
from .records import plain

WAIT_S = 60  # for another program's transaction
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
_PROTECTED = ("SQLITE_READONLY", "SQLITE_PERM")


class Damaged(FGOSError):
    """What is stored is not what was written."""


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """All of it happens, or none. The default rollback journal is safe on network drives."""
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_S, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_PASSING + _PROTECTED):
            raise FGOSError(f"{path} cannot be used now: {error}.") from None
        raise Damaged(str(error)) from None


def pack(value: object, compress: bool = True) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value, enc_hook=plain), 1 if compress else 0)


def unpack(packed: bytes, kind: Any) -> Any:
    """zlib's checksum finds any damage."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(packed), type=kind)
    except (zlib.error, msgspec.DecodeError, TypeError) as error:
        raise Damaged(str(error)) from None


def stamp(packed: bytes) -> str:
    return f"{zlib.crc32(packed):08x}{packed[-4:].hex()}"
