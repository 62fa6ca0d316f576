"""Maps: reading them in windows, and putting the results on the map. Needs rasterio."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import rasterio
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.env import PROJDataFinder, set_proj_data_search_path
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from ..errors import FGOSError
from .curves import ToSRGB
from .decoding import Size, check_size, count_pages, page_note, pixel_limit, read_curve
from .files import atomic_path
from .images import ReadRows, fit, row_bands
from .levels import Levels, fill_missing, find_conversion, find_opaque, is_nodata, missing_note
from .sidecars import projection_file, read_sidecar

PICTURE_SIDE = 4096
SAMPLE_SIDE = 512
# GDAL would keep 5% of the machine's memory in blocks that are read once.
CACHE_BYTES = 128 << 20
SCALE_TOLERANCE = 0.01
DRIVERS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".bmp": "BMP",
    ".gif": "GIF",
    ".webp": "WEBP",
}
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)

_turn = threading.RLock()


class Traced(Protocol):
    @property
    def centrelines(self) -> Sequence[Sequence[Any]]:
        """Polylines of (x, y) in pixels."""


@contextmanager
def _gdal() -> Iterator[None]:
    """GDAL's settings for one step. They belong to a thread, and a raster passes between threads.

    PostGIS and QGIS point PROJ_LIB at a database of projections of another version. Each Env takes
    that up anew for the whole process, so threads take turns.
    """
    with _turn, rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_ERROR_ON_LIBJPEG_WARNING=True):
        if own_database := PROJDataFinder().search_wheel():
            set_proj_data_search_path(own_database)
        yield


@contextmanager
def open_raster(path: Path, max_pixels: int | None = None) -> Iterator["GeoRaster | None"]:
    """The picture at ``path`` with its place on the map, or None if it has none."""
    with _open_dataset(path) as dataset:
        if dataset is None or dataset.transform.is_identity:
            yield None
            return
        _require_projections(path)
        crs = dataset.crs or _read_projection(path)
        if not crs:
            yield None
            return
        check_size(path, dataset.shape, max_pixels)
        yield GeoRaster(path, dataset, crs, max_pixels)


@_gdal()
def holds_heights(path: Path) -> bool:
    """Whether the first band of a map has a unit, no photograph's range, or no grain."""
    with suppress(FGOSError), _open_dataset(path) as dataset:
        if dataset is None or dataset.transform.is_identity:
            return False
        if dataset.units[0]:
            return True
        # Runs of neighbouring pixels, from all over it
        height, width = dataset.shape
        side = min(width, SAMPLE_SIDE)
        rows = np.linspace(0, height - 1, 16, dtype=int)
        windows = [Window((width - side) // 2, row, side, 1) for row in rows]
        runs = np.vstack([dataset.read(1, window=window) for window in windows]).astype(float)
        runs[is_nodata(runs[..., None], dataset.nodata)] = np.nan
        grain = np.abs(np.diff(runs, 2))
        values, grain = runs[np.isfinite(runs)], grain[np.isfinite(grain)]
        if not grain.size:
            return False
        low, high = np.percentile(values, (1, 99))
        reflectances = low >= -0.1 and high <= 1.05
        from_8_bits = low >= 0 and high <= 255 and (values == values.round()).all()
        smooth = np.percentile(grain, 90) < 0.01 * abs(high)
        return bool(smooth or low < -0.1 * abs(high)) and not (reflectances or from_8_bits)
    return False


@contextmanager
def _open_dataset(path: Path) -> Iterator[Any]:
    """None where GDAL cannot open it; the ordinary reader names the fault."""
    driver = DRIVERS.get(path.suffix.lower(), "GTiff")
    try:
        with _gdal(), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            dataset = rasterio.open(path.absolute(), driver=driver)
    except (RasterioError, UnicodeError):
        dataset = None
    try:
        yield dataset
    except (RasterioError, CPLE_BaseError, CRSError) as error:
        cause = error.__cause__ or error
        raise FGOSError(f"{path} cannot be read ({cause}). Export it again.") from None
    finally:
        if dataset is not None:
            dataset.close()


@_gdal()
def _require_projections(path: Path) -> None:
    """Without its database GDAL reads every map as if it were in metres."""
    try:
        CRS.from_epsg(4326)
    except CRSError:
        raise FGOSError(
            f"{path} cannot be placed, because rasterio finds no database of projections that "
            "suits it. Unset PROJ_LIB and PROJ_DATA, which another program may have set."
        ) from None


@_gdal()
def _read_projection(path: Path) -> CRS | None:
    """From the .prj file, which GDAL does not look at for a picture."""
    file = projection_file(path)
    if file is None:
        return None
    text = read_sidecar(file).decode("utf-8-sig", "replace").strip()
    try:
        return CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text)
    except CRSError:
        raise FGOSError(f"{file} holds no projection. Export it again, or remove it.") from None


class GeoRaster:
    @_gdal()
    def __init__(self, path: Path, dataset: Any, crs: CRS, max_pixels: int | None = None) -> None:
        self.path, self.dataset = path, dataset
        self.max_pixels = pixel_limit() if max_pixels is None else max_pixels
        self.size: Size = dataset.shape
        self.crs, self.transform = crs, dataset.transform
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

    @cached_property
    def notes(self) -> list[str]:
        _, missing = self._read(fit(self.size, SAMPLE_SIDE), resampling=Resampling.nearest)
        pages = page_note(count_pages(self.path, self.max_pixels))
        return pages + self._conversion[1] + missing_note(float(missing.mean()))

    @cached_property
    def _alphas(self) -> dict[int, float]:
        """For each alpha band, the value below which there is no data. GDAL heeds only a fourth."""
        alphas: dict[int, float] = {}
        shape = fit(self.size, SAMPLE_SIDE)
        for band in set(self.dataset.indexes) - set(self.bands):
            *colours, alpha = self.dataset.read([*self.bands, band], out_shape=(4, *shape))
            declared = self.dataset.colorinterp[band - 1] == ColorInterp.alpha
            if opaque := find_opaque(np.dstack(colours), alpha, declared):
                alphas[band] = opaque / 2
            elif declared and alpha.any():
                alphas[band] = float(np.finfo(np.float32).tiny)
        return alphas

    @cached_property
    def _conversion(self) -> tuple[Levels | ToSRGB, list[str]]:
        """One conversion for all windows: a range of its own for each would show as seams."""
        values, missing = self._read(fit(self.size, SAMPLE_SIDE), resampling=Resampling.nearest)
        return find_conversion(values[~missing], read_curve(self.path, self.max_pixels))

    @_gdal()
    def _read(
        self, shape: Size, window: Window | None = None, resampling: Resampling | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Raw (h, w, 3) values, and bool (h, w) for where there are none."""
        if self.palette is not None or shape[1] == self.size[1]:
            resampling = Resampling.nearest
        elif resampling is None:
            resampling = Resampling.average if shape[1] < self.size[1] else Resampling.bilinear
        where = dict(window=window, out_shape=shape, resampling=resampling)
        values = np.dstack([self.dataset.read(band, **where) for band in self.bands])
        missing = is_nodata(values, self.dataset.nodata)
        if self.dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            missing |= self.dataset.read_masks(1, window=window, out_shape=shape) == 0
        # Where resampling has mixed in the black of a gap, a dark line would run along its edge.
        strictness = 1 if resampling == Resampling.nearest else 1.98
        for band, least in self._alphas.items():
            missing |= self.dataset.read(band, **where) < least * strictness
        return values if self.palette is None else self.palette[values[..., 0]], missing

    def reader(self, size: Size) -> ReadRows:
        step, convert = self.size[0] / size[0], self._conversion[0]

        def read_rows(top: int, bottom: int) -> np.ndarray:
            window = Window(0, top * step, self.size[1], (bottom - top) * step)
            values, missing = self._read((bottom - top, size[1]), window)
            if values.dtype.kind == "f" and size != self.size:
                # GDAL averages an undeclared -9999 into its neighbours.
                missing |= (values < convert.floor).any(axis=2)
                missing = cv2.dilate(missing.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            pixels = convert(values)
            fill_missing(pixels, missing)
            return pixels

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
            values[rows] *= ~self._read(values[rows].shape, window)[1]

    def _to_map(self, xy: np.ndarray, crs: str) -> np.ndarray:
        """(N, 2) pixel centres to (N, 3) coordinates in ``crs``."""
        t = self.transform
        x, y = np.array([[t.a, t.b], [t.d, t.e]]) @ (xy.T + 0.5) + [[t.c], [t.f]]
        height = np.zeros(len(xy))
        if not self.on_globe:
            return np.column_stack([x, y, height])
        return np.column_stack(warp.transform(self.crs, crs, x, y, height))

    @_gdal()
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

    @_gdal()
    def write_mask(self, path: Path, mask: np.ndarray) -> None:
        """Write a bool (H, W) mask as a 0/255 GeoTIFF on this raster's grid."""
        grid = dict(height=self.size[0], width=self.size[1], crs=self.crs, transform=self.transform)
        storage = dict(driver="GTiff", count=1, dtype="uint8", compress="deflate", tiled=True)
        # Through memory, because GDAL only logs a failed write to a full disk.
        with rasterio.MemoryFile() as memory, atomic_path(path) as partial:
            with memory.open(**grid, **storage) as file:
                file.write(mask.view(np.uint8)[None] * np.uint8(255))
            partial.write_bytes(memory.read())

    @_gdal()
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
