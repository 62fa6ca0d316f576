"""Files that a release wrote, without the residual blocks that the packaged configs now have."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmseg.apis import init_model

from fgos import FGOSError
from fgos.cli import main
from mmseg_fgos.engine.checkpoint.description import build_configured
from mmseg_fgos.engine.checkpoint.files import load_model
from mmseg_fgos.engine.checkpoint.fit import check_fit
from mmseg_fgos.engine.config.loading import load_config

RELEASED = Path(__file__).parent / "released"
CONFIG = RELEASED / "tiny.py"


@pytest.mark.parametrize("name", ["format1.pth", "format1.safetensors"])
@pytest.mark.parametrize(
    "load",
    [
        load_model,
        lambda path: load_model(path, load_config(CONFIG)),
        lambda path: init_model(CONFIG, str(path), device="cpu"),
    ],
    ids=["alone", "with a config", "by MMSegmentation"],
)
def test_weights_give_the_logits_that_they_gave(name, load):
    x = torch.arange(3 * 32 * 32.0).sin().view(1, 3, 32, 32)
    logits = load(RELEASED / name)(x).detach().numpy()
    np.testing.assert_allclose(logits, np.load(RELEASED / "format1_logits.npy"), atol=1e-4)


@pytest.mark.parametrize("name", ["format1.pth", "muon.pth"])
def test_a_run_is_tested_and_trained_on_but_not_resumed(name, tiny_data, tmp_path, capsys):
    last = shutil.copy(RELEASED / name, tmp_path / "last.pth")
    places = ["--data", str(tiny_data), "--work-dir", str(tmp_path)]
    assert main(["test", str(last), *places]) == 0
    assert main(["train", *places, "--resume"]) == 1
    assert "--from-weights" in capsys.readouterr().err
    assert main(["train", *places, "--from-weights", str(RELEASED / name), "--steps", "1"]) == 0


def test_half_a_residual_block_is_refused():
    model = build_configured(load_config(CONFIG))
    state = model.state_dict()
    del state["backbone.residuals.0.1.0.weight"]
    with pytest.raises(FGOSError, match="1 missing"):
        check_fit(model, state, "the file")


def test_a_config_can_still_swap_the_loss_by_its_type():
    options = {"model.decode_head.loss_decode": dict(type="DiceLoss")}
    head = build_configured(load_config(CONFIG, options=options)).decode_head
    assert type(head.loss_decode).__name__ == "DiceLoss"
