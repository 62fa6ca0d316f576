import base64
import io
import itertools
import json

import numpy as np
import pytest
from PIL import Image

from fgos import cli
from fgos.data.catalog import read_contents
from fgos.io.masks import read_mask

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


PERCENTS = [[100 * x / WIDTH, 100 * y / HEIGHT] for x, y in [(2, 3), (10, 3), (10, 7), (2, 7)]]
PAINTED = base64.b64encode(png(np.dstack([BOX * 200] * 4))).decode()


def label_studio(**value):
    result = {"id": "r", "original_width": WIDTH, "original_height": HEIGHT, "value": value}
    data = {"image": "/data/upload/1/0a1b2c3d-a.png"}
    return [{"data": data, "annotations": [{"result": [result]}]}]


def brush(mask):
    """Label Studio's code, with runs of one value and, for the first pixel, a run of several."""
    values = np.repeat(mask.ravel() * 255, 4)
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}" + "000011" + "0" * 32
    for value, run in itertools.groupby(values[4:]):
        bits += f"111{len(list(run)) - 1:016b}{value:08b}"
    return np.packbits(list(map(int, bits))).tolist()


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
        label_studio(polygonlabels=["crack"], points=PERCENTS),
        label_studio(brushlabels=["crack"], format="rle", rle=brush(BOX)),
        label_studio(bitmasklabels=["crack"], imageDataURL=f"data:image/png;base64,{PAINTED}"),
        label_studio(
            vectorlabels=["crack"], closed=True, vertices=[dict(x=x, y=y) for x, y in PERCENTS]
        ),
        [
            {
                "image": "s3://b/a.png",
                "annotation_id": 1,
                "label": [{"points": PERCENTS, "polygonlabels": ["crack"]}],
            }
        ],
        labelme(shape("mask", [[2, 3], [9, 6]], mask=base64.b64encode(png(BOX[3:, 2:])).decode())),
        labelme(POLYGON, imagePath="a.json"),
        labelme(POLYGON, imagePath="C:\\Users\\site\\renamed.JPG"),
        b"\xef\xbb\xbf" + json.dumps(labelme(POLYGON), indent=1).replace("\n", "\r\n").encode(),
        coco([[2, 3, 10, 3, 10, 7, 2, 7]]),
        coco([[2, 3, 6, 3, 6, 7, 2, 7], [6, 3, 10, 3, 10, 7, 6, 7]]),
        coco({"size": [HEIGHT, WIDTH], "counts": RUNS}),
        coco({"size": [HEIGHT, WIDTH], "counts": "k0480000000000000U2"}),
    ],
    ids=range(15),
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
    cracked, sound = read_contents(tmp_path / "out").pairs("val")
    assert cracked.image.read_bytes().endswith(b"valid")
    assert read_mask(cracked.mask).any() and not read_mask(sound.mask).any()


def test_one_cvat_file_finds_the_images_beside_its_folder(run, tmp_path):
    name = "annotations/instances_default.json"
    run({name: coco([[2, 3, 10, 3, 10, 7]]), "images/default/a.png": None}, source=name)
    assert len(read_contents(tmp_path / "out").pairs()) == 1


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
    corner = shape("polygon", [[0, 0], [1, 0], [1, 1], [0, 1]], "spall")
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
        (
            labelme({"label": "crack"}, imagePath="b.png"),
            "b.json, shape 1, lacks the field 'points'",
        ),
        (coco({"size": [HEIGHT, WIDTH], "counts": "k04800000"}, "b.png"), "does not fit"),
        (coco({"size": [HEIGHT, WIDTH], "counts": ""}, "b.png"), "does not fit"),
        (coco([[2, 3, 10, 3, 10, 7]]), "a is labelled twice"),
        (labelme(shape("line", [[1, 1], [1e12, 1]]), imagePath="b.png"), "far outside"),
        (labelme(POLYGON, imagePath="b.png", imageWidth=99), "drawn on 99x12"),
        (labelme(POLYGON), "has the name of b.png, but says that it labels a.png"),
        (coco([], "b.png"), "annotation 7 is a box"),
        (coco({"size": [HEIGHT, WIDTH], "counts": [5, 5]}, "b.png"), "does not fit"),
        (coco([[2, 3, 10, 3, 10, 7]], "gone.png"), "gone.png, which is not under"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_and_leaves_nothing_behind(run, tmp_path, labels, message):
    files = {"a.json": labelme(POLYGON), "a.png": None, "b.json": labels, "b.png": None}
    assert message in run(files, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_an_existing_folder_is_never_overwritten(run):
    files = {"a.json": labelme(POLYGON), "a.png": None}
    run(files)
    assert "exists and is not empty" in run(files, status=1)


YOLO = b"0 0.125 0.25 0.625 0.25 0.625 0.5833 0.125 0.5833\n"


def cvat(shapes, name="a.png", more=""):
    image = f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}" {more}>{shapes}</image>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{image}</annotations>'.encode()


CVAT_POLYGON = '<polygon label="crack" points="2,3;10,3;10,7;2,7"/>'
CVAT_MASK = (
    '<mask label="crack" rle="9, 8, 1, 8, 1, 8, 1, 8, 1" left="2" top="2" width="9" height="5"/>'
)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"data.yaml": b"names: [crack]", "labels/a.txt": YOLO}, ""),
        ({"data.yaml": b"names:\n  0: crack", "labels/a.txt": YOLO}, "data.yaml"),
        ({"labels/a.txt": b"\xef\xbb\xbf\r\n" + YOLO[:-1] + b" 0.9\r\n"}, "labels"),
        ({"images/a.txt": YOLO, "images/classes.txt": b"crack\n", "README.txt": b"Hello"}, ""),
        ({"annotations.xml": cvat(CVAT_POLYGON + '<tag label="wall"/>')}, ""),
        ({"annotations.xml": cvat(CVAT_MASK)}, "annotations.xml"),
        ({"images/a.json": labelme(POLYGON), "labels/a.txt": b"0 0 0 1 0 1 1"}, ""),
    ],
    ids=range(7),
)
def test_yolo_and_cvat_draw_the_same_mask(run, tmp_path, files, source):
    run({**files, "images/a.png": None}, source=source)
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), BOX)


