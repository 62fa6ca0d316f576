import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample
from PIL import Image

import fgos
from fgos import FGOSError
from fgos.cli import main
from fgos.detection.shipped import find_weights
from fgos.io.masks import read_probability
from fgos.scoring.folders import score_folders
from mmseg_fgos.datasets import CrackMapDataset
from mmseg_fgos.engine.checkpoint.files import load_model, read_checkpoint, read_description
from mmseg_fgos.engine.checkpoint.photographs import find_seen, stored_marks
from mmseg_fgos.engine.running.hooks.pictures import FALSE, FOUND, MISSED, draw_result
from mmseg_fgos.engine.testing import scoring
from mmseg_fgos.engine.testing.tta import CrackTTAModel


@pytest.mark.parametrize("resolution, size", [("256", (256, 256)), ("native", (64, 96))])
def test_the_result_its_maps_and_pictures(cfg, trained, tiny_data, tmp_path, resolution, size):
    folders = dict(out=tmp_path / "maps", show_dir=tmp_path / "pictures")
    result = scoring.test(cfg, trained / "best.pth", tmp_path, resolution=resolution, **folders)
    assert json.loads((tmp_path / f"test_{resolution}.json").read_text()) == result
    protocol = [result[key] for key in ("format_version", "split", "threshold", "images")]
    assert protocol == [1, "test", 0.5, 3]
    assert [read_probability(p).shape for p in folders["out"].glob("*.png")] == [size] * 3
    assert [Image.open(p).size for p in folders["show_dir"].glob("*.png")] == [
        (2 * size[1], size[0])
    ] * 3

    scores = tmp_path / "scores.json"
    main(["score", str(folders["out"]), str(tiny_data / "test_lab"), "--json", str(scores)])
    assert json.loads(scores.read_text())["metrics"] == pytest.approx(result["metrics"], abs=0.01)


def test_scores_are_given_at_the_checkpoints_threshold_too(cfg, trained, tiny_data, tmp_path):
    result = scoring.test(cfg, trained / "best.pth", tmp_path, out=tmp_path / "maps")
    validated = read_description(trained / "best.pth")["validated_threshold"]
    assert (result["threshold"], result["at_threshold"]["threshold"]) == (0.5, validated)
    expected = score_folders(tmp_path / "maps", tiny_data / "test_lab", threshold=validated)
    found = result["at_threshold"]["metrics"]
    assert found["F1"] != result["metrics"]["F1"]
    assert found == pytest.approx({name: expected["metrics"][name] for name in found}, abs=0.01)


def test_as_predict_scores_the_masks_of_predict(weights_file, tiny_data, tmp_path):
    command = ["test", weights_file, "--data", tiny_data, "--work-dir", tmp_path, "--as-predict"]
    assert main([*map(str, command), "--show-dir", str(tmp_path / "pictures")]) == 0
    (path,) = tmp_path.glob("test_predict*.json")
    found = json.loads(path.read_text())["metrics"]
    fgos.predict(tiny_data / "test_img", tmp_path / "result", weights=weights_file)
    expected = score_folders(tmp_path / "result" / "masks", tiny_data / "test_lab")["metrics"]
    assert found["F1"] > 0
    assert found == pytest.approx({name: expected[name] for name in found})


def test_a_checkpoint_alone_repeats_its_validation_scores(trained, tiny_data, tmp_path):
    best = trained / "best.pth"
    command = ["test", best, "--data", tiny_data, "--split", "val", "--work-dir", tmp_path]
    assert main([*map(str, command), "--resolution", "256"]) == 0
    metrics = json.loads((tmp_path / "val_256.json").read_text())["metrics"]
    validation = read_checkpoint(best)["meta"]["metrics"]
    assert {name: metrics[name] for name in validation} == pytest.approx(validation)


def test_validation_on_several_sets_is_scored_whole(cfg, trained, tmp_path):
    parts = [cfg.val_dataloader.dataset, cfg.test_dataloader.dataset]
    cfg.val_dataloader.dataset = dict(type="ConcatDataset", datasets=parts)
    assert scoring.test(cfg, trained / "best.pth", tmp_path, split="val")["images"] == 2 + 3


def test_a_whole_folder_is_scored_and_its_training_photographs_are_counted(cfg, trained, tmp_path):
    result = scoring.test(cfg, trained / "best.pth", tmp_path, split="all", resolution="native")
    assert (result["images"], len(result["seen_in_training"])) == (8 + 2 + 3, 8)


