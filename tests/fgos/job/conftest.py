import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fgos import Job
from fgos.detection.detector import Detector
from fgos.pipeline import predict


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def wall(tmp_path):
    """A 240 x 160 wall with lines of 200, 120 and 50 px. The first has grey edges, which count
    as crack only under a threshold of 0.45."""
    pixels = np.full((160, 240), 220, np.uint8)
    pixels[19:25, 19:221] = 140
    pixels[20:24, 20:220] = pixels[70:74, 20:140] = pixels[120:124, 20:70] = 20
    (tmp_path / "in").mkdir()
    Image.fromarray(pixels).save(tmp_path / "in/wall.png")
    return tmp_path / "in/wall.png"


@pytest.fixture
def job(wall, out, network):
    predict(wall.parent, out)
    return Job(out)


@pytest.fixture
def doubting(monkeypatch):
    """A second opinion that doubts all that lies below row 60."""
    detect = Detector.detect

    def judged(*arguments):
        found = detect(*arguments)
        doubtful = found.mask.copy()
        doubtful[:60] = False
        return replace(found, mask=found.mask & ~doubtful, doubtful=doubtful, second_opinion="used")

    monkeypatch.setattr(Detector, "detect", judged)


@pytest.fixture
def released(tmp_path):
    """A folder of format 1, of three drawn files in ../photos, at 0.2 mm a pixel."""
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "results"


@pytest.fixture
def reviewed(tmp_path):
    """A folder of format 2, of drawn files in ../photos, with every kind of edit and a revision."""
    with zipfile.ZipFile(Path(__file__).with_name("format-2.zip")) as archive:
        archive.extractall(tmp_path / "second")
    return tmp_path / "second/results"


@pytest.fixture
def paint():
    """Return a function that changes a mask as an image editor would, and gives its bytes."""

    def change(path, rows, columns, value=255):
        pixels = np.array(Image.open(path).convert("RGB"))
        pixels[rows, columns] = value
        Image.fromarray(pixels).save(path)
        return path.read_bytes()

    return change


@pytest.fixture
def snapshot():
    return lambda folder: {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}