@pytest.mark.parametrize("pattern", ["{split}/{kind}/a.{end}", "{kind}/{split}/a.{end}"])
def test_yolo_keeps_its_splits_and_names_its_classes(run, tmp_path, pattern):
    files = {"data.yaml": b"names: [crack, spall]"}
    for split in ("train", "valid"):
        files[pattern.format(split=split, kind="labels", end="txt")] = YOLO + b"1 0 0 1 0 1 1"
        files[pattern.format(split=split, kind="images", end="png")] = PHOTOGRAPH + split.encode()
    assert "not crack: the shapes labelled 'spall' (2)" in run(files, "--labels", "crack")
    assert (tmp_path / "out/val/images/a.png").read_bytes().endswith(b"valid")
    assert np.array_equal(read_mask(tmp_path / "out/val/masks/a.png"), BOX)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("labels/a.txt", b"0 0.5 0.5 0.2 0.2", "line 1 is a box"),
        ("labels/a.txt", YOLO + b"0 2 3 10 3 10 7", "line 2: '0 2 3 10 3 10 7' is not"),
        ("labels/a.txt", YOLO.replace(b".", b","), "line 1"),
        ("a.xml", cvat('<box label="crack"/>'), "shape 1 of a.png is a box"),
        ("a.xml", b"<annotations><track/></annotations>", "CVAT for images"),
        ("a.xml", cvat(CVAT_POLYGON)[:-9], "a.xml is malformed"),
        ("a.xml", b"<annotation><object/></annotation>", "holds no LabelMe"),
    ],
    ids=range(7),
)
def test_labels_without_outlines_are_refused(run, tmp_path, name, content, message):
    assert message in run({name: content, "a.png": None}, status=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("area", [20, 50])
def test_a_coco_line_is_not_filled(run, tmp_path, area):
    labels = coco([[1, 1, 8, 11, 15, 1]])
    labels["annotations"][0]["area"] = area
    output = run({"a.json": labels, "a.png": None}, "--line-width", "1")
    is_line = area == 20  # the triangle encloses 70
    assert ("Lines drawn" in output) == is_line
    assert read_mask(tmp_path / "out/masks/a.png")[4, 8] != is_line


def coco_triangle(area):
    labels = coco([[1, 1, 8, 11, 15, 1]])
    labels["annotations"][0]["area"] = area
    return labels


@pytest.mark.parametrize(
    ("name", "plain", "ambiguous", "said"),
    [
        ("a.json", coco_triangle(70), coco_triangle(0), "area of 0 were filled"),
        ("labels/a.txt", YOLO, YOLO[:-1] + b" 0.9", "may be cut short"),
        ("a.xml", cvat(CVAT_POLYGON), cvat(CVAT_POLYGON + '<tag label="wet"/>'), "tag 'wet'"),
    ],
    ids=["coco", "yolo", "cvat"],
)
def test_what_was_assumed_or_unused_is_said(run, tmp_path, name, plain, ambiguous, said):
    assert "Warning" not in run({name: plain, "images/a.png": None})
    (tmp_path / "out").rename(tmp_path / "first")
    output = run({name: ambiguous})
    assert said in output and "a.png" in output


def test_each_stray_shape_is_named_and_stops_nothing(run, tmp_path):
    strays = [
        shape("polygon", [[5, 9]]),
        shape("point", [[1, 1]]),
        shape("line", [[30, 1], [40, 1]]),
    ]
    files = {"a.json": labelme(POLYGON, *strays), "b.json": labelme(strays[0], imagePath="b.png")}
    output = run({**files, "a.png": None, "b.png": None, "notes.json": {}})
    assert all(f"a.json: shape {number}" in output for number in (2, 3, 4))
    assert "no usable shape" in output and "notes.json" in output
    assert [pair.image.name for pair in read_contents(tmp_path / "out").pairs()] == ["a.png"]
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), BOX)