def test_a_config_for_another_architecture_is_an_error(cfg, trained, tmp_path):
    cfg.model.backbone.depths = (1, 1, 1, 2)
    with pytest.raises(FGOSError, match="best.pth is for another architecture"):
        scoring.test(cfg, trained / "best.pth", tmp_path)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("backbone.scan", "raster", "backbone.scan was aligned and is raster"),
        ("backbone.closing_gate", True, "closing_gate was None and is True"),
        ("neck.top_down", True, "neck.top_down"),
        ("data_preprocessor.bgr_to_rgb", False, "bgr_to_rgb"),
    ],
)
def test_other_settings_for_the_same_tensors_are_refused(
    cfg, trained, tmp_path, key, value, message
):
    cfg.model.backbone.update(scan="aligned", scan_backend="reference", asgp={})
    load_model(trained / "best.pth", cfg)
    cfg.merge_from_dict({f"model.{key}": value})
    with pytest.raises(FGOSError, match=message):
        scoring.test(cfg, trained / "best.pth", tmp_path, split="val")
    with pytest.raises(FGOSError, match=message):
        load_model(trained / "best.pth", cfg)


@pytest.mark.parametrize(("resolution", "pixels"), [("512", 512**2), ("40x30", 1200)])
def test_any_resolution_can_be_scored_at(cfg, trained, tmp_path, resolution, pixels):
    result = scoring.test(cfg, trained / "best.pth", tmp_path, split="val", resolution=resolution)
    assert sum(result["per_image"]["confusion"][0]) == pixels
    assert (tmp_path / f"val_{resolution}.json").is_file()


@pytest.mark.parametrize("resolution", ["0", "-5", "big", "512x", "99999", "1x2x3"])
def test_a_senseless_resolution_is_refused(cfg, trained, tmp_path, resolution):
    with pytest.raises(FGOSError, match="1 to 8192"):
        scoring.test(cfg, trained / "best.pth", tmp_path, resolution=resolution)


@pytest.mark.parametrize("name", ["general", "open"])
def test_the_shipped_weights_know_their_photographs(name, real_data):
    seen = stored_marks(read_checkpoint(find_weights(name))["meta"])
    assert len(seen["train"]) > 900
    for split in ("train", "test"):
        pairs = CrackMapDataset(real_data("CrackMap"), split).pairs
        assert bool(find_seen(pairs, seen, "all")[0]) == ((name, split) == ("general", "train"))


def test_tta_of_one_unflipped_view_changes_nothing(cfg, trained, tmp_path):
    del cfg.tta_pipeline[-1].transforms[0][1:]
    plain, tta = (scoring.test(cfg, trained / "best.pth", tmp_path, tta=on) for on in (False, True))
    assert tta["metrics"] == plain["metrics"]
    assert tta["curve"] == plain["curve"]


@pytest.mark.parametrize("channels", [1, 2])
def test_tta_averages_probabilities_and_keeps_the_unflipped_label(channels):
    def view(crack, flip):
        crack = torch.tensor([[crack]])
        output = crack if channels == 1 else torch.cat([1 - crack, crack]).log()
        label = torch.tensor([[[0, 1] if flip else [1, 0]]])
        fields = dict(seg_logits=PixelData(data=output), gt_sem_seg=PixelData(data=label))
        return SegDataSample(metainfo=dict(flip=flip), **fields)

    network = torch.nn.Module()
    network.test_step, network.decode_head = None, SimpleNamespace(threshold=0.5)
    (merged,) = CrackTTAModel(network).merge_preds(
        [[view([0.9, 0.1], True), view([0.3, 0.7], False)]]
    )
    output = merged.seg_logits.data
    probability = output[0] if channels == 1 else output.softmax(0)[1]
    assert probability[0].tolist() == pytest.approx([0.6, 0.4])
    assert merged.pred_sem_seg.data.tolist() == merged.gt_sem_seg.data.tolist() == [[[1, 0]]]


def test_pictures_colour_each_kind_of_error():
    predicted, label = np.array([[1, 1, 0, 0, 1]]), np.array([[1, 0, 1, 0, 255]])
    picture = draw_result(np.full((7, 9, 3), 50, np.uint8), predicted, label)
    grey = (50, 50, 50)
    assert list(map(tuple, picture[0])) == [*[grey] * 5, FOUND, FALSE, MISSED, grey, grey]
