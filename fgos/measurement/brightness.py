"""A photograph's grey levels, read only where they are asked for."""

from typing import TYPE_CHECKING, Union

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import FGOSError

if TYPE_CHECKING:
    from ..io.sources import Source

Photo = Union[np.ndarray, "Source"]

BAND_ROWS = 256
REMAP_LIMIT = 32_000  # OpenCV takes no longer side, of the picture or of the samples


class Brightness:
    def __init__(self, photo: Photo, mask: np.ndarray | None = None) -> None:
        if isinstance(photo, np.ndarray):
            if photo.dtype != np.uint8 or photo.shape[2:] not in ((), (3,)) or photo.ndim < 2:
                raise FGOSError(
                    f"A photograph must be uint8, (H, W, 3) or (H, W); this is {photo.dtype}, "
                    f"{photo.shape}."
                )
            self.shape = photo.shape[:2]
            self._read = lambda top, bottom: photo[top:bottom]
        else:
            self.shape, self._read = tuple(photo.size), photo.reader(photo.size)
        if mask is not None and mask.shape != self.shape:
            raise FGOSError(f"The mask is {mask.shape}, but its photograph is {self.shape}.")
        self._grey = np.zeros(self.shape, np.uint8)  # takes memory only where it is written
        self._loaded = np.zeros(-(-self.shape[0] // BAND_ROWS), bool)

    def point(self, xy: ArrayLike) -> np.ndarray:
        """A user's (x, y), checked to lie in the photograph."""
        try:
            point = np.array(xy, float)
        except (TypeError, ValueError, OverflowError):
            point = np.empty(0)
        size = np.array(self.shape[::-1])
        if point.shape != (2,) or not ((point >= -1) & (point <= size)).all():
            raise FGOSError(
                f"{xy!r} is no point of the photograph, which is {size[0]}×{size[1]} px."
            )
        return point.clip(0, size - 1)

    def _load(self, tops: np.ndarray, bottoms: np.ndarray) -> None:
        """Read the bands that hold any row from a top to its bottom, inclusive."""
        first, last = (
            v.clip(0, self.shape[0] - 1).astype(int) // BAND_ROWS for v in (tops, bottoms)
        )
        size = self._loaded.size + 1
        wanted = np.cumsum(np.bincount(first, None, size) - np.bincount(last + 1, None, size))
        for band in np.flatnonzero((wanted[:-1] > 0) & ~self._loaded).tolist():
            top, bottom = band * BAND_ROWS, min((band + 1) * BAND_ROWS, self.shape[0])
            rows = self._read(top, bottom)
            if rows.ndim == 3:
                rows = cv2.cvtColor(np.ascontiguousarray(rows), cv2.COLOR_RGB2GRAY)
            self._grey[top:bottom], self._loaded[band] = rows, True

    def crop(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """uint8 (h, w); ``right`` and ``bottom`` are exclusive."""
        self._load(np.array([top]), np.array([bottom - 1]))
        return self._grey[top:bottom, left:right]

    def across(
        self, xy: np.ndarray, span: np.ndarray, offsets: np.ndarray, cubic: bool = False
    ) -> np.ndarray:
        """float32 (N, K) at ``xy + offset * span``, both (N, 2), for K ascending offsets."""
        ends = np.stack([xy + offsets[0] * span, xy + offsets[-1] * span])
        corner = np.array(self.shape[::-1]) - 1
        low = (ends.min(axis=(0, 1)) - 2).clip(0, corner).astype(int)
        high = (ends.max(axis=(0, 1)) + 3).clip(0, corner).astype(int) + 1
        if len(xy) > 1 and max(len(xy), *(high - low)) > REMAP_LIMIT:
            halves = (slice(len(xy) // 2), slice(len(xy) // 2, None))
            return np.concatenate([self.across(xy[h], span[h], offsets, cubic) for h in halves])
        high = np.minimum(high, low + REMAP_LIMIT)
        self._load(ends[..., 1].min(axis=0) - 2, ends[..., 1].max(axis=0) + 3)
        xy, span, offsets = (v.astype(np.float32) for v in (xy - low, span, offsets))
        x, y = (xy[:, [axis]] + span[:, [axis]] * offsets for axis in (0, 1))
        window = self._grey[low[1] : high[1], low[0] : high[0]]
        kind = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        return cv2.remap(window, x, y, kind, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
