import os
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fgos  # noqa: F401  (turns telemetry off before any test imports ONNX Runtime)


@pytest.fixture
def real_data(request):
    """Return a function that gives a folder under FGOS_DATA, or skips the test."""
    root = os.environ.get("FGOS_DATA")

    def folder(name):
        if not root:
            pytest.skip(f"needs the real {name} data: set FGOS_DATA")
        # From where pytest started: a test may have changed folder since.
        path = Path(request.config.invocation_params.dir, root, name).resolve()
        if not path.is_dir():
            pytest.skip(f"{name} is not under FGOS_DATA")
        return path

    return folder


@pytest.fixture
def sample():
    """Return a function from a name to a generated (RGB photograph, 0/1 mask)."""

    def make(name, height=48, width=64):
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        canvas = Image.new("L", (width, height))
        points = zip(np.linspace(0, width, 5), rng.uniform(4, height - 4, 5), strict=True)
        ImageDraw.Draw(canvas).line(list(points), fill=1, width=3)
        mask = np.array(canvas)
        grain = Image.fromarray(rng.integers(120, 220, (24, 32), dtype=np.uint8))
        grey = np.where(mask, 30, grain.resize((width, height), Image.Resampling.BILINEAR))
        return np.dstack([grey, grey - 10, grey - 20]).astype(np.uint8), mask

    return make


@pytest.fixture
def write_pairs(tmp_path, sample):
    """Return a function that writes generated pairs at two path patterns, and gives the root."""

    def write(names, image="images/{}.png", mask="masks/{}.png", root="set", **size):
        for name in names:
            photograph, labels = sample(name, **size)
            for pattern, pixels in ((image, photograph), (mask, labels * 255)):
                path = tmp_path / root / pattern.format(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(path)
        return tmp_path / root

    return write


@pytest.fixture
def untouched():
    """Return a context in which no file now under these folders may change or vanish."""

    @contextmanager
    def watch(*folders):
        files = {p: p.read_bytes() for folder in folders for p in folder.rglob("*") if p.is_file()}
        assert files
        yield
        assert not [str(p) for p in files if not p.is_file() or p.read_bytes() != files[p]]

    return watch


@pytest.fixture
def break_png():
    """Return a function that spoils a PNG's bytes so that it opens, and fails among its pixels."""

    def spoil(content):
        at = content.index(b"IDAT")
        return content[: at - 4] + (2).to_bytes(4) + content[at : at + 6] + bytes(64)

    return spoil
