import json

import numpy as np
import pytest
import torch

from fgos import Detector
from fgos.cli import main
from mmseg_fgos.engine.checkpoint.files import read_checkpoint, read_description
from mmseg_fgos.engine.training.finetune import find_mistakes


@pytest.fixture
def fine_tune(write_pairs, tmp_path):
    """Return a function that fine-tunes on new pairs, and gives best.pth and the splits."""

    def run(weights, pairs, *options):
        data = write_pairs("abcdefghijkl"[:pairs], root="my cracks")
        command = ["train", "--data", data, "--from-weights", weights, "--work-dir", tmp_path]
        assert main([*map(str, command), *options]) == 0
        return tmp_path / "best.pth", json.loads(next(tmp_path.glob("*/splits.json")).read_text())

    return run


def test_four_pairs_all_train_and_the_base_models_settings_stay(fine_tune, weights_file, capsys):
    best, splits = fine_tune(weights_file, 4, "--steps", "3")
    assert len(splits["train"]) == 4
    output = capsys.readouterr().out
    assert "a sixth of each" in output and "before   after" in output and "non-commercial" in output

    base, tuned = read_description(weights_file), read_description(best)
    for key in ("tile", "input_size", "threshold", "licence", "credit"):
        assert tuned[key] == base[key]
    assert Detector(best).sizes((3000, 4000)) == Detector(weights_file).sizes((3000, 4000))

    before, after = (read_checkpoint(path)["state_dict"] for path in (weights_file, best))
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert "backbone.stem.0.weight" in changed
    assert not [name for name in changed if "running" in name]


def test_a_fine_tune_of_a_shipped_model_keeps_its_second_opinion(fine_tune):
    best, _ = fine_tune("open", 2, "--steps", "1")
    assert Detector(best).second_opinion.files == Detector("open").second_opinion.files


def test_a_dozen_pairs_are_scored_on_whole_photographs(fine_tune, trained, capsys):
    best, splits = fine_tune(trained / "best.pth", 12, "--epochs", "1")
    assert len(splits["train"]) == 9
    assert "9 photographs, and scored on 3 others" in capsys.readouterr().out
    tuned = read_description(best)
    assert tuned["input_size"] == [64, 64] and "tile" not in tuned
    assert tuned["threshold"] == 0.5 and "validated_threshold" in tuned  # too few to overrule it


def test_a_model_of_whole_pictures_tuned_on_crops_records_their_size(fine_tune, trained):
    best, _ = fine_tune(trained / "best.pth", 2, "--dataset", "folder_crops", "--steps", "1")
    assert [read_description(best)[key] for key in ("tile", "input_size")] == [[256, 256], None]


def test_mistakes_are_false_and_missed_cracks_but_not_other_widths():
    label, mask = np.zeros((60, 40), np.uint8), np.zeros((60, 40), bool)
    label[10], mask[8:13] = 1, True  # found, too wide
    label[25], mask[40] = 1, True  # missed, and false
    label[50:], mask[55] = 255, True  # not labelled
    assert {row for row, _ in find_mistakes(mask, label)} == {25, 40}
