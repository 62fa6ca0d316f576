import cv2
import numpy as np
from PIL import Image

from fgos import Job, predict
from fgos.web import content
from fgos.web.outlines import add_rings


def test_rings_redraw_each_crack_exactly_with_all_its_pieces_and_holes(tmp_path, network):
    pixels = np.full((200, 400), 220, np.uint8)
    for start, end in (((10, 20), (150, 61)), ((162, 65), (380, 128))):
        cv2.line(pixels, start, end, 20, 4)
    cv2.circle(pixels, (60, 150), 30, 20, 3)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    predict(tmp_path / "a.png", tmp_path / "out", scale=1)
    job = Job(tmp_path / "out")
    details = content.details(job["a"])
    add_rings(details, job.marks("a"))

    assert [(row["pieces"], len(row["rings"])) for row in details["cracks"]] == [(2, 2), (1, 2)]
    redrawn = np.zeros(pixels.shape, np.uint8)
    for row in details["cracks"]:
        corners = [
            np.reshape(ring, (-1, 2)).cumsum(axis=0, dtype=np.int32) for ring in row["rings"]
        ]
        cv2.drawContours(redrawn, corners, -1, 1, cv2.FILLED)
    assert (redrawn == job.mask("a")).all()
