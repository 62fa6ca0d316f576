import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fgos import Detector

SCRIPT = Path(__file__).parents[2] / "tools" / "evaluate_general.py"


class DarkIsCrack(Detector):
    """Stands in for a network, so that the right scores can be worked out."""

    def __init__(self, weights, scales, threshold, **opinion):
        super().__init__(weights, scales, 0.5, second_opinion=False)
        self._max_gap_px = None

    def probability(self, source):
        return 255 - source.picture()[..., 0]


@pytest.fixture
def tool():
    spec = importlib.util.spec_from_file_location("evaluate_general", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def score(tool, tmp_path):
    picture, mask = np.full((160, 128), 255, np.uint8), np.zeros((160, 128), np.uint8)
    picture[4:8], mask[4:8] = 0, 255
    picture[100:108, 40:48] = 90  # a stain, at a probability of 0.65
    picture[130:132, 90:92] = 0  # a speck, too small to report
    for name in ("DeepCrack", "CrackMap", "CrackForest"):
        for split in ("train", "val", "test"):
            for kind, array in (("img", picture), ("lab", mask)):
                folder = tmp_path / name / f"{split}_{kind}"
                folder.mkdir(parents=True)
                Image.fromarray(array).save(folder / f"{split}.png")
    tool.Detector = DarkIsCrack

    def run(split):
        out = tmp_path / "scores.json"
        options = ["--data-root", str(tmp_path), "--generated", "1", "--json", str(out)]
        assert tool.main(["--split", split, *options]) == 0
        return json.loads(out.read_text())

    return run


def test_validation_scores_and_sweeps_and_leaves_the_unseen_set_alone(score):
    result = score("val")
    assert list(result["cracks"]) == ["DeepCrack", "CrackMap"]
    cracks, crops = result["cracks"]["DeepCrack"], result["crack_free"]["DeepCrack crops"]
    assert cracks["metrics"]["F1"] == pytest.approx(100 * 1024 / (1024 + 64))
    counted = [cracks["metrics"][key] for key in ("rows", "false_rows", "recall_12px")]
    assert counted == [2, 1, 100]
    assert cracks["sweep"]["0.7"]["F1"] == 100
    assert crops["metrics"]["flagged_percent"] == pytest.approx(100 * 64 / 128**2)
    assert crops["metrics"]["false_cracks_per_image"] == 1
    assert crops["sweep"]["0.7"]["false_cracks_per_image"] == 0
    assert result["crack_free"]["generated"]["images"] == 1


def test_the_test_split_adds_all_of_crackforest_and_offers_no_sweep(score):
    cracks = score("test")["cracks"]
    assert cracks["CrackForest"]["images"] == 3 and cracks["CrackForest"]["metrics"]["clIoU"] > 90
    assert not any(scores["sweep"] for scores in cracks.values())


def test_missing_weights_are_named(tool, tmp_path, capsys):
    assert tool.main([str(tmp_path / "absent.pth")]) == 1
    assert "absent.pth" in capsys.readouterr().err
