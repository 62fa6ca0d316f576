import itertools
import json
import os
from functools import partial

import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError
from fgos.cli import main
from fgos.pipeline import measure, predict


def fgos(*arguments):
    return main([str(argument) for argument in arguments])


def test_a_folder_becomes_masks_tables_and_centrelines(tmp_path, network, photograph, table):
    photograph(tmp_path / "in/wall.png")
    photograph(tmp_path / "in/north/sound.PNG", length=0)
    out = tmp_path / "out"
    assert fgos("predict", tmp_path / "in", "--out", out, "--mm-per-px", 0.5) == 0

    expected = np.zeros((96, 160), np.uint8)
    expected[20:26, 10:110] = 255
    assert np.array_equal(Image.open(out / "masks/wall.png"), expected)
    overlay = np.asarray(Image.open(out / "overlays/wall.jpg")).astype(int)
    assert overlay[23, 20, 0] > overlay[23, 20, 1] + 100
    assert overlay[80, 20] == pytest.approx(220, abs=3)

    (crack,) = table(out / "cracks.csv")
    assert (crack["image"], crack["crack"], crack["area_px"]) == ("wall.png", "1", "600")
    figures = [float(crack[key]) for key in ("length_mm", "mask_width_mm", "area_mm2")]
    assert figures == pytest.approx([50, 3, 150], rel=0.02)
    assert float(crack["width_median_mm"]) == pytest.approx(3, abs=0.1)  # a fifth of a pixel
    assert float(crack["confidence"]) == pytest.approx(235 / 255, abs=0.001)
    statuses = [(row["image"], row["status"]) for row in table(out / "summary.csv")]
    assert statuses == [("north/sound.PNG", "none detected"), ("wall.png", "cracks detected")]
    (lines,) = json.loads((out / "centrelines/wall.json").read_text())["cracks"]
    np.testing.assert_allclose(sorted(lines["polylines"][0]), [[9.5, 22.5], [109.5, 22.5]], atol=1)


def distinct(photograph, numbers, path, convert=lambda image: image, **options):
    """With a faint patch of its own, since identical pictures count once."""

    def mark(image):
        left = 8 * next(numbers)
        image.paste((190, 190, 190), (left, 80, left + 8, 88))
        return convert(image)

    return photograph(path, convert=mark, **options)


def test_every_kind_of_file_gives_the_same_crack(tmp_path, network, photograph, table):
    folder, exif = tmp_path / "in", Image.Exif()
    photograph = partial(distinct, photograph, itertools.count())
    exif[0x0112] = 6
    for name in ("a.JPG", "a.png", "A.bmp", "a.webp", "a.TIFF", "a.avif", "裂缝/شرخ é.png"):
        photograph(folder / name, quality=95) if "TIFF" not in name else photograph(folder / name)
    photograph(folder / "turned.jpg", convert=lambda im: im.rotate(90, expand=True), exif=exif)
    for mode, suffix in (("L", "png"), ("RGBA", "png"), ("CMYK", "jpg")):
        photograph(folder / f"{mode}.{suffix}", convert=lambda im, mode=mode: im.convert(mode))
    photograph(
        folder / "deep.tif",
        convert=lambda im: Image.fromarray(np.asarray(im)[..., 0].astype(np.uint16) * 257),
    )
    photograph(folder / os.fsdecode(b"latin-\xe9.png"))
    photograph(folder / f"{'n' * 251}.png")

    results = predict(folder, tmp_path / "out").results
    assert len({path.name.lower() for path in (tmp_path / "out/masks").glob("*.png")}) == 14
    for result in results:
        (crack,) = result.cracks
        assert (crack.left_px, crack.top_px, crack.area_px) == (10, 20, 600), result.image
        assert Image.open(result.path("mask")).size == (160, 96)
    rows = table(tmp_path / "out/cracks.csv")
    assert "裂缝/شرخ é.png" in {row["image"] for row in rows}
    assert not [column for column in rows[0] if "_mm" in column]


