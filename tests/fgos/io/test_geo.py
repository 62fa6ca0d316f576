import importlib.util
import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from fgos.errors import FGOSError
from fgos.io import sources
from fgos.io.kinds import why_left_out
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
    assert "width_median_mm" not in feature["properties"]
    assert again.reused and "the file itself says 5" in again.warnings[0]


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


@pytest.mark.parametrize(
    ("picture", "world"), [("a.tif", "a.tfw"), ("a.png", "a.wld"), ("a.JPG", "a.JGW")]
)
def test_a_world_file_with_its_projection_gives_the_scale(tmp_path, network, picture, world):
    Image.fromarray(wall()[0]).save(tmp_path / picture)
    (tmp_path / world).write_text("0.01\n0\n0\n-0.01\n1000000\n200000\n")
    (result,) = predict(tmp_path / picture, tmp_path / "1").results
    assert result.mm_per_px is None and "has no units" in str(result.notes)

    feet = rasterio.CRS.from_epsg(2263)
    if picture == "a.png":
        (tmp_path / "a.png.aux.xml").write_text(f"<PAMDataset><SRS>{feet.wkt}</SRS></PAMDataset>")
    else:
        (tmp_path / "a.prj").write_text(feet.to_wkt(version="WKT1_ESRI"))
    inspection = predict(tmp_path, tmp_path / "2")
    (result,) = inspection.results
    assert result.mm_per_px == pytest.approx(3.048, rel=1e-4) and not inspection.warnings
    (feature,) = json.loads(result.path("geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"][0][0] == pytest.approx([-73.94, 40.72], abs=0.01)


def test_a_raster_may_pass_between_threads_and_is_refused_if_cut_short(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(path)
    (tmp_path / "a.jgw").write_text("0.01\n0\n0\n-0.01\n500000\n5000000\n")
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32633).wkt)
    with ThreadPoolExecutor(1) as other:
        with ExitStack() as stack:
            raster = other.submit(stack.enter_context, sources.open_source(path)).result()
            assert raster.mm_per_px() == 10 and raster.picture().shape == (99, 99, 3)
        path.write_bytes(path.read_bytes()[:2000] + b"\xff\xd9")
        with pytest.raises(FGOSError, match="a.jpg cannot be read"), ExitStack() as stack:
            other.submit(stack.enter_context(sources.open_source(path)).picture).result()


def test_another_programs_database_of_projections_is_not_used(tmp_path):
    path = save(tmp_path / "a.tif", wall(), "EPSG:2263", Affine(0.01, 0, 1e6, 0, -0.01, 2e5))
    sqlite3.connect(tmp_path / "proj.db").execute("CREATE TABLE metadata (key, value)")
    script = """
import pathlib, sys, fgos.io.geo
with fgos.io.geo.open_raster(pathlib.Path(sys.argv[1])) as raster:
    print(raster.mm_per_px())
"""
    env = {**os.environ, "PROJ_LIB": str(tmp_path), "PROJ_DATA": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script, path], env=env, capture_output=True)
    assert float(done.stdout) == pytest.approx(3.048, rel=1e-4) and not done.stderr


def test_an_elevation_model_is_named_and_a_grey_orthophoto_is_read(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1, (1, 300, 200)).astype(np.float32)
    slope = np.linspace(0, 1, 200, dtype=np.float32)
    for name, values in (
        ("a.tif", 312 + slope + noise / 50),
        ("b.tif", 130 + 100 * slope + noise / 10),
        ("c.tif", (800 + 90 * slope + noise).astype(np.int16)),
        ("site_DSM.tif", (800 + 90 * slope + noise).astype(np.uint16)),
    ):
        path = save(tmp_path / name, values)
        assert "elevation model" in why_left_out(path) and not why_left_out(path, masks=True)
        with pytest.raises(FGOSError, match="elevation model"), sources.open_source(path):
            pass
    grey = wall()[:1] + 3 * noise
    for values in (grey, grey / 255, grey.astype(np.int16) * 16, wall()[:1].astype(np.float32)):
        assert why_left_out(save(tmp_path / "demolition.tif", values)) is None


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
