import numpy as np
import pytest

from mmseg_fgos.datasets.focus import FocusCrop, HoldBackBand, held_band


def pair():
    """A large photograph with one short crack, and a stain that is none."""
    image, label = np.full((1500, 2000, 3), 200, np.uint8), np.zeros((1500, 2000), np.uint8)
    label[2:5, 1900:1990], image[1000:1005, 300:305] = 1, 0
    return dict(img=image, gt_seg_map=label, img_path="a.png", seg_map_path="a_mask.png")


def test_windows_go_to_the_crack_and_to_the_mistakes():
    np.random.seed(0)
    crop, source = FocusCrop((64, 64), mistakes=[("a.png", [(1002, 302)])]), pair()
    windows = [crop(dict(source)) for _ in range(300)]
    assert {window["img"].shape for window in windows} == {(96, 96, 3)}
    assert np.mean([w["gt_seg_map"].any() for w in windows]) == pytest.approx(0.4, abs=0.08)
    assert np.mean([w["img"].min() == 0 for w in windows]) == pytest.approx(0.3, abs=0.08)


def test_a_reduced_window_keeps_its_label_in_register():
    source = pair()
    source["gt_seg_map"][:] = 0
    source["gt_seg_map"][700:720], source["img"][700:720] = 1, 0
    np.random.seed(0)
    window = FocusCrop((64, 64), crack_share=1, reduced_share=1)(source)
    assert 5 <= window["gt_seg_map"][:, 0].sum() <= 14
    assert window["img"][window["gt_seg_map"] == 1].max() <= 100


def test_the_band_holds_a_fair_share_of_the_cracks_and_is_not_trained_on():
    label = np.zeros((60, 120), np.uint8)
    label[15:45, 50] = 1  # all within one upright band, and away from every edge
    band = held_band(label)
    assert (label[band].sum(), label[band].size) == (5, label.size / 6)
    held = HoldBackBand()(dict(gt_seg_map=label.copy(), seg_map_path="a.png"))["gt_seg_map"]
    assert (held[band] == 255).all() and (held == 1).sum() == 25
