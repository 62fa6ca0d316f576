"""The released weights file is also the check that format version 1 keeps loading."""

import numpy as np
from PIL import Image

from fgos.detection.shipped import SHIPPED_WEIGHTS
from fgos.inspection.pipeline import predict
from mmseg_fgos.datasets.synthetic import make_sample
from mmseg_fgos.engine.checkpoint import read_description


def test_the_file_is_small_and_states_its_terms():
    assert SHIPPED_WEIGHTS.stat().st_size <= 8e6
    assert read_description(SHIPPED_WEIGHTS)["licence"] == "non-commercial"


def test_a_generated_crack_is_found_with_no_options(tmp_path):
    image, label = make_sample(np.random.default_rng(5), (384, 512), True)
    Image.fromarray(image).save(tmp_path / "wall.png")
    inspection = predict(tmp_path / "wall.png", tmp_path / "out")
    found = np.array(Image.open(tmp_path / "out/masks/wall.png")) > 0
    assert 2 * (found & (label == 1)).sum() / (found.sum() + label.sum()) > 0.6
    assert "non-commercial" in inspection.report.read_text(encoding="utf-8")
