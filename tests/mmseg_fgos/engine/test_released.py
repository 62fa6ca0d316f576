"""Files that a release wrote, without the residual blocks that the packaged configs now have."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmseg.apis import init_model

from fgos import FGOSError
from fgos.cli import main
from mmseg_fgos.engine import run
from mmseg_fgos.engine.checkpoint import check_fit, load_model, read_checkpoint
from mmseg_fgos.engine.config import load_config, set_epochs
from mmseg_fgos.engine.description import build_configured

RELEASED = Path(__file__).parent / "released"
CONFIG = RELEASED / "tiny.py"
pytestmark = pytest.mark.filterwarnings("ignore:.*trained with other settings")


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


def test_a_run_is_tested_and_resumed(tiny_data, tmp_path):
    cfg = load_config(CONFIG, data_root=tiny_data)
    last = shutil.copy(RELEASED / "format1.pth", tmp_path / "last.pth")
    assert run.test(cfg, last, tmp_path)["images"] == 3
    set_epochs(cfg, 2)
    run.train(cfg, tmp_path, resume=True)
    before, after = read_checkpoint(RELEASED / "format1.pth"), read_checkpoint(last)
    assert after["state_dict"].keys() == before["state_dict"].keys()
    assert after["optimizer"]["state"][0]["step"] == 2 * before["optimizer"]["state"][0]["step"]


@pytest.mark.parametrize("options", [[], ["--from-weights"]])
def test_a_run_on_a_folder_resumes_with_the_recipe_that_was_the_default(
    tiny_data, tmp_path, options
):
    last = shutil.copy(RELEASED / "muon.pth", tmp_path / "last.pth")
    command = ["train", "--data", tiny_data, "--work-dir", tmp_path, "--resume", *options]
    for epochs in (2, 3):  # the second time, from a file of this release
        assert main([*map(str, command), "--epochs", str(epochs)]) == 0
    before, after = (read_checkpoint(path)["optimizer"] for path in (RELEASED / "muon.pth", last))
    assert [g["params"] for g in after["param_groups"]] == [before["param_groups"][0]["params"]]
    # What AdamW steps has a second moment, and what Muon steps has none.
    kinds = [{i: "exp_avg_sq" in s for i, s in o["state"].items()} for o in (before, after)]
    assert kinds[0] == kinds[1] and len(set(kinds[0].values())) == 2
    assert max(state["step"] for state in after["state"].values()) == 3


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
