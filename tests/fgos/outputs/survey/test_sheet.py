import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos.cli import main
from fgos.measurement.marker import find_markers


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs poppler's pdftoppm")
@pytest.mark.parametrize(
    "size, paper, width_mm", [(50, "a4", 210), (12.5, "a4", 210), (150, "letter", 215.9)]
)
def test_the_pdf_is_true_to_size(tmp_path, size, paper, width_mm):
    pdf = tmp_path / "sheet.pdf"
    options = ["--out", str(pdf), "--marker-mm", str(size), "--paper", paper, "--id", "31"]
    assert main(["marker", *options]) == 0
    subprocess.run(["pdftoppm", "-r", "127", "-gray", pdf, tmp_path / "page"], check=True)
    (page,) = (np.array(Image.open(path)) for path in tmp_path.glob("page*"))
    assert page.shape[1] == pytest.approx(5 * width_mm, abs=1.5)
    marker = find_markers(page, size)
    assert marker.ids == (31,)
    assert marker.plane.mm_per_px == pytest.approx(0.2, rel=0.005)
    bar = page[round(np.mean(marker.plane.points, axis=0)[1] + 5 * 0.72 * size)]
    assert (bar < 128).sum() == pytest.approx(500, abs=2)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """With a marker of 50 mm, at 2 px/mm."""
    path = tmp_path_factory.mktemp("sheet") / "sheet.png"
    assert main(["marker", "--out", str(path)]) == 0
    with Image.open(path) as picture:
        assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(210, abs=0.1)
        return np.array(picture.resize((420, 594), Image.Resampling.BOX))


@pytest.mark.parametrize("typed_mm", [5, 25, 40, 60, 100, 500])
def test_the_ruler_gives_a_wrong_size_away(sheet, typed_mm):
    markers = find_markers(sheet, typed_mm)
    assert markers.plane is None and "it is 50 mm" in markers.conflict


def test_a_sheet_that_was_shrunk_to_fit_or_is_cut_by_the_frame(sheet):
    assert find_markers(sheet, 47).plane.mm_per_px == pytest.approx(0.47, rel=0.01)
    cut = np.ascontiguousarray(sheet[:, 130:290])
    assert find_markers(cut, 50).plane.mm_per_px == pytest.approx(0.5, rel=0.01)
    assert "at most" in find_markers(cut, 100).conflict


@pytest.mark.parametrize("typed_mm", [5, 50, 100])
@pytest.mark.parametrize("wall", [130, 255])
def test_the_sheet_and_little_more_is_left_out(sheet, wall, typed_mm):
    view = np.array([[0.9, 0.12, 200], [-0.1, 1.0, 130], [2e-4, 0, 1]])
    seen = cv2.warpPerspective(sheet, view, (900, 800), borderValue=wall)
    (region,) = find_markers(seen, typed_mm).regions
    mask = cv2.fillPoly(np.zeros_like(seen), [np.round(region).astype(np.int32)], 1)
    assert mask[seen != wall].all()
    assert mask.mean() < (0.33 if wall == 130 else 0.1)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--id", "50"], "0 to 49"),
        (["--marker-mm", "200"], "a3"),
        (["--marker-mm", "nan"], "from 10"),
        (["--out", "sheet.docx"], ".pdf"),
        (["--out", "mine.pdf"], "did not write"),
    ],
)
def test_refusals(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.pdf").write_text("mine")
    assert main(["marker", *options]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