@pytest.mark.parametrize(("choice", "cracked"), [("name", "2"), ("path", "3")])
def test_renumbered_pairs_need_a_choice(run, tmp_path, choice, cracked):
    files = {"2.json": labelme(POLYGON, imagePath="3.png"), "3.json": labelme(imagePath="2.png")}
    files |= {"2.png": None, "3.png": None}
    assert "--pair-by" in run(files, status=1)
    run(files, "--pair-by", choice)
    assert [p.stem for p in (tmp_path / "out/masks").iterdir() if read_mask(p).any()] == [cracked]


def test_another_encoding_is_an_option(run, tmp_path):
    labels = labelme({**POLYGON, "label": "裂缝"}, imageData=base64.b64encode(PHOTOGRAPH).decode())
    files = {"a.json": json.dumps(labels, ensure_ascii=False).encode("gbk")}
    assert "--encoding" in run(files, status=1)
    assert "is unknown" in run(files, "--encoding", "hex", status=1)
    run(files, "--encoding", "gbk", "--labels", "裂缝")
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), BOX)


def test_text_files_that_label_no_photograph_are_named(run):
    files = {"a.png": None, "a.txt": YOLO, "lost.txt": YOLO, "val.txt": b"./a.png\n"}
    printed = run(files | {"README.txt": b"Hello", "classes.txt": b"crack\n"})
    assert "lost.txt" in printed and "val.txt" in printed
    assert "README" not in printed and "classes.txt" not in printed


def test_yolo_labels_with_their_names_in_a_capitalised_folder(run, tmp_path):
    files = {"Images/a.png": None, "Labels/a.txt": YOLO, "Labels/labels.txt": b"crack\n"}
    run(files, "--labels", "crack", source="Labels")
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), BOX)


@pytest.mark.parametrize("kind", ["rectangle", "circle"])
@pytest.mark.parametrize(
    ("label", "flags", "filled"),
    [("crack", [], False), ("crack", ["--fill-boxes"], True), ("__ignore__", [], True)],
)
def test_a_frame_is_left_out_and_named_unless_asked_for(run, tmp_path, kind, label, flags, filled):
    labels = labelme(POLYGON, shape(kind, [[13, 9], [14, 10]], label))
    output = run({"a.png": None, "a.json": labels}, *flags)
    assert ("shape 2 is a rectangle or a circle" in output) != filled
    assert np.array_equal(Image.open(tmp_path / "out/masks/a.png"), BOX * 255) != filled


def test_label_studios_shapes_are_stretched_to_a_portrait_photograph(run, tmp_path):
    file, exif = io.BytesIO(), Image.Exif()
    exif[274] = 6
    Image.new("RGB", (WIDTH, HEIGHT)).save(file, "JPEG", exif=exif)
    labels = coco([[4, 3, 12, 3, 12, 6, 4, 6]], "a.jpg")
    assert "on its side" in run({"a.json": labels, "a.jpg": file.getvalue()}, status=1)
    run({"a.json": labels | {"info": {"contributor": "Label Studio"}}})
    expected = np.zeros((WIDTH, HEIGHT), np.uint8)
    expected[4:8, 3:9] = 1
    assert np.array_equal(read_mask(tmp_path / "out/masks/a.png"), expected)


def test_a_task_that_nobody_finished_is_not_free_of_cracks(run, tmp_path):
    tasks = label_studio(polygonlabels=["crack"], points=PERCENTS)
    for name, annotations in (
        ("b c", [{"result": []}]),
        ("d", []),
        ("e", [{"result": [], "was_cancelled": True}]),
    ):
        address = f"/data/local-files/?d=site/{name.replace(' ', '%20')}.png"
        tasks.append({"data": {"photo": address}, "annotations": annotations})
    photographs = dict.fromkeys(["a.png", "b c.png", "d.png", "e.png"])
    assert "want of labels" in run({"tasks.json": tasks, **photographs})
    assert {path.stem for path in (tmp_path / "out/masks").iterdir()} == {"a", "b c"}


def test_an_open_outline_with_no_area_is_a_line(run):
    labels = coco([[1, 1, 4, 5, 8, 7, 12, 5, 15, 1]])
    labels["annotations"][0]["area"] = 0
    assert "Lines drawn" in run({"a.json": labels, "a.png": None})


def test_namesakes_in_one_folder_are_not_told_apart_by_folder(run):
    assert "Move the other away" in run({"a.png": None, "a.jpg": None, "a.txt": YOLO}, status=1)
