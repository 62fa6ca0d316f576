import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from fgos import cli
from fgos.io.masks import resize_mask

LABEL = np.zeros((40, 60), np.uint8)
LABEL[10:14, 10:50] = 1
HALF = LABEL * (np.arange(60) < 30).astype(np.uint8)


@pytest.fixture
def folders(tmp_path):
    for name in ("pred", "lab"):
        (tmp_path / name).mkdir()
    return tmp_path / "pred", tmp_path / "lab"


def save(path, pixels):
    Image.fromarray(pixels).save(path)


def score(predictions, labels, *flags, to=None):
    file = (to or predictions.parent) / "scores.json"
    assert cli.main(["score", str(predictions), str(labels), *flags, "--json", str(file)]) == 0
    return json.loads(file.read_text())


def refusal(capsys, *arguments):
    assert cli.main(["score", *map(str, arguments)]) == 1
    return capsys.readouterr().err


def test_published_predictions_give_the_published_scores(real_data, tmp_path):
    folder = real_data("TUT-SCSegamba-predictions")
    flags = ("--pred-suffix", "_pre", "--label-suffix", "_lab", "--threshold", "0")
    result = score(folder, folder, *flags, to=tmp_path)
    expected = dict(Precision=82.411, Recall=85.447, F1=83.901, IoU=72.267, mIoU=85.680)
    expected |= dict(mIoU_best=84.789, ODS=82.044, ODS_pooled=83.901, OIS=82.547, clDice=91.047)
    assert {name: round(result["metrics"][name], 3) for name in expected} == expected
    assert round(result["metrics"]["Betti0Error"], 2) == 1.63
    assert (result["images"], result["threshold"], result["resolution"]) == (282, 0, "native")


@pytest.mark.parametrize(
    "prediction",
    [HALF * 200, HALF, HALF > 0, HALF.astype(np.uint16) * 40000, np.dstack([HALF * 255] * 3)],
    ids=["grey", "0-1", "1-bit", "16-bit", "rgb"],
)
def test_encodings_score_alike(folders, prediction):
    save(folders[0] / "stěna (1).PNG", prediction)
    save(folders[1] / "stěna (1).png", LABEL * 255)
    save(folders[1] / "stěna (1).jpg", np.full((40, 60, 3), 128, np.uint8))  # its photograph
    (folders[1] / "._stěna (1).png").write_bytes(b"resource fork")
    result = score(*folders)
    assert (result["metrics"]["Precision"], result["metrics"]["Recall"]) == (100, 50)
    assert (result["split"], result["resolution"]) == ("lab", "native")


def test_label_options(folders):
    save(folders[0] / "a.png", HALF * 255)
    save(folders[1] / "a.png", 255 - LABEL * 255)
    assert score(*folders, "--invert")["metrics"]["IoU"] == 50
    save(folders[1] / "a.png", HALF + (LABEL - HALF) * 255)
    assert score(*folders, "--ignore-255")["metrics"]["IoU"] == 100
    (folders[1] / "a.png").unlink()
    savemat(folders[1] / "a.mat", {"groundTruth": {"Segmentation": LABEL + 1}})
    assert score(*folders)["metrics"]["IoU"] == 50


@pytest.mark.parametrize("suffix", ["_pre", "_pre.png"])
def test_one_folder_needs_a_suffix(folders, capsys, suffix):
    folder = folders[0]
    save(folder / "a_pre.png", HALF * 255)
    save(folder / "a.png", LABEL * 255)
    assert "against itself" in refusal(capsys, folder, folder)
    assert score(folder, folder, "--pred-suffix", suffix)["metrics"]["IoU"] == 50


def test_resolution_follows_the_predictions_unless_given(folders):
    save(folders[0] / "a.png", resize_mask(LABEL, (256, 256)) * 255)
    save(folders[1] / "a.png", LABEL * 255)
    for flags, name, pixels in [((), "256", 256**2), (("--resolution", "native"), "native", 2400)]:
        result = score(*folders, *flags)
        assert (result["resolution"], sum(result["per_image"]["confusion"][0])) == (name, pixels)
        assert result["metrics"]["IoU"] == 100


