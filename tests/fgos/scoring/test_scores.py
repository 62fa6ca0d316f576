import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from fgos import FGOSError
from fgos.io.masks import read_probability
from fgos.scoring.counts import SWEEP, count_image
from fgos.scoring.maps import write_probability
from fgos.scoring.scores import METRIC_NAMES, summarise, weighted_scores

PERCENTAGES = [name for name in METRIC_NAMES if name != "Betti0Error"]
examples = settings(max_examples=40, deadline=None, derandomize=True)


@st.composite
def image(draw, values=(0, 1, 255)):
    shape = draw(st.tuples(st.integers(1, 9), st.integers(1, 9)))
    grey = draw(arrays(np.uint8, shape))
    return grey / 255, draw(arrays(np.uint8, shape, elements=st.sampled_from(values)))


def images(**options):
    return st.lists(image(**options), min_size=1, max_size=3)


def score(pairs, **options):
    return summarise([count_image(*pair, ignore_255=True, **options) for pair in pairs]).metrics


def line(row=10, start=5, stop=25):
    mask = np.zeros((30, 30), np.uint8)
    mask[row, start:stop] = 1
    return mask


def f1(predicted, crack):
    size = predicted.sum() + crack.sum()
    return 200 * (predicted & crack).sum() / size if size else 100


def iou(predicted, crack):
    union = (predicted | crack).sum()
    return 100 * (predicted & crack).sum() / union if union else 100


def miou(predicted, crack):
    return (iou(predicted, crack) + iou(~predicted, ~crack)) / 2


@examples
@given(images(), st.sampled_from([0, 0.2, 0.5]))
def test_counts_give_what_the_definitions_give_on_pixels(pairs, threshold):
    kept = [(p[label != 255], label[label != 255] == 1) for p, label in pairs]
    probability, crack = (np.concatenate(part) for part in zip(*kept, strict=True))
    sweep = [step / 100 for step in range(100)]
    f1s = np.array([[f1(p > t, c) for t in sweep] for p, c in kept])
    expected = {
        "F1": f1(probability > threshold, crack),
        "IoU": iou(probability > threshold, crack),
        "mIoU": miou(probability > threshold, crack),
        "mIoU_best": max(np.mean([miou(p > t, c) for p, c in kept]) for t in sweep),
        "ODS": f1s.mean(0).max(),
        "ODS_pooled": max(f1(probability > t, crack) for t in sweep),
        "OIS": f1s.max(1).mean(),
    }
    found = score(pairs, threshold=threshold)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@examples
@given(images())
def test_scores_are_bounded_ordered_and_blind_to_ignored_pixels(pairs):
    found = score(pairs)
    assert list(found) == list(METRIC_NAMES)
    assert all(0 <= found[name] <= 100 + 1e-9 for name in PERCENTAGES)
    assert found["OIS"] >= found["ODS"] - 1e-9
    assert found["ODS_pooled"] >= found["F1"] - 1e-9
    assert score(pairs[::-1] * 2) == pytest.approx(found)
    changed = [(np.where(label == 255, 1 - p, p), label) for p, label in pairs]
    assert score(changed, tolerance=2) == score(pairs, tolerance=2)


@examples
@given(images())
def test_a_perfect_prediction_is_perfect(pairs):
    found = score([(label == 1, label) for _, label in pairs])
    assert found == pytest.approx({**dict.fromkeys(PERCENTAGES, 100), "Betti0Error": 0})


@examples
@given(image(values=(0, 1)), st.sampled_from([1, 1.5, 3]))
def test_tolerance_is_a_euclidean_distance(pair, tolerance):
    probability, crack = pair[0], pair[1] == 1

    def near(mask):
        return mask.any() & (ndimage.distance_transform_edt(~mask) <= tolerance)

    sweep = count_image(*pair, tolerance=tolerance).sweep
    for step in (0, 20, 50, 99):
        predicted = probability > step / 100
        assert sweep.right[step] == (predicted & near(crack)).sum()
        assert sweep.found[step] == (crack & near(predicted)).sum()


