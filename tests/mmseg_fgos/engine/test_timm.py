import sys

import pytest
import torch

from fgos import FGOSError
from fgos.cli import main
from mmseg_fgos.engine.checkpoint.description import build_configured
from mmseg_fgos.engine.checkpoint.files import read_checkpoint
from mmseg_fgos.engine.config.loading import load_config


def test_a_pretrained_encoder_is_fetched_for_training_and_never_again(
    tiny_data, tmp_path, monkeypatch, capsys
):
    timm = pytest.importorskip("timm")
    pretrained = timm.create_model("resnet18").state_dict()
    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", lambda *a, **k: pretrained)
    data, best = ["--data", str(tiny_data), "--work-dir", str(tmp_path)], str(tmp_path / "best.pth")
    train = ["train", "timm_resnet18", *data, "--cfg-options", "train_dataloader.batch_size=2"]
    assert main([*train, "--steps", "1"]) == 0
    trained = read_checkpoint(best)["state_dict"]["backbone.timm_model.conv1.weight"]
    torch.testing.assert_close(trained, pretrained["conv1.weight"], atol=2e-4, rtol=0)

    def offline(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    photograph = str(next(tiny_data.glob("test_img/*")))
    for name, config in (("alone", []), ("configured", ["--config", "timm_resnet18"])):
        out = ["--out", str(tmp_path / name)]
        assert main(["predict", photograph, "--weights", best, *config, *out]) == 0
    assert main(["test", "timm_resnet18", best, *data]) == 0
    assert main([*train, "--steps", "2", "--resume"]) == 0
    assert main([*train, "--steps", "1"]) == 1
    assert "cannot build or fetch resnet18.a1_in1k: no network" in capsys.readouterr().err


def test_a_missing_timm_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(FGOSError, match=r"mmseg-fgos\[timm\]"):
        build_configured(load_config("timm_resnet18"))
