"""Label files, damaged at random: an import gives a sound dataset, or a message and nothing."""

import base64
import copy
import io
import json
import os
import random
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from fgos.data.catalog import read_contents
from fgos.data.importing.convert import import_labels
from fgos.errors import FGOSError
from fgos.io.decoding import image_size
from fgos.io.masks import read_mask

CASES = int(os.environ.get("FGOS_FUZZ_CASES", 60))


def png(height, width):
    file = io.BytesIO()
    Image.fromarray(np.full((height, width), 150, np.uint8)).save(file, "PNG")
    return file.getvalue()


PHOTOGRAPH = png(12, 16)
LABELME = {
    "shapes": [
        {"label": "crack", "shape_type": kind, "points": points, "mask": mask}
        for kind, points, mask in [
            ("polygon", [[2, 3], [9, 3], [9, 6]], None),
            ("linestrip", [[1, 1], [5, 9], [14, 2]], None),
            ("circle", [[5, 5], [7, 5]], None),
            ("rectangle", [[1, 1], [3, 3]], None),
            ("mask", [[2, 3], [5, 5]], base64.b64encode(png(3, 4)).decode()),
        ]
    ],
    "imagePath": "a.png",
    "imageData": base64.b64encode(PHOTOGRAPH).decode(),
    "imageHeight": 12,
    "imageWidth": 16,
}
COCO = {
    "categories": [{"id": 1, "name": "crack"}],
    "images": [{"id": 0, "file_name": "a.png", "height": 12, "width": 16}],
    "annotations": [
        {"id": 1, "image_id": 0, "category_id": 1, "area": 20, "segmentation": outline}
        for outline in [
            [[2, 3, 10, 3, 10, 7, 2, 7], [1, 1, 4, 1, 4, 3]],
            [[1, 1, 8, 11, 15, 1]],
            {"size": [12, 16], "counts": [27, 4, 161]},
            {"size": [12, 16], "counts": "k0480000000000000U2"},
        ]
    ],
}
FORMATS = {
    "labelme": {"a.json": LABELME, "a.png": PHOTOGRAPH},
    "embedded": {"a.json": LABELME},
    "coco": {"a.json": COCO, "a.png": PHOTOGRAPH},
    "yolo": {
        "data.yaml": "train: images\nnames:\n  0: crack\n",
        "labels/a.txt": "0 0.1 0.2 0.6 0.2 0.6 0.6\n0 0.5 0.5 0.2 0.2\n",
        "images/a.png": PHOTOGRAPH,
    },
    "cvat": {
        "a.xml": '<annotations><image name="a.png" width="16" height="12" subset="train">'
        '<polygon label="crack" z_order="1" points="2,3;10,3;10,7"/>'
        '<polyline label="crack" points="1,1;9,9"/>'
        '<mask label="crack" rle="1, 4, 1" left="2" top="2" width="3" height="2"/>'
        "</image></annotations>",
        "a.png": PHOTOGRAPH,
    },
}
ODD = [
    *(None, True, 0, -1, 1, 0.5, 159, 1e9, 10**30, 1e308, float("nan"), float("inf")),
    *("", "7", "..", "/", "a" * 300, "\0", "\ud800", "a.json", "__ignore__", "_background_", "²"),
    *([], [[]], [1], [[1]], [[1, 2]], [None, None], [[1, 2, 3]], {}, {"a": 1}),
]


def damage_json(content, rng):
    content = node = copy.deepcopy(content)
    while node:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85:
            node = node[key]
            continue
        if rng.random() < 0.2:
            del node[key]
        elif isinstance(node[key], str) and rng.random() < 0.5:
            node[key] = damage_text(node[key], rng)
        else:
            node[key] = copy.deepcopy(rng.choice(ODD))
        break
    return content


def damage_text(text, rng):
    if rng.random() < 0.5 and (words := list(re.finditer(r"[\w.]+", text))):
        start, end = rng.choice(words).span()
        return text[:start] + str(rng.choice(ODD)) + text[end:]
    start = rng.randrange(len(text) + 1)
    new = rng.choice(["", "", "0", "o", "A", "-", " ", "\n", ",", "<", "[", "&a", "*a"])
    return text[:start] + new + text[start + rng.choice([0, 1, 1, 4, 999]) :]


def try_import(folder, files):
    for name, content in files.items():
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        (folder / "in" / name).write_bytes(data)
    try:
        done = import_labels(folder / "in", folder / "out")
    except FGOSError as error:
        assert str(folder / "in") in str(error) or "several labels" in str(error)
        assert [path.name for path in folder.iterdir()] == ["in"]
        return False
    contents = read_contents(folder / "out")
    assert not contents.problems and len(contents.pairs()) == done.pairs.total()
    for pair in contents.pairs():
        assert read_mask(pair.mask, ignore_255=done.has_ignore).shape == image_size(pair.image)
    shutil.rmtree(folder / "out")
    return True


def damaged(kind, seed):
    rng, files = random.Random(seed), dict(FORMATS[kind])
    for _ in range(rng.choice([1, 1, 2, 4])):
        name = rng.choice([name for name in files if not name.endswith(".png")])
        damage = damage_json if isinstance(files[name], dict) else damage_text
        files[name] = damage(files[name], rng)
    return files


@pytest.mark.parametrize("kind", FORMATS)
def test_damage_gives_a_dataset_or_a_message(tmp_path, kind):
    assert try_import(tmp_path, FORMATS[kind])
    outcomes = {try_import(tmp_path, damaged(kind, seed)) for seed in range(CASES)}
    assert outcomes == {True, False}


def test_a_mask_that_breaks_among_its_pixels_is_named(tmp_path, break_png):
    shape = LABELME["shapes"][-1] | {"mask": base64.b64encode(break_png(png(3, 4))).decode()}
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text(json.dumps(LABELME | {"shapes": [shape]}))
    with pytest.raises(FGOSError, match="a.json, shape 1.*its mask is damaged"):
        import_labels(tmp_path / "in", tmp_path / "out")
