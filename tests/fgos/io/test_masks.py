import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy.io import savemat

from fgos import FGOSError
from fgos.io.masks import read_mask, read_probability, refuse_inverted, resize_mask

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)


def painted(mask, *colours):
    return Image.fromarray(np.array(colours, np.uint8)[mask])


def indexed(indices, *colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette([channel for colour in colours for channel in colour])
    return picture


LOSSLESS = {
    "0/1": lambda m: Image.fromarray(m),
    "0/255": lambda m: Image.fromarray(m * 255),
    "0/38": lambda m: Image.fromarray(m * 38),
    "1-bit": lambda m: Image.fromarray(m > 0),
    "16-bit": lambda m: Image.fromarray(m.astype(np.uint16) * 65535),
    "16-bit 0/1": lambda m: Image.fromarray(m.astype(np.uint16)),
    "16-bit 0/255": lambda m: Image.fromarray(m.astype(np.uint16) * 255),
    "palette": lambda m: indexed(m, BLACK, WHITE),
    "palette, white first": lambda m: indexed(1 - m, WHITE, BLACK),
    "palette, VOC": lambda m: indexed(m, BLACK, (128, 0, 0)),
    "palette, MMSegmentation": lambda m: indexed(m, (120, 120, 120), (6, 230, 230)),
    "RGB": lambda m: painted(m, BLACK, WHITE),
    "RGB 0/1": lambda m: painted(m, BLACK, (1, 1, 1)),
    "red": lambda m: painted(m, BLACK, (255, 0, 0)),
    "blue": lambda m: painted(m, BLACK, (0, 0, 255)),
    "RGBA": lambda m: painted(m, (*BLACK, 255), (*WHITE, 255)),
    "RGBA, alpha unset": lambda m: painted(m, (*BLACK, 0), (*WHITE, 0)),
    "white on clear": lambda m: painted(m, (*WHITE, 0), (*WHITE, 255)),
    "black on clear": lambda m: painted(m, (*BLACK, 0), (*BLACK, 255)),
    "faint red on clear": lambda m: painted(m, (*WHITE, 0), (255, 0, 0, 90)),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")

    def save_and_read(picture, suffix=".png", **options):
        picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(folder / f"mask{suffix}")
        return read_mask(folder / f"mask{suffix}", **options)

    return save_and_read


def labels(values):
    """Any mask of these values that has some background."""
    shapes = array_shapes(min_dims=2, max_dims=2, max_side=12)
    return arrays(np.uint8, shapes, elements=st.sampled_from(values)).filter(lambda m: not m.all())


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("encoding", LOSSLESS)
@seeded
@given(mask=labels([0, 1]))
def test_every_lossless_encoding_gives_the_mask_back(read, encoding, mask):
    result = read(LOSSLESS[encoding](mask))
    assert result.dtype == np.uint8 and np.array_equal(result, mask)


@seeded
@given(mask=labels([0, 1]), ink=st.sampled_from([BLACK, (255, 0, 0)]))
def test_marks_on_white_are_an_option(read, mask, ink):
    assert np.array_equal(read(painted(mask, WHITE, ink), invert=True), mask)
    assert np.array_equal(read(1 - mask, invert=True), mask)


@seeded
@given(mask=labels([0, 1, 255]))
def test_255_as_ignore_is_an_option(read, mask):
    voc = indexed(mask, BLACK, (128, 0, 0), *[BLACK] * 253, (224, 224, 192))
    for picture in (mask, voc, np.dstack([mask] * 3), mask.astype(np.uint16)):
        assert np.array_equal(read(picture, ignore_255=True), mask)


@seeded
@given(mask=labels([0, 1, 2, 255]))
def test_several_classes_are_an_option(read, mask):
    assert np.array_equal(read(mask, num_classes=3), mask)


@pytest.mark.parametrize("suffix", [".bmp", ".tif", ".gif"])
def test_other_containers(read, sample, suffix):
    mask = sample("a")[1]
    for encoding in ("0/1", "0/255", "1-bit", "palette, white first", "red"):
        assert np.array_equal(read(LOSSLESS[encoding](mask), suffix), mask)


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
@pytest.mark.parametrize("ink", [WHITE, (255, 0, 0), (128, 128, 128)])
def test_lossy_masks_are_within_the_stated_tolerance(read, sample, suffix, ink):
    mask = sample("a")[1]
    assert iou(read(painted(mask, BLACK, ink), suffix), mask) >= (0.99 if ink == WHITE else 0.9)


def test_a_jpeg_saved_again_as_png(read, sample):
    mask, jpeg = sample("a")[1], io.BytesIO()
    painted(mask, BLACK, WHITE).save(jpeg, "JPEG")
    assert iou(read(Image.open(jpeg)), mask) >= 0.99


@pytest.mark.parametrize("ink", [WHITE, (255, 128, 0)])
def test_soft_edges_are_cut_at_half(read, sample, ink):
    mask = sample("a")[1]
    soft = cv2.GaussianBlur(np.array(painted(mask, BLACK, ink)), (3, 3), 0.6)
    assert iou(read(soft), mask) >= 0.99


@pytest.mark.parametrize(
    ("colours", "options", "message"),
    [
        ((0, 1, 255), {}, "0, 1, 255.*ignore_255"),
        ((0, 1, 2), {}, "0, 1, 2: which is crack.*classes"),
        ((0, 128, 255), {}, "0, 128, 255: which is crack"),
        ((1, 1, 2), {}, "1, 2: which is crack"),
        ((90, 90, 200), {}, "no black background"),
        ((BLACK, (255, 0, 0), (0, 255, 0)), {}, "several colours"),
        ((WHITE, WHITE, (255, 0, 0)), {}, "several colours.*invert"),
        ((0, 1, 3), {"num_classes": 3}, "value 3"),
        ((BLACK, BLACK, (255, 0, 0)), {"num_classes": 3}, "holds colours"),
        ((0, 0, 1), {"suffix": ".jpg"}, "compression.*PNG"),
    ],
)
def test_what_is_ambiguous_is_named(read, colours, options, message):
    stripes = np.repeat([[0, 0, 1, 2]], 9, axis=1).repeat(16, axis=0)
    with pytest.raises(FGOSError, match=rf"mask\.\w+ .*{message}"):
        read(painted(stripes, *colours), **options)


def test_an_inverted_mask_is_refused_and_a_close_up_is_not():
    line, close_up = np.zeros((2, 40, 40), np.uint8)
    line[18:21], close_up[8:32] = 1, 1
    for labels in (line, close_up):
        refuse_inverted("a.png", labels)
    for labels in (1 - line, np.ones_like(line), np.pad(1 - line, 8, constant_values=255)):
        with pytest.raises(FGOSError, match=r"a\.png looks inverted.*set invert"):
            refuse_inverted("a.png", labels)
    with pytest.raises(FGOSError, match="drop invert"):
        refuse_inverted("a.png", 1 - line, invert=True)
    refuse_inverted("a.png", 1 - line, crack_value=255)


def test_a_photograph_is_no_mask(read, sample):
    with pytest.raises(FGOSError, match="looks like a photograph"):
        read(sample("a")[0], ".jpg")


def test_crackforest_labels(tmp_path):
    savemat(tmp_path / "a.mat", {"groundTruth": {"Segmentation": np.uint8([[1, 2], [3, 4]])}})
    assert read_mask(tmp_path / "a.mat").tolist() == [[0, 1], [0, 0]]
    savemat(tmp_path / "b.mat", {"other": 1})
    with pytest.raises(FGOSError, match="b.mat has no readable groundTruth"):
        read_mask(tmp_path / "b.mat")


def test_probabilities_keep_their_scale(tmp_path):
    for pixels, full in ((np.uint8([[0, 51]]), 255), (np.uint16([[0, 51]]), 65535)):
        Image.fromarray(pixels).save(tmp_path / "p.png")
        assert np.allclose(read_probability(tmp_path / "p.png"), pixels / full)
    Image.fromarray(np.float32([[-3, 2]])).save(tmp_path / "logits.tif")
    with pytest.raises(FGOSError, match="not probabilities"):
        read_probability(tmp_path / "logits.tif")


@seeded
@given(mask=labels([0, 1, 2, 255]))
def test_resizing_undoes_an_enlargement_and_invents_no_label(mask):
    assert np.array_equal(resize_mask(mask.repeat(3, 0).repeat(2, 1), mask.shape), mask)
    assert set(np.unique(resize_mask(mask, (7, 31)))) <= set(np.unique(mask))
