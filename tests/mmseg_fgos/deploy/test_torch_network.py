from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fgos
from fgos import Detector, FGOSError
from fgos.io.files import file_digest
from mmseg_fgos.deploy.benchmark import build
from mmseg_fgos.deploy.runtime import make_runner
from mmseg_fgos.engine.checkpoint.description import describe
from mmseg_fgos.engine.checkpoint.files import load_model
from mmseg_fgos.engine.config.loading import load_config

RELEASED = Path(__file__).parents[1] / "engine" / "released"
RGB = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


@pytest.mark.parametrize("name", ["format1.pth", "format1.safetensors"])
def test_weights_of_the_first_release_predict_under_the_settings_they_had(tmp_path, name):
    weights = RELEASED / name
    rgb = np.tile(RGB, (4, 4, 1))
    levels = np.rint(make_runner(load_model(weights))(rgb[None])[0] * 255)
    middle = (np.median(levels) + 0.5) / 255
    Image.fromarray(rgb).save(tmp_path / "wall.png")
    options = dict(weights=weights, threshold=middle, min_area=1)
    (result,) = fgos.predict(tmp_path / "wall.png", tmp_path / "out", **options).results
    mask = np.array(Image.open(result.path("mask"))) > 0
    assert mask.any() and np.array_equal(mask, levels > 255 * middle)
    # Stored results are reused only while these stay as they were.
    assert Detector(weights, None, None).settings == {
        "weights": name,
        "weights_sha256": file_digest(weights),
        "licence": None,
        "scale": "auto",
        "threshold": 0.5,
    }


def test_a_custom_backbone_predicts_with_its_config(tmp_path, save):
    config = tmp_path / "mine.py"
    config.write_text(
        '_base_ = "fgos_u_deepcrack"\n'
        'custom_imports = dict(imports=["strided_backbone"])\n'
        'model = dict(backbone=dict(_delete_=True, type="MyBackbone", source="timm/my.net"))\n'
    )
    (tmp_path / "strided_backbone.py").write_text(
        "from mmseg.registry import MODELS\n"
        "from torch import nn\n"
        "@MODELS.register_module()\n"
        "class MyBackbone(nn.Conv2d):\n"
        "    def __init__(self, source):\n"
        "        super().__init__(3, 16, 2, 2)\n"
        "    def forward(self, x):\n"
        "        return [super().forward(x)]\n"
    )
    cfg = load_config(config)
    model = build(cfg)
    model.description = describe(cfg)
    checkpoint = save(model, tile=64, threshold=0.25)
    with pytest.raises(FGOSError, match="config"):
        Detector(checkpoint)
    detector = Detector(checkpoint, config=config)
    assert (detector.tile, detector.threshold) == ((64, 64), 0.25)
    expected = make_runner(model)(RGB[None])[0] * 255
    assert abs(detector(RGB).probability - expected).max() < 0.51
