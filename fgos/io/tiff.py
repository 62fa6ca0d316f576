"""The pages of a TIFF file, of any depth and with any number of bands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .orientation import orientation_in_xmp

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE = range(4)
_ALPHA_KINDS = (1, 2)  # of extra samples
_ORIENTATION, _GEO_KEYS, _GDAL_NODATA = 274, 34735, 42113
_XMP, _ICC_PROFILE, _DNG_VERSION = 700, 34675, 50706
_SENSOR_DATA = (32803, 34892)  # as photometric interpretations


class CameraRaw(Exception):
    """Most raw formats are TIFFs, whose first page is a small preview."""


class Page:
    def __init__(self, page: Any, mask: Any) -> None:
        self._page, self._mask = page, mask
        self.index: int = page.index
        self.size = int(page.imagelength), int(page.imagewidth)
        self.bands: int = page.samplesperpixel
        self.dtype = np.dtype(page.dtype)
        self.profile = bytes(page.tags.valueof(_ICC_PROFILE, b""))
        xmp = page.tags.valueof(_XMP, b"")
        by_xmp = orientation_in_xmp(xmp.encode() if isinstance(xmp, str) else bytes(xmp))
        self.orientation = int(page.tags.valueof(_ORIENTATION, by_xmp or 1))
        self.is_georeferenced = _GEO_KEYS in page.tags
        nodata = page.tags.valueof(_GDAL_NODATA)
        self.nodata = float(nodata) if nodata else None
        extra = enumerate(page.extrasamples, self.bands - len(page.extrasamples))
        self.alpha_band = next((band for band, kind in extra if kind in _ALPHA_KINDS), None)

    @property
    def is_plain(self) -> bool:
        """Whether Pillow, which knows palettes and colour spaces, reads all that it holds."""
        page = self._page
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            return page.photometric != _PALETTE or page.bitspersample <= 8
        unsigned_bytes = page.dtype in (np.uint8, bool)
        return unsigned_bytes and self.bands == (3 if page.photometric == _RGB else 1)

    def read(self) -> np.ndarray:
        """(H, W, bands), of the stored type."""
        planes = self._page.asarray(squeeze=False, maxworkers=1)  # (bands, depth, H, W, bands)
        if planes.dtype.kind not in "uif" or planes.shape[1] > 1 or not planes.size:
            raise ValueError(f"it holds {planes.dtype} values in the shape {planes.shape}")
        values = np.moveaxis(planes[:, 0], 0, -1).reshape(*self.size, self.bands)
        if self._page.photometric == _WHITE_IS_ZERO and values.dtype.kind == "u":
            values[..., 0] = 2**self._page.bitspersample - 1 - values[..., 0]
        return values

    def read_missing(self) -> np.ndarray | None:
        """Bool (H, W) from the page's mask, which GDAL writes beside JPEG-compressed tiles."""
        return None if self._mask is None else self._mask.asarray().reshape(self.size) == 0


def is_tiff(path: str | Path) -> bool:
    with open(path, "rb") as file:
        return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def open_pages(path: str | Path) -> Iterator[list[Page]]:
    """The pictures in a file, without its overviews, thumbnails and masks."""
    import tifffile

    with open(path, "rb") as handle, tifffile.TiffFile(handle, name="picture.tif") as file:
        every: list[Any] = list(file.pages)
        if not every:
            raise ValueError("it has no pages")
        handle.seek(8)
        if handle.read(3) == b"CR\2" or any(map(_is_raw, every)):  # the first is Canon's mark
            raise CameraRaw
        full = [page for page in every if not page.is_reduced] or every[:1]
        masks = {page.shape: page for page in full if page.is_mask}
        yield [
            Page(page, masks.get((page.imagelength, page.imagewidth)))
            for page in full
            if not page.is_mask
        ]


def _is_raw(page: Any) -> bool:
    if _DNG_VERSION in page.tags or page.photometric in _SENSOR_DATA:
        return True
    # The pages under a photograph are its overviews, and those under a preview are larger.
    under = page.pages if page.subifds else ()
    return any(each.imagewidth > page.imagewidth for each in under)
