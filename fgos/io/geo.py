"""GeoTIFFs: reading them in windows, and putting the results on the map. Needs rasterio."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import rasterio
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from ..errors import FGOSError
from .files import atomic_path
from .images import ReadRows, Size, fit, pixel_limit, row_bands

PICTURE_SIDE = 4096
# GDAL would keep 5% of the machine's memory in blocks that are read once.
CACHE_BYTES = 128 << 20
SCALE_TOLERANCE = 0.01
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Traced(Protocol):
    @property
    def centrelines(self) -> Sequence[Sequence[Any]]:
        """Polylines of (x, y) in pixels."""


@contextmanager
def open_raster(path: Path) -> Iterator["GeoRaster | None"]:
    """The GeoTIFF at ``path``, or None if it is an ordinary TIFF or no TIFF at all."""
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES):
        try:
            with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                dataset = rasterio.open(path.absolute(), driver="GTiff")
        except (RasterioError, UnicodeError):
            dataset = None  # the ordinary reader names the fault
        if dataset is None:
            yield None
            return
        with dataset:
            if not dataset.crs or dataset.transform.is_identity:
                yield None
                return
            if dataset.width * dataset.height > pixel_limit():
                raise FGOSError(
                    f"{path} is over the limit of {pixel_limit() / 1e6:g} megapixels. "
                    "Cut it into parts, or raise the limit with --max-megapixels."
                )
            try:
                yield GeoRaster(path, dataset)
            except (RasterioError, CPLE_BaseError) as error:
                cause = error.__cause__ or error
                raise FGOSError(f"{path} cannot be read ({cause}). Export it again.") from None


class GeoRaster:
    def __init__(self, path: Path, dataset: Any) -> None:
        self.path, self.dataset = path, dataset
        self.size: Size = dataset.shape
        self.crs, self.transform = dataset.crs, dataset.transform
        # A site grid has units, but no place on the globe.
        self.on_globe = self.crs.is_projected or self.crs.is_geographic
        colours = list(dataset.colorinterp)
        if all(colour in colours for colour in RGB):
            self.bands = [colours.index(colour) + 1 for colour in RGB]
        else:
            self.bands = [1, 2, 3] if dataset.count >= 3 else [1, 1, 1]
        self.palette = None
        if colours[0] == ColorInterp.palette:
            self.palette = np.array(list(dataset.colormap(1).values()), np.uint8)[:, :3]

    def _read(self, shape: Size, window: Window | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Raw (h, w, 3) values, and bool (h, w) for where there are any."""
        shrinks = shape[1] < self.size[1]
        resampling = Resampling.average if shrinks else Resampling.bilinear
        if self.palette is not None:
            resampling = Resampling.nearest
        values = self.dataset.read(
            self.bands, window=window, out_shape=(3, *shape), resampling=resampling
        )
        valid = self.dataset.read_masks(self.bands, window=window, out_shape=(3, *shape))
        valid = valid.any(axis=0) & np.isfinite(values).all(axis=0)
        if self.palette is not None:
            return self.palette[values[0]], valid
        return np.ascontiguousarray(values.transpose(1, 2, 0)), valid

    @cached_property
    def _to_rgb(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """One conversion for all windows: a range of its own for each would show as seams."""
        values, valid = self._read(fit(self.size, 512))
        sample = values[valid] if valid.any() else np.zeros((1, 3))
        peak = float(np.percentile(sample, 99.9))
        white = next((level for level in (1, 255, 4095, 65535) if peak <= level), peak)
        # Missing data in the mean colour makes the faintest edge, the least like a crack.
        mean = sample.mean(axis=0)

        def to_rgb(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
            values[~valid] = mean
            if values.dtype == np.uint8:
                return values
            return np.rint(values * np.float32(255 / white)).clip(0, 255).astype(np.uint8)

        return to_rgb

    def reader(self, size: Size) -> ReadRows:
        step = self.size[0] / size[0]

        def read_rows(top: int, bottom: int) -> np.ndarray:
            window = Window(0, top * step, self.size[1], (bottom - top) * step)
            return self._to_rgb(*self._read((bottom - top, size[1]), window))

        return read_rows

    def picture(self) -> np.ndarray:
        size = fit(self.size, PICTURE_SIDE)
        read_rows, picture = self.reader(size), np.empty((*size, 3), np.uint8)
        for rows in row_bands(picture):
            picture[rows] = read_rows(rows.start, rows.stop)
        return picture

    def clear_missing(self, values: np.ndarray) -> None:
        for rows in row_bands(values):
            window = Window.from_slices(rows, (0, self.size[1]))
            values[rows] *= self.dataset.read_masks(self.bands, window=window).any(axis=0)

    def _to_map(self, xy: np.ndarray, crs: str) -> np.ndarray:
        """(N, 2) pixel centres to (N, 3) coordinates in ``crs``."""
        t = self.transform
        x, y = np.array([[t.a, t.b], [t.d, t.e]]) @ (xy.T + 0.5) + [[t.c], [t.f]]
        height = np.zeros(len(xy))
        if not self.on_globe:
            return np.column_stack([x, y, height])
        return np.column_stack(warp.transform(self.crs, crs, x, y, height))

    def mm_per_px(self) -> float | None:
        """The ground size of a pixel in the middle of the raster; None unless it is square."""
        points = np.array(self.size[::-1]) / 2 + [[0, 0], [10, 0], [0, 10]]
        ground = self._to_map(points, "EPSG:4978")  # metres from the Earth's centre
        unit = 1 if self.crs.is_geographic else self.crs.units_factor[1]
        sides = np.linalg.norm(ground[1:] - ground[0], axis=1) * 100
        sides *= 1 if self.on_globe else unit
        if not abs(sides[0] / sides[1] - 1) <= SCALE_TOLERANCE:
            return None
        # The file's own figure, unless its projection stretches the ground as Web Mercator does.
        stated = self.dataset.res[0] * unit * 1000
        true_to_scale = abs(stated / sides.mean() - 1) <= SCALE_TOLERANCE
        return float(f"{stated if true_to_scale else sides.mean():.6g}")

    def write_mask(self, path: Path, mask: np.ndarray) -> None:
        """Write a bool (H, W) mask as a 0/255 GeoTIFF on this raster's grid."""
        grid = dict(height=self.size[0], width=self.size[1], crs=self.crs, transform=self.transform)
        storage = dict(driver="GTiff", count=1, dtype="uint8", compress="deflate", tiled=True)
        # Through memory, because GDAL only logs a failed write to a full disk.
        with rasterio.MemoryFile() as memory, atomic_path(path) as partial:
            with memory.open(**grid, **storage) as file:
                file.write(mask.view(np.uint8)[None] * np.uint8(255))
            partial.write_bytes(memory.read())

    def geometries(self, cracks: Sequence[Traced]) -> list[dict[str, Any]]:
        """Each crack's centrelines as GeoJSON, in longitude and latitude as the format asks."""
        points = [point for crack in cracks for line in crack.centrelines for point in line]
        if not points:
            return []
        mapped = iter(self._to_map(np.array(points), "EPSG:4326")[:, :2].round(11).tolist())
        return [
            {
                "type": "MultiLineString",
                "coordinates": [[next(mapped) for _ in line] for line in crack.centrelines],
            }
            for crack in cracks
        ]
