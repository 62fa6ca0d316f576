"""What this package keeps in a job's cache, and in memory beside it."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from msgspec import Struct

from ..errors import FGOSError
from ..job.job import StoredJob
from ..job.records import fingerprint, source_digest
from .indexing import Indexed


class Array(Struct, frozen=True, array_like=True):
    """A NumPy array, as msgspec can hold it."""

    dtype: str
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, array: np.ndarray) -> "Array":
        return cls(array.dtype.str, array.shape, array.tobytes())

    def values(self) -> np.ndarray:
        return np.frombuffer(self.content, self.dtype).reshape(self.shape)


@cache
def version(*packages: str) -> str:
    """Changes with the code of these parts of fgos."""
    return fingerprint(cv2.__version__, source_digest(*packages))


class Shelf:
    """One kind of cached value, by ``Result.id``. Each has a stamp of all that it depends on.

    With ``hold``, values stay in memory too. A job that is open for reading has only those.
    """

    def __init__(self, job: StoredJob, kind: str, value_type: Any, hold: bool = True) -> None:
        self._cache, self._kind, self._type = job.cache, kind, tuple[str, value_type]
        self._hold = hold or job.read_only
        self._held: dict[str, tuple[str, Any]] = {}

    def get(self, stamps: dict[str, str]) -> dict[str, Any]:
        """Those of the values that are there, and up to date."""
        found = {key: self._held.get(key, ("", None)) for key in stamps}
        lacking = [key for key, (stamp, _) in found.items() if stamp != stamps[key]]
        if len(lacking) > max(8, len(stamps) // 4):
            read = self._cache.all(self._kind, self._type)
        else:
            read = {key: self._cache.get(self._kind, key, self._type) for key in lacking}
        fresh = {key: read[key] for key in lacking if read.get(key)}
        if self._hold:
            self._held |= fresh
        return {
            key: value for key, (stamp, value) in (found | fresh).items() if stamp == stamps[key]
        }

    def put(self, values: dict[str, tuple[str, Any]], compress: bool = True) -> None:
        """Each with its stamp."""
        with suppress(FGOSError, OSError):  # the folder may be on a full or a protected disk
            self._cache.put_all(self._kind, values, compress)
        if self._hold:
            self._held |= values


class Memory:
    """What is held for one open job. Whoever uses it takes its lock."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.shelves: dict[str, Shelf] = {}
        self.numbered: dict[object, Any] = {}  # the entries of the last schedule, by surface
        self.comparing = True  # whether reading may stop to compare photographs that are new
        self.index: Future[Indexed | None] | None = None  # in the making, during a run

    def shelf(self, job: StoredJob, kind: str, value_type: Any, hold: bool = True) -> Shelf:
        if kind not in self.shelves:
            self.shelves[kind] = Shelf(job, kind, value_type, hold)
        return self.shelves[kind]


_MEMORIES: WeakKeyDictionary[StoredJob, Memory] = WeakKeyDictionary()


def memory_of(job: StoredJob) -> Memory:
    return _MEMORIES.setdefault(job, Memory())
