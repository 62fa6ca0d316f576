import cv2
import numpy as np
import pytest

from fgos.measurement.regions import Region


@pytest.mark.parametrize("density", [0, 0.1, 0.45, 1])
def test_regions_are_opencvs_components(density):
    rng = np.random.default_rng(0)
    array = ((rng.random((37, 53)) < density) * rng.integers(1, 4, (37, 53))).astype(np.uint8)
    whole = Region.of(array)
    assert np.array_equal(whole.fill(np.zeros(array.shape, bool)), array > 0)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(array)
    regions = whole.split()
    assert len(regions) == count - 1
    points = np.argwhere(np.ones(array.shape))[:, ::-1]
    for region in regions:
        (label,) = np.unique(labels[region.pixels()])
        left, top, width, height, area = stats[label]
        assert (region.box, region.area) == ((left, top, left + width - 1, top + height - 1), area)
        assert np.array_equal(region.holds(points), labels.ravel() == label)
