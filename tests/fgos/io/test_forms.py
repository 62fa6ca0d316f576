"""Seeded properties: a picture or a mask saved in any supported form measures the same."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from fgos.io.images import read_picture
from fgos.io.masks import read_mask
from fgos.io.sources import Photograph, open_source

SEEDS = range(3)
GAP = np.s_[20:70, 10:22]


def scene(seed):
    """A generated uint8 (96, 128, 3) wall, and the bool mask of its crack, clear of GAP."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((96, 128), np.uint8)
    points = np.column_stack([np.linspace(35, 120, 5), rng.uniform(10, 86, 5)]).astype(np.int32)
    cv2.polylines(mask, [points], False, 1, int(rng.integers(3, 6)))
    grey = np.where(mask, 35, rng.uniform(150, 190)) + rng.normal(0, 8, mask.shape)
    return (grey[..., None] + [4, 0, -4]).clip(1, 254).astype(np.uint8), mask > 0


def tiff(**options):
    def save(folder, values):
        colour = values.ndim == 3 and values.shape[2] >= 3
        settings = dict(photometric="rgb" if colour else "minisblack", **options)
        if values.ndim == 3 and settings.setdefault("planarconfig", "contig") == "separate":
            values = np.moveaxis(values, 2, 0)
        tifffile.imwrite(folder / "a.tif", values, **settings)
        return folder / "a.tif"

    return save


def png(folder, values):
    order = [2, 1, 0, 3][: values.shape[2]] if values.ndim == 3 else None
    cv2.imwrite(str(folder / "a.png"), values[..., order] if order else values)
    return folder / "a.png"


def geotiff(crs="EPSG:32633", alpha_last=False, mask=None, **options):
    def save(folder, values):
        rasterio = pytest.importorskip("rasterio", reason="needs the geo extra")
        bands = np.moveaxis(np.atleast_3d(values), 2, 0)
        grid = dict(crs=crs, transform=rasterio.Affine(0.005, 0, 500_000, 0, -0.005, 5e6))
        shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        path = folder / "a.tif"
        with rasterio.open(path, "w", dtype=bands.dtype, **grid, **shape, **options) as file:
            if alpha_last:
                file.colorinterp = [*file.colorinterp[:-1], rasterio.enums.ColorInterp.alpha]
            file.write(bands)
            if mask:
                file.write_mask(with_gap(np.full(bands.shape[1:], 255, np.uint8), 0))
        return path

    return save


def with_gap(values, fill):
    values = values.copy()
    values[GAP] = fill
    return values


def read(path, scale=1):
    with open_source(path) as source:
        size = round(96 * scale), round(128 * scale)
        present = np.ones(source.size, np.uint8)
        source.clear_missing(present)
        return source.reader(size)(0, size[0]), present > 0, source.notes


def dark(pixels):
    return pixels[..., 1] < 0.6 * np.median(pixels[..., 1])