def test_bad_files_are_named_and_the_rest_finish(tmp_path, network, photograph, table, capsys):
    good = photograph(tmp_path / "in/z.jpg")
    (tmp_path / "in/[red]cut.jpg").write_bytes(good.read_bytes()[:700])
    (tmp_path / "in/empty.tif").touch()
    assert fgos("predict", good.parent, tmp_path / "gone.jpg", "--out", tmp_path / "out") == 1
    errors = capsys.readouterr().err
    rows = {row["image"]: row for row in table(tmp_path / "out/summary.csv")}
    assert rows.pop("z.jpg")["cracks"] == "1"
    assert set(rows) == {"[red]cut.jpg", "empty.tif", "gone.jpg"}
    for name, row in rows.items():
        assert name in errors and name in row["message"]
        assert (row["status"], row["cracks"]) == ("failed", "")


@pytest.mark.parametrize("command", ["predict", "measure"])
def test_the_pixel_limit(tmp_path, network, photograph, capsys, monkeypatch, command):
    path = photograph(tmp_path / "a.png", convert=lambda im: im.point(lambda v: 255 * (v < 99)))
    arguments = command, path, "--out", tmp_path / "out", "--max-megapixels"
    assert fgos(*arguments, 0.015) == 1
    assert "limit of 0.015 megapixels" in capsys.readouterr().err
    assert "FGOS_MAX_MEGAPIXELS" not in os.environ and not network
    monkeypatch.setenv("FGOS_MAX_MEGAPIXELS", "0.01")
    assert fgos(*arguments, 0.016) == 0
    assert os.environ["FGOS_MAX_MEGAPIXELS"] == "0.01"


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--scale", "0", "above 0"),
        ("--scale", "nan", "above 0"),
        ("--scale", "half", "numbers"),
        ("--threshold", "50", "between 0 and 1"),
        ("--mm-per-px", "-1", "above 0"),
        ("--mm-per-px", "absent.csv", "CSV file that exists"),
        ("--weights", "absent.pth", "absent.pth"),
        ("--max-megapixels", "0", "above 0"),
    ],
)
def test_bad_options_write_nothing(tmp_path, network, photograph, capsys, option, value, cause):
    path = photograph(tmp_path / "a.png")
    assert fgos("predict", path, "--out", tmp_path / "out", option, value) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_nothing_to_inspect(tmp_path):
    with pytest.raises(FGOSError, match="holds no"):
        measure(tmp_path, tmp_path / "out")
    with pytest.raises(FGOSError, match="no file or folder"):
        measure(tmp_path / "absent", tmp_path / "out")


def test_threshold_and_specks(tmp_path, network, photograph, make_weights):
    def cracks(length, **options):
        path = photograph(tmp_path / "a.png", length)
        return len(predict(path, tmp_path / "out", **options).results[0].cracks)

    strict = make_weights(tile=64, threshold=0.95)
    assert (cracks(100, weights=strict), cracks(100, weights=strict, threshold=0.9)) == (0, 1)
    assert (cracks(3, min_area=18), cracks(3, min_area=19)) == (1, 0)
    assert not np.asarray(Image.open(tmp_path / "out/masks/a.png")).any()


def test_measuring_predicted_masks_gives_the_same_figures(tmp_path, network, photograph, table):
    predict(photograph(tmp_path / "a.png"), tmp_path / "first")
    assert fgos("measure", tmp_path / "first/masks", "--out", tmp_path / "second") == 0
    (first,), (second,) = (table(tmp_path / name / "cracks.csv") for name in ("first", "second"))
    assert second == first | {"confidence": ""}


def test_black_on_white_masks(tmp_path, photograph):
    path = photograph(tmp_path / "a.png", convert=lambda im: im.point(lambda v: 255 * (v > 99)))
    assert "--invert" in measure(path, tmp_path / "out").failed[0].error
    assert measure(path, tmp_path / "out", invert=True).results[0].cracks[0].area_px == 600


def test_names_stay_text_in_a_spreadsheet(tmp_path, network, photograph, table):
    for length, name in enumerate(("=1+1.png", "@a.png", "-a.png", 'a;=1,"b".png'), start=50):
        photograph(tmp_path / "in" / name, length)
    predict(tmp_path / "in", tmp_path / "out")
    for path in (tmp_path / "out/cracks.csv", tmp_path / "out/summary.csv"):
        names = [row["image"] for row in table(path)]
        assert names == ["'-a.png", "'=1+1.png", "'@a.png", 'a;=1,"b".png']
