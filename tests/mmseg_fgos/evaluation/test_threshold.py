import numpy as np
import pytest

from fgos.scoring.counts import count_image
from mmseg_fgos.evaluation.threshold import source_curve


def image(name, crack, background, rows=2):
    """``rows`` of 20 hold a crack of one probability, and the others another."""
    label = np.zeros((20, 10), np.uint8)
    label[:rows] = 1
    return count_image(np.where(label, crack, background), label, name=name, topology=False)


def test_a_photograph_counts_once_however_many_crops_and_pixels_it_has():
    crops = [image(f"big-{n}", 0.9, 0.7, rows=10) for n in range(9)]
    images = [*crops, image("a", 0.3, 0.1), image("b", 0.3, 0.1)]
    curve = source_curve(images, {crop.name: "big" for crop in crops})
    assert (curve.sources, curve.threshold) == (3, 0.29)
    assert curve.at(0.29) == pytest.approx((50 + 100 + 100) / 3)
    assert source_curve(images, {}).threshold == 0.7


def test_false_pixels_in_a_crack_free_photograph_count_by_their_number():
    probability, label = np.zeros((20, 10)), np.zeros((20, 10), np.uint8)
    probability[0, :5] = 1
    sound = count_image(probability, label, name="sound")
    assert source_curve([image("a", 1, 0), sound], {}).at(0.5) == pytest.approx((100 + 80) / 2)
    assert source_curve([sound], {}) is None


@pytest.mark.parametrize(
    "photographs, inherited, expected", [(4, 0.4, 0.4), (5, 0.4, 0.29), (5, 0.2, 0.2)]
)
def test_an_inherited_threshold_yields_only_to_clear_evidence(photographs, inherited, expected):
    curve = source_curve([image(str(n), 0.3, 0.1) for n in range(photographs)], {})
    assert curve.instead_of(inherited) == expected
