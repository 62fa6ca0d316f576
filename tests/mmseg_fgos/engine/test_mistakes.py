import json
import shutil

import pytest
import torch
from PIL import Image, ImageOps

from fgos import cli
from fgos.errors import FGOSError
from mmseg_fgos.engine.checkpoint.files import load_model
from mmseg_fgos.engine.config.edits import set_data
from mmseg_fgos.engine.testing import scoring
from mmseg_fgos.engine.testing.results import result_path, write_result


def fgos(*arguments):
    return cli.main([str(argument) for argument in arguments])


@pytest.fixture
def data(tiny_data, tmp_path):
    return shutil.copytree(tiny_data, tmp_path / "data")


def test_inverted_labels_are_not_scored(data, trained, tmp_path, capsys):
    shutil.copytree(data / "test_lab", tmp_path / "perfect")
    for path in (data / "test_lab").iterdir():
        ImageOps.invert(Image.open(path).convert("L")).save(path)
    test = ["test", trained / "best.pth", "--data", data, "--work-dir", tmp_path]
    for command in (test, ["score", tmp_path / "perfect", data / "test_lab"]):
        assert fgos(*command) == 1
        assert "look inverted" in capsys.readouterr().err
        assert fgos(*command, "--invert") == 0


def test_a_split_without_cracks_can_be_scored(data, trained, tmp_path):
    for path in list((data / "test_img").iterdir()):
        for name in (path.stem, f"copy_{path.stem}"):
            Image.open(path).save(data / "test_img" / f"{name}.jpg")
            Image.new("L", Image.open(path).size).save(data / "test_lab" / f"{name}.png")
    assert fgos("test", trained / "best.pth", "--data", data, "--work-dir", tmp_path) == 0


def test_each_checkpoint_has_its_own_result(cfg, trained, tmp_path):
    other = tmp_path / "other" / "best.pth"
    other.parent.mkdir()
    shutil.copy(trained / "last.pth", other)
    files = [trained / "best.pth", trained / "last.pth", other]
    results = [scoring.test(cfg, file, tmp_path) for file in files]
    paths = [result_path(tmp_path, result) for result in results]
    assert [path.name for path in paths[:2]] == ["test_256.json", "test_256_last.json"]
    assert [json.loads(path.read_text()) for path in paths] == results


def test_a_retrained_checkpoints_result_takes_the_name_and_keeps_the_earlier(tmp_path):
    names = dict(checkpoint="best.pth", split="test", resolution="256", tta=False)
    for digest in "aab":
        write_result(tmp_path, dict(names, checkpoint_sha256=digest, metrics={}))
    stored = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("*.json"))]
    assert [result["checkpoint_sha256"] for result in stored] == ["b", "a"]


@pytest.mark.parametrize(
    "outputs",
    [
        dict(out="data/test_lab"),
        dict(show_dir="data/test_img"),
        dict(out="data/train_lab"),
        dict(out="link"),
        dict(show_dir="backup"),
        dict(out="x", show_dir="x"),
    ],
)
def test_no_output_replaces_a_label_or_photograph(cfg, data, trained, tmp_path, outputs):
    set_data(cfg, data)
    shutil.copytree(data / "test_lab", tmp_path / "backup")
    (tmp_path / "link").symlink_to(data / "test_lab")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    folders = {name: tmp_path / folder for name, folder in outputs.items()}
    with pytest.raises(FGOSError, match="another --"):
        scoring.test(cfg, trained / "best.pth", tmp_path / "work", **folders)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.png")} == before


def test_renamed_training_photographs_in_a_test_are_named(
    cfg, data, weights_file, tmp_path, capsys
):
    for kind in ("img", "lab"):
        source = min((data / f"train_{kind}").iterdir())
        source.rename(data / f"test_{kind}" / f"renamed{source.suffix}")
    set_data(cfg, data)
    (name,) = scoring.test(cfg, weights_file, tmp_path)["seen_in_training"]
    assert name.startswith("renamed")
    assert "1 of the 4 scored photographs" in capsys.readouterr().out


def test_a_run_is_not_resumed_on_other_photographs(tiny_config, data, trained, tmp_path, capsys):
    shutil.copy(trained / "last.pth", tmp_path)
    for kind in ("val_img", "val_lab"):
        min((data / kind).iterdir()).unlink()
    assert fgos("train", tiny_config, "--data", data, "--work-dir", tmp_path, "--resume") == 1
    assert "other photographs" in capsys.readouterr().err


def test_unpaired_files_are_named_beside_split_lists(data, capsys, monkeypatch):
    monkeypatch.chdir(data.parent)
    assert fgos("check", data, "--write-splits", data / "splits") == 0
    Image.new("RGB", (8, 8)).save(data / "train_img" / "forgotten.jpg")
    assert fgos("check", data) == 0
    assert "forgotten" in capsys.readouterr().out


def test_a_config_describes_plain_weights(tiny_config, trained, tmp_path):
    state, plain = load_model(trained / "best.pth").state_dict(), tmp_path / "plain.pth"
    torch.save(dict(state), plain)
    assert fgos("export", tiny_config, plain, "--out", tmp_path / "w.safetensors") == 0
    assert load_model(tmp_path / "w.safetensors").state_dict().keys() == state.keys()
    options = ["--from-weights", plain, "--epochs", 1, "--work-dir", tmp_path]
    assert fgos("train", tiny_config, *options) == 0


@pytest.mark.parametrize("command", [["train", "fgos_tut"], ["compare"]])
def test_an_option_without_its_equals_sign_is_a_usage_error(command, capsys):
    with pytest.raises(SystemExit):
        fgos(*command, "--cfg-options", "train_dataloader.batch_size", 8)
    assert "KEY=VALUE pairs" in capsys.readouterr().err


def test_sliding_windows_need_their_sizes(tiny_config, trained, capsys):
    option = ["--cfg-options", "model.test_cfg.mode=slide"]
    assert fgos("test", tiny_config, trained / "best.pth", *option) == 1
    assert "crop_size" in capsys.readouterr().err
