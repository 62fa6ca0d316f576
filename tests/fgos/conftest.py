import csv
import json
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from fgos.detection import onnx_network, shipped

DARK_IS_CRACK = """
<ir_version: 8, opset_import: ["": 18]>
dark (float[batch, 3, height, width] image) => (float[batch, 1, height, width] probability)
<int64[1] colours = {1}, float white = {255}> {
    grey = ReduceMean(image, colours)
    darkness = Sub(white, grey)
    probability = Div(darkness, white)
}
"""


@pytest.fixture(scope="session")
def make_weights(tmp_path_factory):
    """Return a function that exports a network which calls dark pixels crack, with these keys in
    its description."""

    def make(**keys):
        model = onnx.parser.parse_model(DARK_IS_CRACK)
        description = {"format_version": 1, "input_size": [256, 256], **keys}
        onnx.helper.set_model_props(model, {"description": json.dumps(description)})
        path = tmp_path_factory.mktemp("weights") / "tiny.onnx"
        path.write_bytes(onnx_network.seal(model.SerializeToString()))
        return path

    return make


@pytest.fixture(scope="session")
def weights(make_weights):
    return make_weights(tile=64, licence="non-commercial")


@pytest.fixture
def network(monkeypatch, weights):
    """Make ``weights`` the default, and return the list of the batch shapes that it is given."""
    batches, run = [], onnx_network.OnnxNetwork.run

    def watched(self, tiles):
        batches.append(tiles.shape)
        return run(self, tiles)

    monkeypatch.setattr(shipped, "SHIPPED_WEIGHTS", weights)
    monkeypatch.setattr(onnx_network.OnnxNetwork, "run", watched)
    return batches


@pytest.fixture
def photograph():
    """Return a function that saves a 160 x 96 wall with a dark line, 6 px wide, from x = 10."""

    def save(path, length=100, convert=lambda image: image, **options):
        pixels = np.full((96, 160, 3), 220, np.uint8)
        pixels[20:26, 10 : 10 + length] = 20
        path.parent.mkdir(parents=True, exist_ok=True)
        convert(Image.fromarray(pixels)).save(path, **options)
        return path

    return save


@pytest.fixture
def table():
    def read(path):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser):
    """Return a function that opens a tab. A script's error or an outside request fails the test."""
    pages, faults = [], []

    def open_tab(**options):
        page = browser.new_page(**{"reduced_motion": "reduce", **options})
        page.set_default_timeout(60_000)
        page.urls = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: page.urls.append(request.url))
        pages.append(page)
        return page

    yield open_tab
    for page in pages:
        page.close()
        assert all(url.startswith(("file:", "http://127.0.0.1:")) for url in page.urls)
    assert not faults
