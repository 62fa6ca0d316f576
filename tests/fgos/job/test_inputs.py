"""Odd inputs, and the files that go with them."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, Job
from fgos.cli import main
from fgos.detection.detector import Detector
from fgos.job import derivation
from fgos.pipeline import measure, predict

pytestmark = pytest.mark.usefixtures("network")


def test_a_renamed_photograph_takes_its_edits_along(job, wall, out, table):
    job.edit("wall", "reject", crack=1)
    wall.rename(wall.with_name("pier.png"))
    assert predict(wall.parent, out).reused == 1
    assert [row["image"] for row in table(out / "cracks.csv")] == ["pier.png"] * 2
    assert not [p for p in out.rglob("wall.*") if p.parent.name != "locks"]
    assert np.count_nonzero(Image.open(out / "masks/pier.png")) == 680
    assert Job(out)["pier"].changes == "1 rejected"


@pytest.mark.parametrize("names", ["23", "21"])
def test_renumbered_photographs_keep_their_own_results(tmp_path, out, photograph, names):
    paths = [photograph(tmp_path / f"in/{n}.png", 50 * n) for n in (1, 2)]
    predict(tmp_path / "in", out)
    for n in (1, 2):
        Job(out).edit(str(n), "note", text=str(300 * n))
    contents = [path.read_bytes() for path in paths]
    paths[0].unlink()
    for name, content in zip(names, contents, strict=True):
        (tmp_path / f"in/{name}.png").write_bytes(content)
    assert predict(tmp_path / "in", out).reused == 2
    for result in Job(out).results():
        assert int(result.note) == np.count_nonzero(Image.open(result.path("mask")))
        assert result.name[0] == result.image[0] == names[int(result.note) // 300 - 1]


def test_the_scale_outlives_the_run(wall, out, photograph):
    predict(wall, out, mm_per_px=0.2)
    assert predict(wall, out, threshold=0.3).results[0].mm_per_px == 0.2
    photograph(wall.with_name("later.png"))
    assert "px only: later.png" in predict(wall.parent, out).warnings[0]
    assert predict(wall, out, mm_per_px="none").results[0].mm_per_px is None
    predict(wall, out, mm_per_px=0.2)
    assert "no longer holds" in predict(photograph(wall), out).warnings[0]


def test_a_marker_gives_the_scale_and_is_no_crack(tmp_path, out, photograph, table):
    picture = np.full((400, 600), 200, np.uint8)
    picture[40:260, 40:260] = 255
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    picture[90:210, 90:210] = cv2.aruco.generateImageMarker(dictionary, 0, 120)
    picture[340:344, 200:560] = 20
    folder = photograph(tmp_path / "in/plain.png").parent
    Image.fromarray(cv2.GaussianBlur(picture, (0, 0), 0.7)).save(folder / "marked.png")
    assert len(predict(folder, out).results[0].cracks) > 1
    for options in ({"marker_mm": 50}, {}, {"threshold": 0.6}):
        predict(folder, out, **options)
        marked, plain = table(out / "summary.csv")
        assert (marked["cracks"], marked["scale_source"]) == ("1", "marker")
        assert float(marked["length_mm"]) == pytest.approx(150, rel=0.03)
        assert (plain["length_mm"], plain["scale_source"]) == ("", "")
        assert "marker" in plain["message"]
    inspection = predict(folder, out, threshold=0.6, marker_mm=50, mm_per_px=3)
    assert [r.mm_per_px for r in inspection.results] == [None, 3]
    assert "disagree" in inspection.warnings[0]
    assert inspection.reused == 2


def test_date_and_position(tmp_path, out, photograph, table):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[36867] = "2026:03:01 14:05:09"
    exif.get_ifd(0x8825).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "W", 4: (70.0, 15.0, 0.0)})
    predict(photograph(tmp_path / "a.jpg", exif=exif), out)
    (row,) = table(out / "summary.csv")
    assert row["captured"] == "2026-03-01T14:05:09"
    assert (row["latitude"], row["longitude"]) == ("-33.5", "-70.25")


def test_a_missing_second_opinion_is_said(wall, out, monkeypatch, capsys, table):
    detect, status = Detector.detect, "unavailable: no network."
    monkeypatch.setattr(Detector, "detect", lambda *a: replace(detect(*a), second_opinion=status))
    assert main(["predict", str(wall), "--out", str(out)]) == 0
    shown = capsys.readouterr()
    assert "Second opinion: unavailable" in shown.out and "no network" in shown.err
    assert table(out / "summary.csv")[0]["second_opinion"] == status


def test_photographs_among_the_results_are_read_or_named(wall, photograph):
    folder = wall.parent
    predict(folder, folder)
    for length, name in enumerate(("geo/b.png", "report/c.png", "overlays/d.png"), start=10):
        photograph(folder / name, length)
    inspection = predict(folder, folder)
    assert [r.image for r in inspection.results] == ["geo/b.png", "report/c.png", "wall.png"]
    (warning,) = inspection.warnings
    assert "overlays/d.png" in warning


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
def test_all_that_is_left_out_is_named(wall, out, photograph, monkeypatch):
    monkeypatch.chdir(wall.parent)
    os.mkfifo("pipe.png")
    os.symlink("loop.png", "loop.png")
    Path("raw.cr2").touch()
    photograph(Path("~$a.png"), 50)
    photograph(Path("pages.tif"), save_all=True, append_images=[Image.new("RGB", (160, 96))])
    inspection = predict(".", out)
    assert [result.image for result in inspection.results] == ["pages.tif", "wall.png", "~$a.png"]
    for name in ("pipe.png", "loop.png", "raw.cr2", "page 1 of 2"):
        assert name in " ".join(inspection.warnings)
    failed = predict(["~$a.png", "loop.png", "pipe.png"], out).failed
    assert [result.image for result in failed] == ["loop.png", "pipe.png"]
    with pytest.raises(FGOSError, match="link leads nowhere"):
        predict("loop.png", out)


def test_a_locked_table_does_not_hold_back_the_rest(job, wall, out, monkeypatch, capsys, table):
    def move(partial, target):
        if Path(target).name == "summary.csv":
            raise PermissionError(13, "Access is denied", str(partial))
        os.replace(partial, target)

    arguments = ["predict", str(wall), "--out", str(out), "--mm-per-px", "2"]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move)
        assert main(arguments) == 1
    errors = capsys.readouterr().err
    assert "summary.csv is open" in errors and ".partial" not in errors
    assert table(out / "cracks.csv")[0]["area_mm2"] == "3200.0"
    assert main(arguments) == 0 and table(out / "summary.csv")[0]["mm_per_px"] == "2.0"
    assert not list((out / "edits").glob("*.csv"))


@pytest.mark.parametrize("error", [MemoryError(), cv2.error("(-4:Insufficient memory)")])
def test_running_out_of_memory_skips_one_file(wall, out, photograph, monkeypatch, error):
    def measure_region(region, size, *rest, real=derivation.measure_region):
        if size == (160, 240):
            raise error
        return real(region, size, *rest)

    monkeypatch.setattr(derivation, "measure_region", measure_region)
    large, small = predict([wall, photograph(wall.with_name("z.png"))], out).results
    assert "does not fit in memory" in large.error and len(small.cracks) == 1


def test_measuring_results_keeps_photographs_names_and_scales(tmp_path, out, photograph, snapshot):
    photograph(tmp_path / "in/north/a.png")
    (first,) = predict(tmp_path / "in", out, mm_per_px=0.5).results
    before = snapshot(out)
    (second,) = measure(out / "masks", tmp_path / "again").results
    assert (second.image, second.mm_per_px) == ("north/a.png", 0.5)
    assert second.path("overlay").read_bytes() == first.path("overlay").read_bytes()
    (tmp_path / "scale.csv").write_text("image,mm_per_px\nnorth/a.png,2\n")
    again = measure(out / "masks", tmp_path / "again", mm_per_px=tmp_path / "scale.csv")
    assert again.results[0].mm_per_px == 2 and snapshot(out) == before


def test_masks_take_their_widths_from_photographs(tmp_path, out, photograph):
    mask = np.zeros((96, 160), np.uint8)
    mask[18:28, 10:110] = 255
    for name in ("north/a_mask.png", "south/a.png", "alone.png", "small.png"):
        (tmp_path / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask[: 50 if name == "small.png" else None]).save(tmp_path / "masks" / name)
    for n, name in enumerate(("south/a.png", "north/A.jpg", "small.png", "spare.png")):
        photograph(tmp_path / "photos" / name, 100 + n)
    inspection = measure(tmp_path / "masks", out, photos=tmp_path / "photos")
    alone, north, small, south = inspection.results
    assert [r.photograph.parent.name for r in (north, south)] == ["north", "south"]
    (crack,) = south.cracks
    assert (crack.width_median_px, crack.mask_width_px) == pytest.approx((6, 10), abs=0.5)
    assert alone.cracks[0].width_source == "mask" and "160 × 50" in small.error
    assert all(name in " ".join(inspection.warnings) for name in ("alone.png", "spare.png"))
    assert measure(tmp_path / "masks", out).reused == 3
    shutil.rmtree(tmp_path / "photos/north")
    with pytest.raises(FGOSError, match="has the name of a mask"):
        measure(tmp_path / "masks/alone.png", out, photos=tmp_path / "photos")


def test_the_user_says_which_class_is_the_crack(tmp_path, out):
    (tmp_path / "masks").mkdir()
    for name, value in (("crack", 1), ("joint", 2)):
        mask = np.zeros((40, 90), np.uint8)
        mask[10:14, 5:80] = value
        Image.fromarray(mask).save(tmp_path / f"masks/{name}.png")
    with pytest.raises(FGOSError, match="--crack-value"):
        measure(tmp_path / "masks", out)
    assert not out.exists()
    results = measure(tmp_path / "masks", out, crack_value=1).results
    assert [len(result.cracks) for result in results] == [1, 0]


def test_a_users_file_in_geo_is_neither_skipped_nor_removed(wall, photograph):
    folder = wall.parent
    predict(folder, folder)
    theirs = photograph(folder / "geo/wall.tif")
    (folder / "scale.csv").write_text("image,mm_per_px\nwall.png,1\ngeo/wall.tif,2\n")
    inspection = predict(folder, folder, threshold=0.3, mm_per_px=folder / "scale.csv")
    assert [result.mm_per_px for result in inspection.results] == [2, 1]
    assert theirs.is_file() and inspection.warnings == []


def test_the_map_follows_the_edits(wall, out):
    rasterio = pytest.importorskip("rasterio")
    grid = dict(crs="EPSG:32633", transform=rasterio.Affine(0.001, 0, 500000, 0, -0.001, 5000000))
    path = wall.with_suffix(".tif")
    with rasterio.open(path, "w", width=240, height=160, count=1, dtype="uint8", **grid) as file:
        file.write(np.asarray(Image.open(wall))[None])
    predict(path, out)
    job = Job(out)
    job.edit("wall", "reject", crack=2)
    assert job.edit("wall", "cut", points=[[70, 22]]).rows()[0]["width_source"] == "photograph"
    assert job.refresh() == []
    features = json.loads((out / "geo/wall.geojson").read_text())["features"]
    rows = [feature["properties"] for feature in features]
    assert [(row["crack"], row["scale_source"]) for row in rows] == [
        (n, "geotiff") for n in (1, 3, 4)
    ]
    with rasterio.open(out / "geo/wall.tif") as file:
        assert np.array_equal(file.read(1) > 0, job.mask("wall"))
