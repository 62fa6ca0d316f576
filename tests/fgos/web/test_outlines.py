import cv2
import numpy as np

from fgos.job.marks import CRACK, DOUBTFUL
from fgos.web.outlines import outlines


def test_outlines_redraw_each_crack_exactly_with_all_its_pieces():
    layers = np.zeros((40, 50), np.uint8)
    layers[0:30, 0:30] = CRACK
    layers[5:25, 5:25] = 0
    layers[35, 5:50] = layers[2, 45] = CRACK
    layers[10:14, 10:20] = DOUBTFUL
    cracks = outlines(layers, [[[45, 2], [45, 35]]])
    assert cracks.keys() == {((0, 0, 29, 29), 500), ((10, 10, 19, 13), 40), ((5, 2, 49, 35), 46)}
    redrawn = np.zeros_like(layers)
    for rings in cracks.values():
        corners = [np.reshape(ring, (-1, 2)).cumsum(axis=0).astype(np.int32) for ring in rings]
        cv2.drawContours(redrawn, corners, -1, 1, cv2.FILLED)
    assert (redrawn == (layers > 0)).all()
