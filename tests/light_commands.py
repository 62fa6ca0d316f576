"""Run every command of the fgos package in the current folder, as if torch were not installed.

``test_light.py`` runs this from the checkout, and ``make light`` from a wheel in a light install.
"""

import csv
import json
import os
import re
import signal
import sys
import urllib.request
import webbrowser
from contextlib import redirect_stderr
from importlib.machinery import PathFinder
from io import StringIO
from pathlib import Path

ABSENT = {"torch", "mmseg", "mmcv", "mmengine", "numba", "triton"}


class WithoutTorch(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ABSENT else super().find_spec(name, path, target)


def draw_walls():
    """Write four plastered walls with a crack each, their masks, and one LabelMe file."""
    import numpy as np
    from PIL import Image, ImageDraw, ImageFilter

    for folder in ("set/images", "set/masks", "labelme"):
        Path(folder).mkdir(parents=True)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        points = np.column_stack([np.linspace(0, 320, 40), 120 + rng.normal(0, 4, 40).cumsum()])
        mask = Image.new("L", (320, 240))
        ImageDraw.Draw(mask).line(points.ravel().tolist(), fill=255, width=4)
        stains = Image.fromarray(rng.integers(150, 200, (30, 40), np.uint8)).resize(mask.size)
        grey = np.where(mask, 40, stains) + rng.normal(0, 8, (240, 320))
        wall = Image.fromarray(grey.clip(0, 255).astype(np.uint8)).convert("RGB")
        wall = wall.filter(ImageFilter.GaussianBlur(0.7))
        wall.save(f"set/images/wall{seed}.png")
        mask.save(f"set/masks/wall{seed}.png")
    wall.save("labelme/wall.png")
    shapes = [dict(label="crack", shape_type="linestrip", points=points.tolist())]
    label = dict(imagePath="wall.png", imageHeight=240, imageWidth=320, shapes=shapes)
    Path("labelme/wall.json").write_text(json.dumps(label))


def column(path, name):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def main():
    sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutTorch
    os.environ["HF_HUB_OFFLINE"] = "1"
    from fgos import cli

    tried, pages = set(), []

    def fgos(line):
        tried.add(line.split()[0])
        assert cli.main(line.split()) == 0, line

    def refusal(line):
        with redirect_stderr(StringIO()) as said:
            assert cli.main(line.split()) == 1, line
        return said.getvalue()

    def visit_and_stop(launch_page):
        try:
            direct = urllib.request.ProxyHandler({})
            browser = urllib.request.build_opener(direct, urllib.request.HTTPCookieProcessor())
            (address,) = re.findall('href="(.*)"', browser.open(launch_page).read().decode())
            pages.append(browser.open(address, timeout=60).read())
        finally:
            signal.raise_signal(signal.SIGTERM)

    draw_walls()
    fgos("predict set/images --out found --mm-per-px 0.2")
    fgos("predict set/images --out open --weights open --no-second-opinion")
    assert set(column("open/summary.csv", "status")) == {"cracks detected"}
    fgos("score open/masks set/masks --json scores.json")
    assert json.loads(Path("scores.json").read_text())["metrics"]["F1"] > 50
    fgos("measure set/masks --photos set/images --out measured --mm-per-px 0.2")
    assert column("measured/summary.csv", "cracks") == ["1"] * 4
    fgos("check set --sheet sheet.jpg")
    fgos("import labelme --out imported")
    assert len(list(Path("imported").rglob("wall.png"))) == 2
    fgos("marker --out marker.pdf")
    fgos("report measured --out survey")
    assert {".pdf", ".xlsx", ".dxf"} <= {path.suffix for path in Path("survey").rglob("*")}
    fgos("measure set/masks --photos set/images --out again --mm-per-px 0.2")
    fgos("change measured again --out changes")
    assert column("changes/changes.csv", "change") == ["no detectable change"] * 4
    webbrowser.open = visit_and_stop
    fgos("review measured")
    assert b"<html" in pages[0]
    assert tried == {name for name, (path, _) in cli.COMMANDS.items() if path.startswith("fgos.")}

    Path("best.pth").touch()
    assert "needs torch" in refusal("predict set/images --out other --weights best.pth")
    assert "light install" in refusal("train --data set")
    assert not ABSENT & sys.modules.keys()


if __name__ == "__main__":
    main()
