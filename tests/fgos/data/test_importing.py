import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from fgos import cli
from fgos.io.masks import read_mask
from mmseg_fgos.datasets import CrackFolderDataset

HEIGHT, WIDTH = 12, 16
BOX = np.zeros((HEIGHT, WIDTH), np.uint8)
BOX[3:7, 2:10] = 1
# Down the columns: background first, then 4 on and 8 off in each of the box's 8 columns.
RUNS = [27, *[4, 8] * 7, 4, 77]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


PHOTOGRAPH = png(np.full((HEIGHT, WIDTH, 3), 150, np.uint8))


def shape(kind, points, label="crack", **extra):
    return {"label": label, "shape_type": kind, "points": points, **extra}


POLYGON = shape("polygon", [[2, 3], [9, 3], [9, 6], [2, 6]])


def labelme(*shapes, **fields):
    size = {"imageHeight": HEIGHT, "imageWidth": WIDTH}
    return {"shapes": shapes, "imagePath": "a.png", "imageData": None, **size, **fields}


def coco(segmentation, *names):
    images = [
        {"id": index, "file_name": name, "height": HEIGHT, "width": WIDTH}
        for index, name in enumerate(names or ["a.png"])
    ]
    return {
        "categories": [{"id": 0, "name": "cracks"}, {"id": 1, "name": "crack"}],
        "images": images,
        "annotations": [{"id": 7, "image_id": 0, "category_id": 1, "segmentation": segmentation}],
    }


@pytest.fixture
def run(tmp_path, capsys):
    """Write files (None stands for a photograph), import them, and give the output or error."""

    def write_and_import(files, *flags, source="", status=0):
        for name, content in files.items():
            path = tmp_path / "in" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            path.write_bytes(PHOTOGRAPH if content is None else data)
        paths = str(tmp_path / "in" / source), "--out", str(tmp_path / "out")
        assert cli.main(["import", *paths, *flags]) == status
        return "".join(capsys.readouterr())

    return write_and_import


@pytest.mark.parametrize(
    "labels",
    [
        labelme(POLYGON),
        labelme({**POLYGON, "shape_type": None}, {**POLYGON, "label": "Crack "}),
        labelme(shape("rectangle", [[9, 6], [2, 3]])),
        labelme(shape("mask", [[2, 3], [9, 6]], mask=base64.b64encode(png(BOX[3:, 2:])).decode())),
        labelme(POLYGON, imagePath="C:\\Users\\site\\renamed.JPG"),
        b"\xef\xbb\xbf" + json.dumps(labelme(POLYGON), indent=1).replace("\n", "\r\n").encode(),
        coco([[2, 3, 10, 3, 10, 7, 2, 7]]),
        coco([[2, 3, 6, 3, 6, 7, 2, 7], [6, 3, 10, 3, 10, 7, 6, 7]]),
        coco({"size": [HEIGHT, WIDTH], "counts": RUNS}),
        coco({"size": [HEIGHT, WIDTH], "counts": "k0480000000000000U2"}),
    ],
    ids=range(10),
)
def test_every_form_draws_the_same_mask(run, tmp_path, labels):
    run({"a.json": labels, "a.png": None})
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), BOX)
    assert (tmp_path / "out/images/a.png").read_bytes() == PHOTOGRAPH


def test_line_strips_take_a_width_and_embedded_photographs_are_used(run, tmp_path):
    line = shape("linestrip", [[0, 5], [8, 5], [15, 5]])
    labels = labelme(line, imageData=base64.b64encode(PHOTOGRAPH).decode())
    output = run({"a.json": labels, "other.png": None}, "--line-width", "5")
    assert (read_mask(tmp_path / "out/masks/a.png").sum(axis=0) == 5).all()
    assert (tmp_path / "out/images/a.png").read_bytes() == PHOTOGRAPH
    assert "5 px wide" in output and "other.png" in output


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("SPLIT/_annotations.coco.json", "SPLIT"),
        ("annotations/instances_SPLIT.json", "images/SPLIT"),
    ],
    ids=["roboflow", "cvat"],
)
def test_exports_keep_their_splits(run, tmp_path, labels, images):
    files = {}
    for split in ("Train", "valid", "test"):
        files[labels.replace("SPLIT", split)] = coco([[2, 3, 10, 3, 10, 7]], "a.png", "b.png")
        files[f"{images}/a.png".replace("SPLIT", split)] = PHOTOGRAPH + split.encode()
        files[f"{images}/b.png".replace("SPLIT", split)] = None
    assert "Empty masks, which count as free of cracks: 3" in run(files)
    cracked, sound = CrackFolderDataset(tmp_path / "out", "val").pairs
    assert cracked.image.read_bytes().endswith(b"valid")
    assert read_mask(cracked.mask).any() and not read_mask(sound.mask).any()


def test_one_cvat_file_finds_the_images_beside_its_folder(run, tmp_path):
    name = "annotations/instances_default.json"
    run({name: coco([[2, 3, 10, 3, 10, 7]]), "images/default/a.png": None}, source=name)
    assert len(CrackFolderDataset(tmp_path / "out", "all")) == 1


def test_namesakes_are_kept_apart(run, tmp_path):
    files = {"a.json": labelme(POLYGON), "a.png": None}
    run({f"{site}/{name}": content for site in "xy" for name, content in files.items()})
    assert sorted(p.name for p in (tmp_path / "out/masks").iterdir()) == ["x_a.png", "y_a.png"]


@pytest.mark.parametrize(
    ("flags", "options", "spall"),
    [
        (["--labels", "crack"], {}, 0),
        (["--labels", "crack", "spall"], {}, 1),
        (["--classes", "background", "crack", "spall"], {"num_classes": 3}, 2),
    ],
)
def test_several_labels_need_a_choice(run, tmp_path, flags, options, spall):
    corner = shape("rectangle", [[0, 0], [1, 1]], "spall")
    unsure = shape("rectangle", [[15, 11], [15, 11]], "__ignore__")
    files = {"a.json": labelme(POLYGON, corner, unsure), "a.png": None}
    assert "'crack' (1), 'spall' (1)" in run(files, status=1)
    assert "--ignore-255" in run(files, *flags)
    expected = BOX.copy()
    expected[:2, :2], expected[11, 15] = spall, 255
    mask = read_mask(tmp_path / "out/masks/a.png", ignore_255=True, **options)
    assert np.array_equal(mask, expected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (b'{"shapes": [', "b.json is malformed"),
        (labelme({"label": "crack"}, imagePath="b.png"), "b.json lacks the field 'points'"),
        (labelme(shape("point", [[1, 1]]), imagePath="b.png"), "covers no area"),
        (labelme(shape("line", [[1, 1], [1e12, 1]]), imagePath="b.png"), "far outside"),
        (labelme(POLYGON, imagePath="b.png", imageWidth=99), "drawn on 99x12"),
        (labelme(POLYGON), "a is labelled twice"),
        (coco([], "b.png"), "annotation 7 is a box"),
        (coco({"size": [HEIGHT, WIDTH], "counts": [5, 5]}, "b.png"), "does not fit"),
        (coco([[2, 3, 10, 3, 10, 7]], "gone.png"), "gone.png, which is not under"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_and_leaves_nothing_behind(run, tmp_path, labels, message):
    files = {"a.json": labelme(POLYGON), "a.png": None, "b.json": labels, "b.png": None}
    assert message in run(files, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_an_existing_folder_is_never_overwritten(run):
    files = {"a.json": labelme(POLYGON), "a.png": None}
    run(files)
    assert "exists and is not empty" in run(files, status=1)
