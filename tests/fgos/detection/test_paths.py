import cv2
import numpy as np
import pytest

from fgos.detection.paths import find_paths, nearest_points
from fgos.detection.ribbon import ACROSS, MARGIN, cut_ribbon
from fgos.io.sources import Photograph


def drawn(*lines, width=3, size=(200, 300)):
    canvas = np.zeros(size, np.uint8)
    cv2.polylines(canvas, [np.array(line, np.int32) for line in lines], False, 1, width)
    return canvas > 0


def ends(paths):
    return [sorted(paths.xy[path][[0, -1]].tolist()) for path in paths]


def test_the_longest_way_comes_first_and_a_stub_is_no_line():
    trunk, branch, stub = [(10, 100), (290, 100)], [(150, 100), (150, 30)], [(60, 100), (60, 110)]
    paths = find_paths(drawn(trunk, branch, stub))
    assert np.allclose(ends(paths), [trunk, branch[::-1]], atol=3)
    assert all(abs(np.diff(paths.xy[path], axis=0)).max() == 1 for path in paths)


def test_a_ring_and_a_mesh_are_covered():
    ring = [(20, 20), (280, 20), (280, 180), (20, 180), (20, 20)]
    for mask in drawn(ring), drawn(ring, [(150, 20), (150, 180)], [(20, 100), (280, 100)]):
        paths = find_paths(mask)
        y, x, nearest = nearest_points(mask, paths)
        assert len(y) == mask.sum() and mask[y, x].all()
        assert np.hypot(*(paths.xy[nearest] - np.c_[x, y]).T).max() < 5


def test_smoothing_stays_within_a_line():
    paths = find_paths(drawn([(10, 50), (200, 50)], [(10, 150), (100, 150)]))
    values = np.repeat([1.0, 5.0], np.diff(paths.starts))
    assert np.allclose(paths.smooth(values, 30), values)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_ribbon_shows_each_line_straight_down_its_middle(scale):
    x = np.arange(20, 580)
    mask = drawn(np.c_[x, 1030 + 60 * np.sin(x / 70)], [(30, 50), (500, 90)], size=(2200, 600))
    mask = np.roll(mask, 1000, 0)  # across two blocks
    source = Photograph.from_array(np.where(mask, 20, 220).astype(np.uint8))
    paths = find_paths(mask)
    ribbon, places = cut_ribbon(source, (int(2200 * scale), int(600 * scale)), paths)
    assert (ribbon.line[places.round().astype(int)] != MARGIN).all()
    fine = ribbon.strips[ribbon.line != MARGIN][..., 0].reshape(-1, ACROSS)
    assert np.mean(fine[:, 15:17].min(axis=1) < 100) > 0.97 and fine[:, :10].min() == 220
    straight, wavy = (ribbon.shape[ribbon.line == line, 3].mean() for line in (0, 1))
    assert wavy > straight + 2
