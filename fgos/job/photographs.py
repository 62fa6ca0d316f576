"""Finding a job's photographs again, and making sure that each is the one that was inspected."""

import hashlib
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from cachetools import LRUCache

from ..errors import FGOSError
from ..io.files import file_digest
from ..io.sidecars import sidecar_orientation
from ..io.sources import Photograph, Source, open_source
from ..measurement.regions import Region
from .layout import file_of
from .records import Entry, Run, file_stamp

# One photograph is being edited while the files of the one before are written.
KEPT = 2


@contextmanager
def memory_errors(name: object) -> Iterator[None]:
    """Running out of memory, as NumPy or OpenCV reports it, costs only this file."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and not any(
            words in str(error) for words in ("Insufficient memory", "bad_alloc", "bad allocation")
        ):
            raise
        raise FGOSError(f"{name} does not fit in memory. Cut it into parts.") from None


def file_content(path: Path, sha256: str) -> str:
    """What a picture is known by before it is decoded. A sidecar that turns it makes another."""
    turn = sidecar_orientation(path)
    return sha256 if turn in (None, 1) else f"{sha256}-{turn}"


def pixel_digests(source: Source | None) -> list[str]:
    """What a picture is known by when its caption or position has changed its file.

    The second is the name that format 2 gave it.
    """
    if not isinstance(source, Photograph):
        return []  # a GeoTIFF is never held whole
    pixels = np.ascontiguousarray(source.pixels)
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    return [digest.hexdigest(), f"pixels-{zlib.crc32(pixels.data, pixels.shape[1]):08x}"]


class Photographs:
    def __init__(self, out: Path, max_pixels: int) -> None:
        self.out, self.max_pixels = out, max_pixels
        self._photographs: LRUCache[str, Photograph] = LRUCache(KEPT)
        self._guard = threading.Lock()
        self._digest = lru_cache(4096)(lambda path, stamp: file_digest(path))
        self._probability = lru_cache(KEPT)(_read_probability)

    def find(self, entry: Entry) -> Path | None:
        """A place that holds its photograph now."""
        if entry.photograph is None:
            return None
        for path in entry.photograph.paths(self.out):
            with suppress(FGOSError):
                if file_content(path, self._digest(path, file_stamp(path))) in entry.contents:
                    return path
        return None

    @contextmanager
    def open(self, entry: Entry) -> Iterator[Source]:
        if entry.photograph is None:
            raise FGOSError(f"{entry.image} is a mask that was measured without its photograph.")
        key = f"{entry.id} {entry.photograph.sha256}"
        with self._guard:
            kept = self._photographs.get(key)
        if kept:
            yield kept
            return
        path = self.find(entry)
        if path is None:
            last = entry.photograph.path(self.out)
            what = (
                "has changed since it was inspected" if last.exists() else "is not there any more"
            )
            raise FGOSError(
                f"{last} {what}. Put the photograph back, or inspect the folder that it has "
                "moved to."
            )
        with open_source(path, self.max_pixels) as source:
            if tuple(source.size) != entry.size:
                raise FGOSError(f"{path} has not the size of its result. Inspect it again.")
            if isinstance(source, Photograph):
                with self._guard:
                    self._photographs[key] = source
            yield source

    def probability(self, entry: Entry, run: Run) -> np.ndarray | None:
        """uint8 (H, W), if its file is still there. Only a crack's confidence needs it."""
        if run.probability:
            with suppress(OSError):
                return self._probability(
                    file_of(self.out, "probability", entry.name), run.probability
                )
        return None

    def unpack(self, entry: Entry, packed: bytes | None) -> np.ndarray:
        """uint8 (H, W) layers from their stored form."""
        if packed is None or entry.size is None:
            raise FGOSError(f"The mask of {entry.image} is lost. Inspect the photograph again.")
        if entry.size[0] * entry.size[1] > self.max_pixels:
            raise FGOSError(
                f"{entry.image} is over the limit of {self.max_pixels / 1e6:g} megapixels. "
                "Raise the limit with FGOS_MAX_MEGAPIXELS."
            )
        return Region.unpack(packed).array(entry.size)

    def forget(self) -> None:
        with self._guard:
            self._photographs.clear()
        self._probability.cache_clear()


def _read_probability(path: Path, digest: str) -> np.ndarray | None:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        return None
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
