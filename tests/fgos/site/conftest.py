import shutil
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

from fgos import Job, measure

HEIGHT, WIDTH = 900, 1800
SIZE = (400, 300)  # of a photograph


class Wall:
    """A drawn wall of 0.25 mm pixels, with a long crack and a short one."""

    mm_per_px = 0.25

    def __init__(self, seed=0, width_px=10):
        rng = np.random.default_rng(seed)
        grain = sum(
            cv2.resize(
                rng.normal(0, 9, (HEIGHT // size, WIDTH // size)), (WIDTH, HEIGHT), None, 0, 0, 2
            )
            for size in (3, 7, 16, 40)
        )
        x = np.arange(150, 1650, 10)
        y = 400 + 60 * np.sin(x / 140 + seed) + 12 * np.sin(x / 37)
        self.long = np.column_stack([x, y])
        self.short = np.column_stack([x, y + 220])[20:45]
        self.mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.polylines(self.mask, [np.int32(self.long), np.int32(self.short)], False, 255, width_px)
        self.grey = np.float32(np.where(self.mask, 40, 165 + grain))
        lines = (self.long, self.short)
        self.lengths_mm = [np.hypot(*np.diff(n, axis=0).T).sum() * self.mm_per_px for n in lines]

    @staticmethod
    def matrix(left, top, width, skew=0.0):
        """From the wall to a photograph of that part, whose left side is longer by ``skew``."""
        height, square = width * 0.75, np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
        corners = square * (width, height) + (left, top)
        corners[:, 1] += np.array([-1, 1, -1, 1]) * skew * height / 2
        return cv2.getPerspectiveTransform(np.float32(corners), np.float32(square * SIZE))

    def view(self, left, top, width, skew=0.0, blur=0.5):
        """A photograph and its mask."""
        matrix, sigma = self.matrix(left, top, width, skew), 0.35 * width / SIZE[0]
        grey, mask = (
            cv2.warpPerspective(cv2.GaussianBlur(each, (0, 0), sigma), matrix, SIZE, None, 2, 1)
            for each in (self.grey, self.mask)
        )
        noise = np.random.default_rng([left, top, width]).normal(0, 1.5, grey.shape)
        grey = cv2.GaussianBlur(grey, (0, 0), blur) + noise
        return np.uint8(np.dstack([grey] * 3).clip(0, 255)), mask > 100


@pytest.fixture(scope="session")
def wall():
    return cache(Wall)


def _inspect(root, views, **options):
    for name, (rgb, mask) in views.items():
        for folder, pixels in (("photos", rgb), ("masks", mask)):
            path = root / folder / f"{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
    inspection = measure(root / "masks", root / "out", photos=root / "photos", **options)
    job = Job(root / "out")
    job.inspection = inspection
    return job


@pytest.fixture
def inspect(tmp_path):
    """Return a function that adds photographs and masks, by name, to one job."""
    return lambda views, **options: _inspect(tmp_path, views, **options)


@pytest.fixture(scope="session")
def row_of_views(wall, tmp_path_factory):
    root = tmp_path_factory.mktemp("row")
    places = {
        "a": (60, 150, 800),
        "b": (520, 100, 760, 0.08),
        "c": (980, 130, 780, -0.08),
        "close": (620, 290, 200),
    }
    _inspect(root, {name: wall().view(*place) for name, place in places.items()})
    return root


@pytest.fixture
def job(row_of_views, tmp_path):
    """Three views along a wall, and a close-up. Only "a" shows all of the short crack."""
    shutil.copytree(row_of_views, tmp_path, dirs_exist_ok=True)
    return Job(tmp_path / "out")
