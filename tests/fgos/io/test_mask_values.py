import cv2
import numpy as np
import pytest
from PIL import Image

from fgos.errors import FGOSError
from fgos.io.mask_values import check_mask_values
from fgos.io.masks import load_mask, read_mask

BOTH = np.zeros((40, 60), np.uint8)
BOTH[10:14, 5:55], BOTH[20:26, 5:55] = 1, 2
VOC = [(0, 0, 0), (128, 0, 0), (0, 128, 0)]


def indexed(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.ravel(colours).tolist())
    return picture


def painted(*values, kind=np.uint8):
    return lambda indices: Image.fromarray(np.array(values, kind)[indices])


@pytest.mark.parametrize(
    ("paint", "value"),
    [
        (painted(0, 1, 2), 1),
        (painted(0, 2, 1, kind=np.uint16), "2"),
        (painted(0, 128, 255), "128"),
        (painted(0, 255, 128), 255),
        (painted(*VOC), "#800000"),
        (painted((0, 0, 0), (255, 0, 0), (0, 0, 255)), "red"),
        (lambda indices: indexed(indices, VOC), 1),
        (lambda indices: indexed(indices, [(120,) * 3, (180, 120, 120), (6, 200, 200)]), 1),
    ],
)
def test_a_value_means_one_thing_across_a_folder(tmp_path, paint, value):
    masks = {"crack": BOTH * (BOTH == 1), "joint": BOTH * (BOTH == 2), "both": BOTH}
    paths = {name: tmp_path / f"{name}.png" for name in masks}
    for name, indices in masks.items():
        paint(indices).save(paths[name])
    for other in ("crack", "both"):
        with pytest.raises(FGOSError, match=r"several classes: .*joint\.png.*--crack-value"):
            check_mask_values([paths["joint"], paths[other]])
    (warning,) = check_mask_values(paths.values(), crack_value=value)
    assert warning.startswith("Left out, as not crack") and "joint.png" in warning
    for name, indices in masks.items():
        assert np.array_equal(read_mask(paths[name], crack_value=value), indices == 1)
    with pytest.raises(FGOSError, match="No mask holds 7"):
        check_mask_values(paths.values(), crack_value=7)


def test_spellings_of_one_class_may_be_mixed(tmp_path):
    crack = (BOTH == 1).astype(np.uint8)
    for index, paint in enumerate([painted(0, 1), painted(0, 255), painted(0, 65535, kind="u2")]):
        paint(crack).save(tmp_path / f"{index}.png")
    (tmp_path / "damaged.png").write_text("no picture")
    assert check_mask_values(sorted(tmp_path.iterdir())) == []
    painted(*VOC)(crack).save(tmp_path / "red.png")
    assert "#800000 in red.png" in check_mask_values(sorted(tmp_path.iterdir()))[0]


def test_several_values_may_be_crack_but_a_colour_is_not_three_values(tmp_path):
    Image.fromarray(BOTH).save(tmp_path / "a.png")
    assert np.array_equal(read_mask(tmp_path / "a.png", crack_value="1, 2"), BOTH > 0)
    for wrong in ("255,0,0", "crack", "", "-1", "nan"):
        with pytest.raises(FGOSError, match="Give a value such as 1"):
            read_mask(tmp_path / "a.png", crack_value=wrong)


def test_thin_classes_are_no_soft_edge(tmp_path):
    lines = np.zeros((20, 20), np.uint8)
    lines[4], lines[12] = 255, 128
    Image.fromarray(lines).save(tmp_path / "a.png")
    with pytest.raises(FGOSError, match="0, 128, 255: which is crack"):
        read_mask(tmp_path / "a.png")


@pytest.mark.parametrize("peak", [0.002, 0.05, 0.3, 0.47])
@pytest.mark.parametrize(("white", "kind"), [(65535, np.uint16), (1, np.float32)])
def test_a_faint_probability_map_is_no_crack_and_says_so(tmp_path, peak, white, kind):
    soft = cv2.GaussianBlur((BOTH == 2).astype(np.float32), (0, 0), 1)
    Image.fromarray((soft / soft.max() * peak * white).astype(kind)).save(tmp_path / "a.tif")
    mask = load_mask(tmp_path / "a.tif")
    assert not mask.labels.any() and f"peaks at {peak:.0%} of white" in mask.notes[0]


def test_a_soft_grey_mask_names_the_option_that_reads_it(tmp_path):
    soft = cv2.GaussianBlur((BOTH == 2) * np.uint8(120), (5, 5), 0.8)
    Image.fromarray(soft).save(tmp_path / "a.png")
    assert "(--crack-value) to 120" in load_mask(tmp_path / "a.png").notes[0]
    assert np.count_nonzero(read_mask(tmp_path / "a.png", crack_value=120) != (BOTH == 2)) <= 4