CONTAINERS = {
    "png": png,
    "tiff": tiff(),
    "tiff, lzw": tiff(compression="lzw", predictor=True),
    "tiff, planes": tiff(planarconfig="separate", byteorder=">"),
    "geotiff": geotiff(),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("white", [255, 1023, 4095, 6000, 10000, 16383, 65535, 1.0, 3.7, 255.0])
def test_any_range_gives_the_8_bit_twin(tmp_path, container, white):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        pixels, crack = scene(seed)
        whole = isinstance(white, int) or container == "png"
        if whole and white < 255:
            continue
        # Converted from 8 bits it comes back exactly; from a finer sensor, nearly.
        for noise, tolerance in ((0, 1), (0.5, 30)):
            values = (pixels + rng.uniform(-noise, noise, pixels.shape)) * (white / 255)
            values = values.round().astype(np.uint16) if whole else values.astype(np.float32)
            values = values[..., 1] if seed == 1 else values
            if seed:
                values[rng.integers(0, 96, 20), rng.integers(0, 30, 20)] = 65535
            result = read(CONTAINERS[container](tmp_path, values))[0]
            assert np.abs(result[:, 30:, 1] - pixels[:, 30:, 1].astype(int)).max() <= tolerance
            assert np.array_equal(dark(result), crack)


@pytest.mark.parametrize(
    "encode",
    [
        lambda v: (v * 257.0 - 32768).astype(np.int16),
        lambda v: (v / 127.5 - 1).astype(np.float64),
        lambda v: (v * 4.0 + 29000).astype(np.uint16),
        lambda v: (v * 1e7).astype(np.uint32),
        lambda v: (v / 255).astype(np.float16),
        lambda v: (v * 1e-6).astype(np.float32),
    ],
)
def test_signed_offset_and_tiny_values_keep_their_crack(tmp_path, encode):
    pixels, crack = scene(0)
    result = read(tiff()(tmp_path, encode(pixels)))[0]
    assert np.array_equal(dark(result), crack) and 140 < np.median(result) < 200


def test_few_levels_are_neither_darkened_nor_stretched(tmp_path):
    posterised = scene(0)[0] // 8 * 8
    smooth = scene(0)[0] // 25 + 190
    for pixels in (posterised, smooth):
        assert np.array_equal(read(png(tmp_path, pixels * np.uint16(257)))[0], pixels)


def alpha_of(pixels, opaque=255):
    return with_gap(np.full((*pixels.shape[:2], 1), opaque, pixels.dtype), 0)


def five_bands(pixels):
    return np.dstack([with_gap(pixels, 0), pixels[..., :1], alpha_of(pixels)])


GAPS = {
    "transparent png": (png, lambda p: np.dstack([with_gap(p, 0), alpha_of(p)])),
    "16-bit png": (png, lambda p: np.dstack([with_gap(p, 0), alpha_of(p)]) * np.uint16(257)),
    "tiff with alpha": (tiff(), lambda p: np.dstack([with_gap(p, 0), alpha_of(p)])),
    "five bands": (geotiff(alpha_last=True), five_bands),
    "five bands, undeclared": (geotiff(), five_bands),
    "five bands, no crs": (geotiff(None, alpha_last=True), five_bands),
    "nodata": (geotiff(nodata=0), lambda p: with_gap(p, 0)),
    "nodata, no crs": (geotiff(None, nodata=0), lambda p: with_gap(p, 0)),
    "nodata 65535": (geotiff(None, nodata=65535), lambda p: with_gap(p * np.uint16(16), 65535)),
    "mask page": (geotiff(mask=True), lambda p: with_gap(p, 0)),
    "mask page, no crs": (geotiff(None, mask=True), lambda p: with_gap(p, 0)),
    "nan": (tiff(), lambda p: with_gap(p / np.float32(255), np.nan)),
    "-9999, undeclared": (geotiff(), lambda p: with_gap(p / np.float32(255), -9999)),
}


@pytest.mark.parametrize("form", GAPS)
def test_a_gap_is_left_out_and_shows_no_edge(tmp_path, form):
    save, encode = GAPS[form]
    pixels, crack = scene(0)
    path = save(tmp_path, encode(pixels))
    result, present, notes = read(path)
    assert np.array_equal(present, with_gap(np.ones_like(crack), False))
    assert np.abs(result[present] - pixels[present].astype(int)).max() <= 1
    assert np.array_equal(dark(result), crack)
    assert notes == ["5% of it is transparent or has no data, and was left out."]
    for scale in (0.4, 1.5):
        beside = read(path, scale)[0][:, : int(28 * scale), 1]
        assert beside.min() > 0.75 * np.median(beside)


@pytest.mark.parametrize("save", [tiff(), geotiff()])
def test_infrared_declared_as_alpha_hides_no_crack(tmp_path, save):
    pixels, _ = scene(0)
    result, present, _ = read(save(tmp_path, np.dstack([pixels, pixels[..., 0]])))
    assert present.all() and np.array_equal(result, pixels)


def test_an_array_is_read_as_its_file_would_be(tmp_path):
    pixels, _ = scene(0)
    rgba = np.dstack([with_gap(pixels, 0), alpha_of(pixels)])
    expected = read_picture(png(tmp_path, rgba))
    masked = np.ma.masked_equal(with_gap(pixels, 0), 0)
    for array in (rgba, rgba / 255, rgba.astype(int), Image.fromarray(rgba), masked):
        photograph = Photograph.from_array(array)
        assert np.array_equal(photograph.pixels, expected.pixels)
        assert np.array_equal(photograph.missing, expected.missing)
    assert not masked.data[GAP].any()


def rgba(mask, colour, alpha):
    return np.dstack([np.broadcast_to(colour, (*mask.shape, 3)), mask * alpha]).astype(np.uint8)


def soft(mask):
    return 0.9 * mask + 0.1 * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1)


MASKS = {
    **{
        f"{name}, {np.dtype(kind)} {value}, {bands} bands": (
            CONTAINERS[name],
            lambda m, k=kind, v=value, n=bands: np.dstack([m * k(v)] * n).squeeze(),
        )
        for name in ("png", "tiff, lzw", "geotiff")
        for kind, value in ((np.uint16, 1), (np.uint16, 255), (np.uint16, 65535), (np.uint8, 1))
        for bands in (1, 3)
    },
    "float": (tiff(), lambda m: m.astype(np.float64)),
    "int64": (tiff(), lambda m: m.astype(np.int64)),
    "red, 16 bits": (png, lambda m: m[..., None] * np.uint16([65535, 0, 0])),
    "probability, 8 bits": (png, lambda m: (soft(m) * 255).astype(np.uint8)),
    "probability, 16 bits": (png, lambda m: (soft(m) * 65535).astype(np.uint16)),
    "probability, float": (tiff(), lambda m: soft(m).astype(np.float32)),
    "white at 40% opacity": (png, lambda m: rgba(soft(m), 255, 102)),
    "black at 40% opacity": (png, lambda m: rgba(soft(m), 0, 102)),
    "nodata 65535": (geotiff(nodata=65535), lambda m: with_gap(m.astype(np.uint16), 65535)),
    "nodata 255": (geotiff(nodata=255), lambda m: with_gap(m.astype(np.uint8), 255)),
    "nodata 0": (geotiff(nodata=0), lambda m: m * np.uint8(255)),
    "nodata -1": (tiff(), lambda m: with_gap(m.astype(np.int16), -1)),
    "nan": (tiff(), lambda m: with_gap(m.astype(np.float32), np.nan)),
    "mask page": (geotiff(mask=True), lambda m: with_gap(m * np.uint8(255), 255)),
}


@pytest.mark.parametrize("form", MASKS)
def test_a_mask_in_any_form_is_the_same_crack(tmp_path, form):
    save, encode = MASKS[form]
    for seed in SEEDS:
        _, crack = scene(seed)
        assert np.array_equal(read_mask(save(tmp_path, encode(crack))) == 1, crack)
        assert not (read_mask(save(tmp_path, encode(crack & False))) == 1).any()