def test_nothing_is_left_out_or_stretched_in_silence(folders, capsys):
    predictions, labels = folders
    assert "holds no images" in refusal(capsys, *folders)
    save(predictions / "a.png", HALF * 255)
    for name in "ab":
        save(labels / f"{name}.png", LABEL * 255)
    assert "no prediction for b.png" in refusal(capsys, *folders)
    assert score(*folders, "--subset")["images"] == 1
    save(predictions / "b.png", HALF.T * 255)
    assert "b.png is 40×60" in refusal(capsys, *folders)
    (predictions / "b.png").write_bytes(b"cut off")
    assert "b.png is not a readable" in refusal(capsys, *folders)
    save(predictions / "b.tif", HALF)
    assert "one name" in refusal(capsys, *folders)
    (predictions / "b.png").rename(predictions / "c.png")
    assert "no label for c.png" in refusal(capsys, *folders)


@pytest.mark.parametrize(
    "paints",
    [
        (np.uint16([0, 1]),) * 2,
        (np.uint16([0, 255]),) * 2,
        (np.uint8([0, 1]), np.uint8([0, 255])),
        (np.uint16([0, 65535]), np.uint16([0, 1])),
        (np.uint16([9, 255]), np.uint16([3, 200])),
        (np.uint8([[0, 0, 0], [100, 0, 0]]),) * 2,
    ],
)
def test_perfect_predictions_score_100_however_they_are_saved(folders, paints):
    for name, paint in zip("ab", paints, strict=True):
        save(folders[0] / f"{name}.png", paint[LABEL])
        save(folders[1] / f"{name}.png", LABEL * 255)
    result = score(*folders)
    assert result["metrics"]["F1"] == 100 and "warnings" not in result


def test_a_faint_map_among_probabilities_is_no_mask_and_is_named(folders):
    save(folders[0] / "a.png", LABEL * 200 + 3)
    save(folders[0] / "b.png", LABEL)
    save(folders[1] / "a.png", LABEL)
    save(folders[1] / "b.png", LABEL * 0)
    result = score(*folders)
    assert result["metrics"]["F1"] == 100 and "b.png" in result["warnings"][0]


def test_labels_of_several_classes_need_the_crack_named(folders, capsys):
    for folder in folders:
        save(folder / "crack.png", LABEL)
        save(folder / "joint.png", LABEL * 2)
    assert "--crack-value" in refusal(capsys, *folders)
    result = score(*folders, "--crack-value", "1")
    assert result["per_image"]["confusion"] == [[2240, 0, 0, 160], [2400, 0, 0, 0]]


SHADES = np.broadcast_to(np.arange(60, dtype=np.uint8), LABEL.shape)


@pytest.mark.parametrize(
    ("prediction", "warning"),
    [
        (255 - LABEL * 255, "Over half of these predictions is crack: a.png"),
        (np.dstack([SHADES | LABEL * 255, SHADES, SHADES]), "brightest channel: a.png"),
    ],
    ids=["black on white", "overlay"],
)
def test_predictions_that_are_pictures_for_the_eye_are_named(folders, prediction, warning):
    save(folders[0] / "a.png", prediction)
    save(folders[1] / "a.png", LABEL * 255)
    [given] = score(*folders)["warnings"]
    assert warning in given


def test_further_pages_and_jpeg_namesakes_are_named(folders):
    page = Image.fromarray(LABEL * 255)
    page.save(folders[0] / "a.tif", save_all=True, append_images=[page])
    page.save(folders[0] / "a.jpg")
    page.save(folders[1] / "a.png")
    result = score(*folders)
    twin, pages = result["warnings"]
    assert result["metrics"]["F1"] == 100
    assert "a.jpg" in twin and "a.tif: Only page 1 of 2" in pages
