"""The SHA-256 of input files, remembered so that a large job is not read again at every run."""

import os
import time
from pathlib import Path

from ..errors import FGOSError
from ..io.files import file_digest
from ..job.cache import Cache
from ..job.records import file_stamp

# A file that is changed twice within one tick of a memory card's clock would keep its stamp.
SETTLED_S = 3

Known = dict[bytes, tuple[str, str]]  # by path: the file's stamp, and its digest


class Digests:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known: Known = cache.get("digests", "inputs", Known) or {}
        self._this_run: dict[Path, str | None] = {}
        self._changed = False

    def __call__(self, path: Path) -> str | None:
        """None if the file cannot be read."""
        if path not in self._this_run:
            self._this_run[path] = self._look_up(path)
        return self._this_run[path]

    def _look_up(self, path: Path) -> str | None:
        key, stamp = os.fsencode(path), file_stamp(path)
        if key in self._known and self._known[key][0] == stamp:
            return self._known[key][1]
        try:
            digest = file_digest(path)
            settled = time.time() - path.stat().st_mtime > SETTLED_S
        except (FGOSError, OSError):
            return None
        if stamp and settled:
            self._known[key], self._changed = (stamp, digest), True
        return digest

    def save(self) -> None:
        if self._changed:
            self._cache.put("digests", "inputs", self._known)
