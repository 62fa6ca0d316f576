import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader
from safetensors.torch import save_file

from fgos import FGOSError
from mmseg_fgos.engine.checkpoint.files import load_model, read_checkpoint, save_weights
from mmseg_fgos.engine.training import run


class Touch:
    """Creates a file if it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def edited(trained, tmp_path):
    """Return a function that saves best.pth after ``change(description, state_dict)``."""

    def edit(change):
        checkpoint = torch.load(trained / "best.pth", weights_only=True)
        description = json.loads(checkpoint["meta"]["description"])
        change(description, checkpoint["state_dict"])
        checkpoint["meta"]["description"] = json.dumps(description)
        torch.save(checkpoint, tmp_path / "edited.pth")
        return tmp_path / "edited.pth"

    return edit


@pytest.mark.parametrize("half, tolerance", [(False, 0), (True, 2e-2)])
def test_a_weights_file_gives_the_checkpoints_model(trained, tmp_path, half, tolerance):
    path = tmp_path / "model.safetensors"
    save_weights(trained / "best.pth", path, half=half, extra={"threshold": 0.4})
    original, copy = load_model(trained / "best.pth"), load_model(path)
    assert copy.description == {**original.description, "threshold": 0.4}
    assert (copy.description["format_version"], copy.description["input_size"]) == (1, [64, 64])
    assert not copy.training
    images = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(copy(images), original(images), atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["cut.pth", "cut.safetensors"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(trained, tmp_path, name, share):
    whole = trained / "best.pth"
    if name.endswith("safetensors"):
        save_weights(whole, whole := tmp_path / "whole.safetensors")
    content = whole.read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(FGOSError, match=f"{name} is truncated"):
        load_model(tmp_path / name)


def zero(path, start, length):
    content = bytearray(path.read_bytes())
    start = int(start * len(content))
    content[start : start + length] = bytes(len(content[start : start + length]))
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["w.pth", "w.safetensors"])
def test_one_changed_bit_is_noticed(trained, tmp_path, name):
    path = tmp_path / name
    (save_weights if name.endswith("tensors") else shutil.copy)(trained / "best.pth", path)
    content = bytearray(path.read_bytes())
    kernel = read_checkpoint(path)["state_dict"]["backbone.stem.0.weight"].numpy().tobytes()
    content[content.index(kernel)] ^= 1
    path.write_bytes(content)
    for load in (load_model, CheckpointLoader.load_checkpoint):
        with pytest.raises(FGOSError, match="damaged.*checksum"):
            load(str(path))


@pytest.mark.parametrize("start, length", [(0.5, 10**7), (0.3, 4096 * 2), (0.7, 2**16)])
def test_zeros_are_noticed_in_weights_without_a_checksum(tmp_path, start, length):
    generator = torch.Generator().manual_seed(0)
    state = {f"layer{i}": torch.randn(64, 300, 3, 3, generator=generator).half() for i in range(5)}
    state["starts_at_zero"] = torch.zeros(2, 256, 3, 3)
    state["layer1"][10:20] = 0  # pruned
    save_file(state, path := tmp_path / "old.safetensors")
    assert read_checkpoint(path)["state_dict"].keys() == state.keys()
    zero(path, start, length)
    with pytest.raises(FGOSError, match="zeros have replaced"):
        read_checkpoint(path)


def test_a_config_leaves_a_file_its_threshold_and_terms(cfg, edited):
    path = edited(lambda d, s: d.update(threshold=0.3, tile=48, licence="CC BY 4.0"))
    description = load_model(path, cfg).description
    assert [description[key] for key in ("threshold", "tile", "licence")] == [0.3, 48, "CC BY 4.0"]


def test_pickled_code_is_refused_and_not_run(tmp_path):
    torch.save({"state_dict": {}, "meta": Touch(tmp_path / "ran")}, tmp_path / "code.pth")
    with pytest.raises(FGOSError, match="could run code"):
        load_model(tmp_path / "code.pth")
    assert not (tmp_path / "ran").exists()


def test_an_embedded_config_is_not_run_on_resume(cfg, trained, tmp_path):
    checkpoint = torch.load(trained / "last.pth", weights_only=True)
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    checkpoint["meta"].update(config=code, cfg=code)
    torch.save(checkpoint, tmp_path / "last.pth")
    assert run.train(cfg, tmp_path, resume=True).is_file()
    assert not (tmp_path / "ran").exists()


def test_mmengines_own_checkpoints_load_again(tmp_path):
    logs = {"loss": HistoryBuffer([1.0, 3.0], [1, 1]), "best": np.float64(2)}
    torch.save({"state_dict": {"w": torch.ones(1)}, "message_hub": logs}, tmp_path / "stock.pth")
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / "stock.pth"))["message_hub"]
    assert loaded["loss"].mean() == loaded["best"] == 2
    with pytest.raises(FGOSError, match="together with its config"):
        load_model(tmp_path / "stock.pth")


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda d, s: d.update(format_version=2), "format version 2"),
        (lambda d, s: d.pop("model"), "does not describe a segmentor"),
        (lambda d, s: d["model"]["neck"].update(type="torch.nn.Identity"), "could name code"),
        (lambda d, s: d["model"]["neck"].update(type="Unheard"), "not registered"),
        (lambda d, s: d["model"]["neck"].update(colour=1), "cannot be built"),
        (lambda d, s: d["model"]["backbone"].update(depths=[2, 1, 1, 1]), "another architecture"),
        (lambda d, s: d["model"]["backbone"].update(widths=[60000] * 4), "at most"),
        (lambda d, s: d["model"]["backbone"].update(widths=[16000] * 4), "far larger"),
        (lambda d, s: [s.pop(n) for n in list(s) if ".residuals.0." in n], "12 missing"),
        (lambda d, s: s.pop("decode_head.conv_seg.bias"), "1 missing"),
        (lambda d, s: s["decode_head.conv_seg.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_a_file_that_cannot_give_a_whole_model_is_refused(edited, change, message):
    with pytest.raises(FGOSError, match=message):
        load_model(edited(change))


def test_files_that_a_description_names_are_not_read(edited, tmp_path):
    def name_files(description, state):
        absent = str(tmp_path / "absent.pkl")
        description["model"]["pretrained"] = absent
        description["model"]["backbone"]["init_cfg"] = dict(type="Pretrained", checkpoint=absent)
        loss = dict(type="CrossEntropyLoss", class_weight=absent)
        description["model"]["decode_head"]["loss_decode"] = loss

    model = load_model(edited(name_files))
    assert model.decode_head.loss_decode.class_weight is None
    assert "Pretrained" not in str(model.backbone.init_cfg)


def test_a_work_folder_in_place_of_a_checkpoint_gets_a_hint(trained):
    with pytest.raises(FGOSError, match="Did you mean .*best.pth"):
        read_checkpoint(trained)
