import msgspec
import numpy as np
import pytest

from fgos.measurement.plane import Plane
from fgos.measurement.scale import Markers, decide_scale

SIZE = (900, 1200)
CORNERS = np.array([[100.0, 100], [300, 100], [300, 300], [100, 300]])
PLANE = Plane.from_corners(CORNERS, (50, 50), [], "marker", "Marker 0 of 50 mm", 0.04)
MARKERS = Markers(PLANE, (0,), (CORNERS.tolist(),))
RIGHT, DOUBLE = Plane.from_scale(0.26), Plane.from_scale(0.5)


@pytest.mark.parametrize(
    "markers, given, own, chosen",
    [
        (None, None, None, None),
        (MARKERS, RIGHT, RIGHT, PLANE),
        (None, RIGHT, Plane.from_scale(0.2615, "geotiff"), RIGHT),
        (None, None, DOUBLE, DOUBLE),
    ],
)
def test_scales_that_agree(markers, given, own, chosen):
    scale = decide_scale(SIZE, markers, given, own)
    assert (scale.plane, scale.notes, scale.refused) == (chosen, (), False)


@pytest.mark.parametrize(
    "markers, given, own, cause",
    [
        (MARKERS, DOUBLE, None, "the marker gives 0.25 mm per px, and --mm-per-px gives 0.5"),
        (MARKERS, RIGHT, DOUBLE, "the file itself says 0.5"),
        (None, RIGHT, Plane.from_scale(0.28, "geotiff"), "the file itself says 0.28"),
        (Markers(conflict="Markers 1 and 2 disagree."), RIGHT, None, "1 and 2"),
    ],
)
def test_scales_that_disagree_give_none(markers, given, own, cause):
    scale = decide_scale(SIZE, markers, given, own)
    assert scale.plane is None and scale.refused and cause in scale.notes[0]


def test_a_given_scale_stands_in_for_a_marker_that_is_missing_or_covered():
    for markers, cause in ((Markers(), "No marker"), (Markers(notes=("Covered.",)), "Covered")):
        for given, instead in ((RIGHT, "0.26"), (None, "pixels")):
            scale = decide_scale(SIZE, markers, given)
            assert scale.plane == given and not scale.refused
            assert cause in scale.notes[0] and instead in scale.notes[0]


def test_markers_can_be_stored():
    assert PLANE.matrix.shape == (3, 3)  # which the plane now holds on to
    assert msgspec.json.decode(msgspec.json.encode(MARKERS), type=Markers) == MARKERS
