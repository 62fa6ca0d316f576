from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from scipy.spatial import KDTree

from fgos import measure
from fgos.cli import main

HEIGHT, WIDTH = 300, 400
CORNERS = np.float32([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]])
ASIDE = [[14, -12], [-22, 10], [6, -16], [-10, 14]]


@dataclass
class Wall:
    """A drawn wall, and photographs of it."""

    seed: int = 0
    roughness: float = 1.0

    def course(self, number=0, length=200):
        """The first ``length`` px of one of the wall's three wandering cracks."""
        rng = np.random.default_rng([self.seed, number])
        angle = np.convolve(rng.normal(0, 1.3, 409), np.ones(10) / 10, "valid")[:length]
        steps = np.column_stack([np.cos(angle), np.sin(angle)])
        return (50, (140, 70, 225)[number]) + steps.cumsum(axis=0)

    def surface(self):
        rng = np.random.default_rng(self.seed)
        grain = sum(
            size * cv2.GaussianBlur(rng.normal(0, 1, (HEIGHT, WIDTH)), (0, 0), sigma) * sigma
            for sigma, size in ((1, 16), (3, 14), (12, 16))
        )
        pores = np.zeros((HEIGHT, WIDTH))
        pores.flat[rng.integers(0, pores.size, 60)] = rng.uniform(200, 900, 60)
        return 165 + self.roughness * (grain - cv2.GaussianBlur(pores, (0, 0), 1.4))

    def stroke(self, number, length, width):
        """The share of each pixel that lies within a crack of that width."""
        course = self.course(number, length)
        line = cv2.resize(course, (2, 4 * length))
        near = cv2.polylines(
            np.zeros((HEIGHT, WIDTH)), [np.int32(course)], False, 1, int(width) + 6
        )
        distance = KDTree(line).query(np.argwhere(near)[:, ::-1])[0]
        inner, outer = ((distance + side * width / 2).clip(-0.5, 0.5) for side in (-1, 1))
        near[near > 0] = outer - inner
        return near

    def slid(self, slip, width):
        """RGB and mask. A zigzag crack parts the wall, and all below it has moved by (x, y)."""
        rng = np.random.default_rng(self.seed)
        corners = np.arange(-40, WIDTH + 80, 36)
        heights = 130 + 14 * (-1) ** np.arange(len(corners)) + rng.normal(0, 5, len(corners))
        x, y = np.meshgrid(np.arange(WIDTH, dtype="f4"), np.arange(HEIGHT, dtype="f4"))
        above = (np.interp(x, corners, heights) - y + 0.5).clip(0, 1)
        below = (y - slip[1] - width - np.interp(x - slip[0], corners, heights) + 0.5).clip(0, 1)
        surface, gap = self.surface(), (1 - above - below).clip(0)
        lower = cv2.remap(surface, x - slip[0], y - slip[1], cv2.INTER_LINEAR, None, 2)
        grey = above * surface + (1 - above - gap) * lower + 45 * gap
        grey = cv2.GaussianBlur(grey, (0, 0), 0.7) + rng.normal(0, 2, grey.shape)
        along = abs(np.interp(x, corners, heights) + 1 - y) < 2
        mask = cv2.dilate(np.uint8((gap > 0.3) | along), np.ones((3, 3)))
        return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3), mask > 0

    def photograph(
        self,
        cracks=((0, 200, 3),),
        *,
        found=None,
        paint=None,
        moved=0,
        zoom=1,
        bulge=0,
        light=None,
        blur=0.7,
        noise=2,
    ):
        """RGB and a detector's loose mask, of (number, length, width) cracks or those ``found``."""
        grey, mask = self.surface(), np.zeros((HEIGHT, WIDTH), np.float32)
        for number, length, width in cracks:
            grey += (45 - grey) * self.stroke(number, length, width)
        for number, length, width in cracks if found is None else found:
            mask = np.maximum(mask, self.stroke(number, length, width + 2))
        if paint:
            paint(grey, mask)
        both = np.dstack([grey, mask]).astype(np.float32)
        if bulge:
            x, y = np.meshgrid(np.arange(WIDTH, dtype="f4"), np.arange(HEIGHT, dtype="f4"))
            sag = bulge * np.sin(x / WIDTH * 5) * np.cos(y / HEIGHT * 3)
            both = cv2.remap(both, x + sag, y + sag / 2, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
        view = cv2.getPerspectiveTransform(CORNERS + np.float32(moved), CORNERS)
        both = cv2.warpPerspective(both, view, (WIDTH, HEIGHT), None, cv2.INTER_CUBIC, 1)
        resizing = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        grey, mask = cv2.split(cv2.resize(both, None, fx=zoom, fy=zoom, interpolation=resizing))
        grey = cv2.GaussianBlur(grey, (0, 0), blur)
        grey = light(grey.clip(0)) if light else grey
        grey = grey + np.random.default_rng(int(grey.sum())).normal(0, noise, grey.shape)
        rgb = grey[..., None] * (1, 0.98, 0.94)
        return rgb.clip(0, 255).round().astype(np.uint8), mask > 0.5


@pytest.fixture(scope="session")
def wall():
    return Wall


@pytest.fixture(scope="session")
def aside():
    """How the corners of the view move when the camera does."""
    return ASIDE


@pytest.fixture(scope="session")
def make_visit(tmp_path_factory):
    """Return a function from photographs and masks, by name, to their folder of results.

    ``taken`` gives EXIF times by name, each with its zone or without.
    """

    def make(pictures, taken=None, **options):
        root = tmp_path_factory.mktemp("visit")
        for name, (rgb, mask) in pictures.items():
            for folder in ("photos", "masks"):
                (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            exif = Image.Exif()
            if taken and name in taken:
                time, zone = taken[name][:19], taken[name][19:]
                exif.get_ifd(IFD.Exif).update(
                    {Base.DateTimeOriginal: time, Base.OffsetTimeOriginal: zone}
                )
            Image.fromarray(rgb).save(root / "photos" / f"{name}.jpg", quality=92, exif=exif)
            Image.fromarray(mask).save(root / "masks" / f"{name}.png")
        measure(root / "masks", root / "results", photos=root / "photos", **options)
        return root / "results"

    return make


@pytest.fixture(scope="session")
def visits(make_visit):
    """Two folders of results. On one wall a crack runs on, one stays and one appears; the other
    wall's crack is gone. The names are swapped, and each visit has a wall that the other lacks."""
    before = {
        "a": Wall(0).photograph([(0, 200, 3), (1, 150, 3)]),
        "b": Wall(1).photograph(),
        "<i>lost&": Wall(2).photograph(),
    }
    after = {
        "b": Wall(0).photograph([(0, 260, 3), (1, 150, 3), (2, 180, 2)], moved=ASIDE, zoom=1.25),
        "a": Wall(1).photograph([], moved=ASIDE),
        "=1+1 стена": Wall(3).photograph(),
    }
    return make_visit(before), make_visit(after, mm_per_px=0.4)


@pytest.fixture(scope="session")
def compared(visits, tmp_path_factory):
    """The folder that the command wrote for them, and what it printed."""
    out = tmp_path_factory.mktemp("changes") / "out #1"
    with redirect_stdout(StringIO()) as said:
        assert main(["change", *map(str, visits), "--out", str(out)]) == 0
    return out, said.getvalue()
