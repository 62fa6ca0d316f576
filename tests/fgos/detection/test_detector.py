import threading

import numpy as np
import pytest
from PIL import Image

from fgos import Detector, FGOSError
from fgos.detection import detector
from fgos.io.sources import Photograph


@pytest.fixture
def wall():
    pixels = np.full((96, 160, 3), 220, np.uint8)
    pixels[20:26, 10:110] = 20
    return pixels


def test_an_array_gives_its_cracks_less_the_specks(network, wall):
    crack = wall[..., 0] < 100
    wall[60:63, 60:63] = 20
    found = Detector()(wall)
    assert np.array_equal(found.mask, crack) and not found.doubtful.any()
    assert np.array_equal(found.probability, 255 - wall[..., 0])
    assert (found.scales, found.notes, found.second_opinion) == ([1.0], [], "off")
    assert Detector()(wall, min_area=9).mask.sum() == crack.sum() + 9


@pytest.mark.parametrize(
    "form",
    [
        lambda rgb: rgb[..., 0],
        lambda rgb: rgb / 255,
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        lambda rgb: np.asfortranarray(rgb)[..., ::-1],
        Image.fromarray,
    ],
    ids=["grey", "floats", "16 bits", "alpha", "strided", "Pillow"],
)
def test_any_form_of_array_gives_the_same(network, wall, form):
    assert np.array_equal(Detector()(form(wall)).mask, wall[..., 0] < 100)


@pytest.mark.parametrize("bad", [np.zeros((3, 40, 50)), np.zeros((0, 5, 3)), np.zeros(7), None])
def test_what_is_no_picture_is_refused(network, bad):
    with pytest.raises(FGOSError):
        Detector()(bad)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (dict(scales=[]), "scale"),
        (dict(scales=[1, float("nan")]), "scale"),
        (dict(scales="half"), "scale"),
        (dict(threshold=30), "between 0 and 1"),
        (dict(weights="genral"), "general or open"),
        (dict(device="cuda"), "on the CPU"),
        (dict(config="fgos_deepcrack"), "--config"),
    ],
)
def test_bad_options_are_named(network, options, cause):
    with pytest.raises(FGOSError, match=cause):
        Detector(**options)


def test_a_run_s_folder_points_to_its_checkpoint(tmp_path):
    (tmp_path / "best.pth").touch()
    with pytest.raises(FGOSError, match="Did you mean .*best.pth"):
        Detector(tmp_path)


def test_a_model_looks_at_the_scale_it_was_trained_at(make_weights, weights):
    def sizes(weights, scales=None):
        return Detector(weights, scales, None).sizes((3000, 4000))

    whole = make_weights(input_size=[128, 192])
    assert Detector(whole).sizes((384, 544)) == [(128, 192)]
    assert sizes(whole, [0.5, 1]) == [(3000, 4000), (1500, 2000)]
    assert sizes(make_weights(input_size=None)) == [(3000, 4000)]
    assert sizes(weights) == [(3000 * s, 4000 * s) for s in detector.auto_scales((3000, 4000))]


def test_a_model_of_whole_pictures_refuses_to_shrink_the_cracks_away(make_weights, wall):
    weights = make_weights(input_size=[16, 16])
    with pytest.raises(FGOSError, match="--scale 1 .* --scale 0.13"):
        Detector(weights)(wall)
    assert np.array_equal(Detector(weights, 1)(wall).mask, wall[..., 0] < 100)


def test_a_reduced_scale_adds_wide_cracks_and_leaves_hairlines_thin(make_weights):
    def narrow_cracks_only(tiles):
        dark = tiles[..., 0] < 150
        near_light = ~np.roll(dark, 6, 1) | ~np.roll(dark, -6, 1)
        return (dark & near_light).astype(np.float32)

    def rows(scales):
        finder = Detector(make_weights(tile=128), scales)
        finder.runner = narrow_cracks_only
        return finder(pixels).mask[:, 64]

    pixels = np.full((128, 128, 3), 220, np.uint8)
    pixels[10:12] = pixels[60:100] = 20
    assert not rows([1])[80] and rows([1, 0.25])[60:100].all()
    assert np.flatnonzero(rows([1, 0.25])[:40]).tolist() == [10, 11]


def test_the_threshold_is_the_model_s_unless_given(make_weights, wall):
    strict = make_weights(tile=64, threshold=0.95)
    assert not Detector(strict)(wall).mask.any()
    assert Detector(strict, threshold=0.9)(wall).mask.sum() == 600


def test_a_convolutional_network_gets_few_large_tiles(network, make_weights):
    backbone = dict(type="FGOSUNet", fgos_strides=[])
    model = dict(backbone=backbone, decode_head=dict(type="FGOSUHead"))
    pixels = np.random.default_rng(0).integers(0, 256, (500, 1001), np.uint8)
    found = Detector(make_weights(tile=64, model=model), [1])(pixels)
    assert network == [(1, 512, 544, 3)] * 2
    assert np.array_equal(found.probability, 255 - pixels)


def test_progress_adds_up_to_one(weights, wall):
    shares = []
    Detector(weights, [1, 0.5]).detect(Photograph.from_array(wall), shares.append)
    assert len(shares) > 2 and sum(shares) == pytest.approx(1)


def test_enlarging_keeps_to_the_source_s_limit(weights, wall):
    with pytest.raises(FGOSError, match="once enlarged"):
        Detector(weights, [2]).detect(Photograph.from_array(wall, max_pixels=20_000))


def test_threads_share_a_detector(weights, wall, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    finder, masks = Detector(weights), {}

    def look(shift):
        masks[shift] = finder(np.roll(wall, shift, 0)).mask

    threads = [threading.Thread(target=look, args=[shift]) for shift in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert all(np.array_equal(masks[n], np.roll(wall[..., 0] < 100, n, 0)) for n in range(4))


def test_which_weights_get_a_second_opinion(weights, make_weights):
    def lines(weights, asked=None):
        opinion = Detector(weights, second_opinion=asked).second_opinion
        return opinion and opinion.files["lines"].name

    assert lines("open") == "open.lines.onnx" and lines(weights, True) == "general.lines.onnx"
    assert lines(weights) is None and lines("general", False) is None
    fine_tune = make_weights(second_opinion="open", licence="non-commercial")
    assert lines(fine_tune) == "open.lines.onnx" and lines(fine_tune, False) is None


def test_a_model_may_name_its_own_scales(make_weights):
    weights = make_weights(tile=64, scales=[0.25, 1])
    assert Detector(weights).sizes((200, 400)) == [(200, 400), (50, 100)]
    assert Detector(weights, 0.5).sizes((200, 400)) == [(100, 200)]
    for scales in ([], [0], ["1"], 0.5):
        with pytest.raises(FGOSError, match="gives scales as"):
            Detector(make_weights(tile=64, scales=scales))
