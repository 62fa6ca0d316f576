import threading
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fgos import Detector, Job, predict
from fgos.review.server import open_server


@pytest.fixture
def wall():
    """Return a function that saves a 600 x 400 wall: crack 1 along y = 60 and crack 2 along
    y = 140, a line along y = 220 too faint to be detected, and a doubtful one along y = 330."""

    def save(path, seed=0, lines=True):
        pixels = np.random.default_rng(seed).integers(214, 226, (400, 600), np.uint8)
        if lines:
            pixels[58:64, 50:550] = pixels[138:142, 100:400] = pixels[328:333, 40:560] = 20
            pixels[218:222, 100:500] = 150
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
        return path

    return save


@pytest.fixture
def results(tmp_path, network, wall, monkeypatch):
    """The results of walls a and b, and of c, which is sound."""
    detect = Detector.detect

    def doubting(self, *args, **keywords):
        found = detect(self, *args, **keywords)
        doubtful = found.mask.copy()
        doubtful[:300] = False
        return replace(found, mask=found.mask & ~doubtful, doubtful=doubtful, second_opinion="used")

    monkeypatch.setattr(Detector, "detect", doubting)
    for seed, name in enumerate("abc"):
        wall(tmp_path / f"in/{name}.png", seed, lines=name != "c")
    predict(tmp_path / "in", tmp_path / "out", scale=1)
    return tmp_path / "out"


@pytest.fixture
def serve():
    """Return a function that starts the review app on a folder, and gives its address."""
    with ExitStack() as stack:

        def start(folder):
            review = stack.enter_context(open_server(Job(folder)))
            thread = threading.Thread(target=review.server.serve_forever, args=[0.05])
            thread.start()
            stack.callback(thread.join)
            stack.callback(review.server.shutdown)
            return review.address

        yield start


@pytest.fixture
def address(results, serve):
    return serve(results)


@pytest.fixture
def on_screen():
    """Return a function that gives the place in the window of a pixel of the photograph."""
    return lambda tab, x, y: tab.evaluate(
        """point => {
            const { x, y } = page.viewer.map.latLngToContainerPoint(toMap(point));
            const { left, top } = $("map").getBoundingClientRect();
            return [left + x, top + y];
        }""",
        [x, y],
    )


@pytest.fixture
def open_app(address, new_page, on_screen):
    """Return a function that opens the review app in a tab, at wall a."""
    from playwright.sync_api import expect

    def open_tab(**options):
        page = new_page(**options)
        page.goto(address)
        expect(page.locator("#rows .crack")).to_have_text(["S1-1", "S1-2", "3?"])

        def click_at(*points):
            for point in points:
                page.mouse.click(*on_screen(page, *point))

        def saved(edits):
            expect(page.locator("#edits li")).to_have_count(edits)
            expect(page.locator("#saved")).to_have_text("Saved")

        page.click_at, page.saved = click_at, saved
        return page

    return open_tab


@pytest.fixture
def app(open_app):
    return open_app()
