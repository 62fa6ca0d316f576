import cv2
import numpy as np
import pytest

from fgos import Detector
from fgos.detection.joining import join_fragments
from fgos.io.sources import Photograph


def pieces(mask):
    return cv2.connectedComponents(mask.view(np.uint8))[0] - 1


def broken_crack(gap, depth, seed=0):
    """A slanting crack on a rough wall, ``depth`` as dark in the gap of its mask."""
    line = cv2.line(np.zeros((120, 240), np.uint8), (5, 20), (235, 100), 1, 2) > 0
    missing = abs(np.arange(240) - 120) < gap / 2
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 20, line.shape), (0, 0), 1)
    grey = 180 + grain - line * np.where(missing, 100 * depth, 100)
    return line & ~missing, line, grey.astype(np.uint8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("gap", "depth", "count"), [(16, 0.6, 1), (16, 0, 2), (60, 0.6, 2)])
def test_a_short_gap_is_bridged_only_where_the_crack_shows(gap, depth, count, seed):
    mask, line, grey = broken_crack(gap, depth, seed)
    joined = join_fragments(mask, Photograph.from_array(grey), 32)
    assert pieces(joined) == count and (joined >= mask).all()
    assert not (joined > cv2.dilate(line.view(np.uint8), np.ones((5, 5)))).any()


def test_the_edge_of_a_shadow_is_no_bridge():
    grey, mask = np.full((80, 200), 200, np.uint8), np.zeros((80, 200), bool)
    grey[41:] = 110
    mask[39:42, :90] = mask[39:42, 110:] = True
    grey[mask] = 40
    assert pieces(join_fragments(mask, Photograph.from_array(grey), 32)) == 2


def test_only_weights_that_ask_for_it_are_joined(make_weights):
    grey = broken_crack(16, 0.4)[2]
    grey = cv2.add(grey, 20)
    counts = [
        pieces(Detector(make_weights(tile=64, **keys), threshold=0.52)(grey).mask)
        for keys in ({}, {"join_px": 32})
    ]
    assert counts == [2, 1]