@examples
@given(images(), st.lists(st.integers(1, 3), min_size=3, max_size=3))
def test_stored_counts_score_a_resample_as_its_images_would(pairs, weights):
    weights = np.array(weights[: len(pairs)])
    stored = json.loads(
        json.dumps(summarise([count_image(*pair, ignore_255=True) for pair in pairs]).per_image)
    )
    expected = score([pair for pair, n in zip(pairs, weights, strict=True) for _ in range(n)])
    found = weighted_scores(stored, weights)
    for name in ("Precision", "mIoU", "OIS", "clDice", "clIoU", "Betti0Error"):
        assert found[name] == pytest.approx(expected[name], abs=1e-3)


def test_tolerance_forgives_a_shift_in_the_swept_f1_scores_only():
    pairs = [(line(12), line(10))]
    assert score(pairs, tolerance=1)["ODS"] == 0
    found = score(pairs, tolerance=2)
    assert (found["ODS"], found["ODS_pooled"], found["OIS"], found["F1"]) == (100, 100, 100, 0)


@pytest.mark.parametrize("shift, expected", [(4, 100), (5, 0)])
def test_cliou_matches_within_four_pixels(shift, expected):
    assert score([(line(10 + shift), line(10))])["clIoU"] == expected


def test_topology_of_a_broken_line_with_a_false_crack():
    predicted = line(stop=12) | line(start=22) | line(row=25, stop=10)  # 7 + 3 + 5 pixels
    found = score([(predicted, line())])
    assert found["Precision"] == pytest.approx(100 * 10 / 15)
    assert found["Recall"] == pytest.approx(50)
    assert found["clDice"] == pytest.approx(200 * (2 / 3 * 0.5) / (2 / 3 + 0.5))
    assert found["clIoU"] == pytest.approx(100 * 18 / (18 + 2 + 5))
    assert found["Betti0Error"] == 2


def test_cldice_ignores_width_and_components_join_at_corners():
    assert score([(line(9) | line(10) | line(11), line(10, 3, 27))])["clDice"] > 85
    assert score([(np.eye(30), line())])["Betti0Error"] == 0


@pytest.mark.parametrize("predicted, labelled, expected", [(0, 0, 100), (1, 0, 0), (0, 1, 0)])
def test_empty_images(predicted, labelled, expected):
    found = score([(line() * predicted, line() * labelled)])
    crack_scores = [name for name in PERCENTAGES if not name.startswith("mIoU")]
    assert {found[name] for name in crack_scores} == {expected}


@pytest.mark.parametrize(
    "probability, label, options, message",
    [
        (np.full((2, 2), np.nan), np.zeros((2, 2)), {}, "NaN"),
        (np.full((2, 2), 3.0), np.zeros((2, 2)), {}, "not logits"),
        (np.zeros((2, 3)), np.zeros((3, 2)), {}, "shape"),
        (np.zeros((2, 2)), np.full((2, 2), 7), {}, "2 classes"),
        (np.zeros((2, 2)), np.zeros((2, 2)), {"threshold": 127}, "from 0 to 1"),
        (np.zeros((2, 2)), np.zeros((2, 2)), {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_input_is_named(probability, label, options, message):
    with pytest.raises(FGOSError, match=message):
        count_image(probability, label, **options)


def test_a_saved_map_keeps_each_pixel_on_its_side_of_every_threshold(tmp_path):
    probability = np.stack([SWEEP - 1e-6, SWEEP, SWEEP + 1e-6, np.ones_like(SWEEP)]).clip(0, 1)
    write_probability(tmp_path / "map.png", probability)
    saved = read_probability(tmp_path / "map.png")
    assert np.array_equal(saved[..., None] > SWEEP, probability[..., None] > SWEEP)
    assert np.abs(saved - probability).max() < 3e-5


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        (line() * 255, {}, "only 0 and 255.*label > 0"),
        (line() * 0.7, {}, "label holds fractions"),
        (np.where(line(), np.nan, 0), {}, "label holds fractions or NaN"),
        (line() * 2, {}, "label holds values from 0 to 2"),
        (line(), {"prediction": line() * 255}, "prediction holds values from 0 to 255"),
    ],
)
def test_what_is_no_label_is_refused(label, options, message):
    with pytest.raises(FGOSError, match=message):
        count_image(np.zeros((30, 30)), label, **options)


def test_tensors_score_as_arrays_do():
    torch = pytest.importorskip("torch")
    probability = torch.tensor(line(stop=15) * 0.75, dtype=torch.bfloat16, requires_grad=True)
    tensors = probability[None, None], torch.tensor(line())[None].long()
    assert score([tensors]) == score([(line(stop=15), line())])
