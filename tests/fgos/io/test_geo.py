import importlib.util
import json

import numpy as np
import pytest
from PIL import Image

from fgos.io import sources
from fgos.pipeline import measure, predict

rasterio = pytest.importorskip("rasterio", reason="needs the geo extra")
Affine = rasterio.Affine
UTM = ("EPSG:32633", Affine(0.005, 0, 500_000, 0, -0.005, 5_000_000))


def wall():
    pixels = np.full((3, 300, 200), 220, np.uint8)
    pixels[:, 40:240, 100:108] = 20
    return pixels


def save(path, pixels, crs=UTM[0], transform=UTM[1], **options):
    shape = dict(zip(("count", "height", "width"), pixels.shape, strict=True))
    options.update(shape, driver="GTiff", dtype=pixels.dtype, crs=crs, transform=transform)
    with rasterio.open(path, "w", **options) as file:
        file.write(pixels)
    return path


def test_results_are_on_the_map(tmp_path, network, monkeypatch):
    from rasterio.warp import transform

    monkeypatch.delattr(sources, "read_picture")  # it is read in windows, never whole
    path = save(tmp_path / "a.tif", wall())
    (result,) = predict(path, tmp_path / "out").results
    assert result.mm_per_px == 5
    with rasterio.open(result.path("geotiff")) as file:
        assert (file.crs, file.transform) == UTM
        assert np.array_equal(file.read(1), 255 * (wall()[0] < 99))
        assert np.array_equal(file.read(1), Image.open(result.path("mask")))
    (feature,) = json.loads(result.path("geojson").read_text())["features"]
    assert feature["properties"]["length_mm"] == pytest.approx(1000, rel=0.01)
    x, y = transform("EPSG:4326", UTM[0], *np.array(feature["geometry"]["coordinates"][0]).T)
    assert x == pytest.approx([500_000.52] * len(x), abs=0.002)
    assert (min(y), max(y)) == pytest.approx((4_999_998.8, 4_999_999.8), abs=0.005)

    again = predict(path, tmp_path / "out", mm_per_px=10)
    (feature,) = json.loads(result.path("geojson").read_text())["features"]
    assert feature["properties"]["width_median_mm"] == pytest.approx(80, rel=0.01)
    assert again.reused and "the file says 5" in again.warnings[0]


@pytest.mark.parametrize(
    ("crs", "transform", "mm"),
    [
        ("EPSG:2263", Affine(0.01, 0, 1e6, 0, -0.01, 2e5), 3.048),  # feet
        ("EPSG:3857", Affine(0.01, 0, 0, 0, -0.01, 8_399_738), 5),  # stretched twice at 60° north
        ("EPSG:4326", Affine(2e-7, 0, 10, 0, -1e-7, 60), 11.15),
        ("EPSG:4326", Affine(1e-7, 0, 10, 0, -1e-7, 60), None),  # not square on the ground
        (UTM[0], Affine(0.003, 0.004, 500_000, 0.004, -0.003, 5e6), 5),  # rotated
        ('LOCAL_CS["site",UNIT["metre",1]]', Affine(0.002, 0, 0, 0, -0.002, 9), 2),
    ],
)
def test_the_scale_is_that_on_the_ground(tmp_path, crs, transform, mm):
    mask = (wall()[:1] < 99).astype(np.uint8)
    inspection = measure(save(tmp_path / "a.tif", mask, crs, transform), tmp_path / "out")
    assert not inspection.failed
    assert inspection.results[0].mm_per_px == (mm and pytest.approx(mm, rel=0.005))
    assert bool(inspection.warnings) == (mm is None)


@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("kind", ["nodata", "alpha", "16-bit", "float"])
def test_missing_data_is_no_crack(tmp_path, network, kind, scale):
    pixels = wall()
    pixels[:, :, :50] = 0
    present = pixels[:1] > 0
    pixels, options = {
        "nodata": (pixels, dict(nodata=0)),
        "alpha": (np.vstack([pixels, present * np.uint8(255)]), dict(alpha="YES")),
        "16-bit": (pixels * np.uint16(257), dict(nodata=0)),
        "float": (np.where(present, pixels[:1] / np.float32(255), np.nan), {}),
    }[kind]
    path = save(tmp_path / "a.tif", pixels, **options)
    (crack,) = predict(path, tmp_path / "out", scale=scale).results[0].cracks
    assert (crack.left_px, crack.top_px, crack.right_px, crack.bottom_px) == (100, 40, 107, 239)


def test_faults_are_named(tmp_path, network, monkeypatch):
    path = save(tmp_path / "a.tif", wall())
    (tmp_path / "cut.tif").write_bytes(path.read_bytes()[:90_000])
    assert "cut.tif cannot be read" in predict(tmp_path, tmp_path / "1").failed[0].error
    with monkeypatch.context() as patch:
        patch.setenv("FGOS_MAX_MEGAPIXELS", "0.05")
        assert "over the limit" in predict(path, tmp_path / "2").failed[0].error
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: n != "rasterio" and find_spec(n))
    assert "pip install rasterio" in measure(path, tmp_path / "3").failed[0].error
