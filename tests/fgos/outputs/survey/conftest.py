import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image

import fgos
from fgos import Job
from fgos.site.details import change_details


@pytest.fixture
def draw(tmp_path):
    def draw(name, lines, **options):
        """A photograph and its mask, with horizontal cracks of (y, length, width) pixels."""
        mask = np.zeros((240, 360), np.uint8)
        for y, length, width in lines:
            mask[y : y + width, 30 : 30 + length] = 255
        grey = cv2.GaussianBlur(np.where(mask, 25.0, 170.0), (0, 0), 0.7)
        grey += np.random.default_rng(list(name.encode())).normal(0, 2, mask.shape)
        for kind, pixels in (("photos", grey), ("masks", mask)):
            path = tmp_path / kind / f"{name}.png"
            path.parent.mkdir(exist_ok=True, parents=True)
            Image.fromarray(pixels.astype(np.uint8)).save(path, **options)

    return draw


@pytest.fixture
def measure(tmp_path):
    def measure(**options):
        fgos.measure(
            tmp_path / "masks", tmp_path / "results", photos=tmp_path / "photos", **options
        )
        return Job(tmp_path / "results")

    return measure


@pytest.fixture
def job(draw, measure):
    """The wall, S2, has cracks of 150 × 3, 100 × 5 and 50 × 3 mm. The pier, S1, has no scale."""
    draw("wall", [(40, 300, 6), (110, 200, 10), (180, 100, 6)])
    draw("=pier", [(100, 250, 8)])
    job = measure()
    job.edit("wall", "scale", points=[[0, 0], [300, 0]], length_mm=150)
    change_details(job, classes="bre-251")
    return job


@pytest.fixture
def review():
    def review(job):
        for result in job.results():
            if not result.error:
                job.edit(result.name, "status", status="accepted")
        change_details(job, inspector="The inspector")

    return review


@pytest.fixture
def pages():
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler's pdftotext")

    def pages(path):
        run = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
        return [" ".join(page.split()) for page in run.stdout.decode().split("\f")[:-1]]

    return pages


@pytest.fixture
def sheet():
    def sheet(path, name):
        """Its rows as dicts by heading. A formula is an error."""
        with zipfile.ZipFile(path) as book:
            names = re.findall(r'<sheet name="([^"]+)"', book.read("xl/workbook.xml").decode())
            root = ElementTree.fromstring(
                book.read(f"xl/worksheets/sheet{names.index(name) + 1}.xml")
            )
        assert root.find(".//{*}f") is None
        rows = [
            {
                cell.get("r").rstrip("0123456789"): (str if cell.get("t") else float)(
                    "".join(cell.itertext())
                )
                for cell in row
            }
            for row in root.iterfind(".//{*}row")
        ]
        return [{rows[0][column]: value for column, value in row.items()} for row in rows[1:]]

    return sheet


@pytest.fixture
def by_class(sheet):
    def by_class(report):
        rows = sheet(report.files["xlsx"], "Length by class")
        return {r["Class"]: (r["Cracks"], r.get("Length (mm)")) for r in rows if r["Cracks"]}

    return by_class
