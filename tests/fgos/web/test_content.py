import cv2
import numpy as np

from fgos.web.content import outlines


def test_outlines_redraw_each_part_exactly():
    mask = np.zeros((40, 50), np.uint8)
    mask[0:30, 0:30] = 1
    mask[5:25, 5:25] = 0
    mask[10:14, 10:20] = mask[35, 5:50] = mask[2, 45] = 1
    parts = outlines(mask)
    assert parts.keys() == {(0, 0, 29, 29), (10, 10, 19, 13), (5, 35, 49, 35), (45, 2, 45, 2)}
    redrawn = np.zeros_like(mask)
    for rings in parts.values():
        corners = [np.reshape(ring, (-1, 2)).cumsum(axis=0).astype(np.int32) for ring in rings]
        cv2.drawContours(redrawn, corners, -1, 1, cv2.FILLED)
    assert (redrawn == mask).all()
