import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos.cli import main
from fgos.measurement.marker import find_marker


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
    marker = find_marker(page, size)
    assert marker.ids == (31,)
    assert marker.plane.mm_per_px == pytest.approx(0.2, rel=0.005)
    bar = page[round(np.mean(marker.plane.points, axis=0)[1] + 5 * 0.72 * size)]
    assert (bar < 128).sum() == pytest.approx(500, abs=2)


@pytest.mark.parametrize("wall", [130, 255])
def test_nothing_on_the_sheet_can_be_taken_for_a_crack(tmp_path, wall):
    assert main(["marker", "--out", str(tmp_path / "sheet.png")]) == 0
    with Image.open(tmp_path / "sheet.png") as picture:
        assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(210, abs=0.1)
        sheet = np.array(picture.resize((420, 594), Image.Resampling.BOX))
    view = np.array([[0.9, 0.12, 200], [-0.1, 1.0, 130], [2e-4, 0, 1]])
    seen = cv2.warpPerspective(sheet, view, (900, 800), borderValue=wall)
    mask = find_marker(seen, 50).mask(seen.shape)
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
