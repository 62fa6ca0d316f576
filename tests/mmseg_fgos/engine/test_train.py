import copy
import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from mmengine.hooks import Hook
from mmseg.registry import HOOKS
from PIL import Image

from fgos import FGOSError
from fgos.cli import main
from mmseg_fgos.engine.checkpoint.files import load_model, read_checkpoint, read_description
from mmseg_fgos.engine.config.edits import set_seed
from mmseg_fgos.engine.config.schedule import set_epochs, set_steps
from mmseg_fgos.engine.training import run


@pytest.fixture
def add_hook(cfg):
    """Return a function that adds a hook with the given methods to ``cfg``."""

    def add(**methods):
        HOOKS.register_module("ProbeHook", force=True, module=type("ProbeHook", (Hook,), methods))
        cfg.custom_hooks.append(dict(type="ProbeHook"))

    yield add
    HOOKS.module_dict.pop("ProbeHook", None)


def test_the_seed_decides_the_result(cfg, trained, tmp_path, same_weights, capsys):
    run.train(cfg, tmp_path)
    assert same_weights(tmp_path / "last.pth", trained / "last.pth")
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("epoch")]
    assert len(lines) == 3 and all("val mIoU" in line and " left" in line for line in lines)

    set_seed(cfg, 1)
    run.train(cfg, tmp_path)
    assert not same_weights(tmp_path / "last.pth", trained / "last.pth")
    (set_aside,) = tmp_path.glob("before_*/last.pth")
    assert same_weights(set_aside, trained / "last.pth")


def test_best_holds_the_averaged_weights_of_the_best_epoch_across_a_resume(cfg, add_hook, tmp_path):
    validated, rates = {}, []

    def note_weights(hook, runner, **kwargs):
        validated[runner.epoch] = runner.model.decode_head.conv_seg.weight.detach().clone()

    def set_score(hook, runner, metrics):
        metrics["mIoU"] = [10, 30, 20, 25][runner.epoch - 1]

    def note_rate(hook, runner, **kwargs):
        rates.append(runner.optim_wrapper.get_lr()["lr"][0])

    add_hook(before_val_iter=note_weights, after_val_epoch=set_score, before_train_iter=note_rate)
    run.train(cfg, tmp_path)
    set_epochs(cfg, 4)
    best = run.train(cfg, tmp_path, resume=True)

    assert read_checkpoint(best)["meta"]["epoch"] == 2
    assert torch.equal(load_model(best).decode_head.conv_seg.weight, validated[2])
    # The added epoch continues a cosine over 8 steps, not the one that had ended at zero.
    assert rates[6:] == pytest.approx([1.4645e-3, 3.806e-4], rel=1e-3)


@pytest.mark.parametrize("step, cause", [(2, "loss is not"), (3, "weights are not")])
def test_divergence_stops_and_leaves_the_last_good_checkpoint(cfg, add_hook, tmp_path, step, cause):
    def spoil(hook, runner, **kwargs):
        if runner.iter == step:
            runner.model.decode_head.conv_seg.bias.data.fill_(torch.nan)

    add_hook(after_train_iter=spoil)
    with pytest.raises(FGOSError, match=f"{cause} finite.* in epoch 2.*last.pth"):
        run.train(cfg, tmp_path)
    assert read_checkpoint(tmp_path / "last.pth")["meta"]["epoch"] == 1
    load_model(tmp_path / "last.pth")  # which refuses weights that are not finite


def test_a_full_disk_is_named_and_loses_nothing(cfg, trained, tmp_path, monkeypatch, same_weights):
    shutil.copy(trained / "last.pth", tmp_path)
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        write_bytes(path, content[:1000])
        if len(content) > 1000:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    set_epochs(cfg, 4)
    with pytest.raises(FGOSError, match="best.pth cannot be written: the disk is full"):
        run.train(cfg, tmp_path, resume=True)
    assert [file.name for file in tmp_path.glob("*.pth")] == ["last.pth"]
    assert same_weights(tmp_path / "last.pth", trained / "last.pth")


def test_amp_computes_in_bfloat16_without_validation(cfg, add_hook, tmp_path):
    seen = set()

    def watch(hook, runner):
        neck = runner.model.neck
        neck.register_forward_hook(lambda module, inputs, maps: seen.add(maps[-1].dtype))

    add_hook(before_train=watch)
    set_epochs(cfg, 1)
    cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None
    best = run.train(cfg, tmp_path, amp=True)
    assert seen == {torch.bfloat16}
    assert load_model(best).decode_head.conv_seg.weight.dtype == torch.float32


def test_compile_covers_the_training_pass_only(cfg, trained, tmp_path, monkeypatch, same_weights):
    calls = []

    def counted(forward, **options):
        return lambda *args: calls.append(type(forward.__self__).__name__) or forward(*args)

    monkeypatch.setattr(torch, "compile", counted)
    monkeypatch.setattr(shutil, "which", str)
    run.train(cfg, tmp_path, compile=True)
    assert calls == ["FGOSNet", "GFANeck", "BRMHead"] * 6
    assert same_weights(tmp_path / "last.pth", trained / "last.pth")


def test_of_equal_scores_the_latest_is_kept(cfg, add_hook, tmp_path):
    add_hook(after_val_epoch=lambda hook, runner, metrics: metrics.update(mIoU=50))
    assert read_checkpoint(run.train(cfg, tmp_path))["meta"]["epoch"] == 3


@pytest.mark.parametrize("reason", ["asked for", "no cracks"])
def test_the_last_averaged_weights_are_kept(
    cfg, add_hook, tiny_data, trained, tmp_path, reason, same_weights
):
    add_hook(after_val_epoch=lambda hook, runner, metrics: metrics.update(mIoU=-runner.epoch))
    if reason == "asked for":
        cfg.default_hooks.checkpoint.keep = "last"
    else:
        data = cfg.val_dataloader.dataset.data_root = str(
            shutil.copytree(tiny_data, tmp_path / "d")
        )
        for path in Path(data).glob("val_lab/*"):
            Image.new("L", Image.open(path).size).save(path)
    assert same_weights(run.train(cfg, tmp_path), trained / "last.pth")


def test_only_a_recipe_that_asks_predicts_at_the_validated_threshold(cfg, trained, tmp_path):
    released = read_description(trained / "best.pth")
    assert "threshold" not in released and 0 < released["validated_threshold"] < 1

    cfg.merge_from_dict({"val_evaluator.by_source": True})
    cfg.default_hooks.checkpoint.save_best = "SourceIoU"
    set_epochs(cfg, 1)
    best = run.train(cfg, tmp_path)
    metrics = read_checkpoint(best)["meta"]["metrics"]
    assert read_description(best)["threshold"] == metrics["threshold"] != 0.5


def test_a_second_run_is_kept_out_of_the_work_folder(cfg, add_hook, tmp_path):
    second, messages = copy.deepcopy(cfg), []

    def start_another(hook, runner):
        with ThreadPoolExecutor() as pool:
            messages.append(str(pool.submit(run.train, second, tmp_path).exception()))

    add_hook(after_train=start_another)
    set_epochs(cfg, 1)
    assert run.train(cfg, tmp_path).is_file()
    assert "Another run is training in" in messages[0]


def test_a_run_in_steps_takes_full_batches_and_resumes_exactly(
    cfg, add_hook, tmp_path, same_weights
):
    batches, stop = [], []

    def watch(hook, runner, data_batch, **kwargs):
        if stop and runner.iter == stop.pop():
            raise KeyboardInterrupt
        batches.append([sample.img_path for sample in data_batch["data_samples"]])

    add_hook(before_train_iter=watch)
    cfg.train_dataloader.batch_size = 3  # of 8 samples
    set_steps(cfg, 5)
    cfg.train_cfg.round_iters = 2
    run.train(cfg, tmp_path / "whole")
    assert [len(batch) for batch in batches] == [3] * 5
    assert len(set(sum(batches, [])[:8])) == 8

    stop += [3] * 4
    with pytest.raises(KeyboardInterrupt):
        run.train(cfg, tmp_path)
    run.train(cfg, tmp_path, resume=True)
    assert same_weights(tmp_path / "last.pth", tmp_path / "whole" / "last.pth")

    batches.clear()
    set_steps(cfg, 7)
    run.train(cfg, tmp_path, resume=True)
    assert (len(batches), read_checkpoint(tmp_path / "last.pth")["meta"]["iter"]) == (2, 7)


def test_the_device_is_not_mmengines_choice(cfg, tmp_path, monkeypatch):
    monkeypatch.setattr("mmengine.device.utils.DEVICE", "mps")  # as on a Mac
    set_epochs(cfg, 1)
    assert run.train(cfg, tmp_path, device="cpu").is_file()


def test_inverted_masks_are_refused_unless_declared(
    tiny_config, tiny_data, trained, tmp_path, capsys, same_weights
):
    data = shutil.copytree(tiny_data, tmp_path / "data")
    for path in data.glob("*_lab/*.png"):
        Image.open(path).point(lambda grey: 255 - grey).save(path)
    command = ["train", str(tiny_config), "--data", str(data), "--work-dir", str(tmp_path)]
    assert main(command) == 1
    assert "--invert" in capsys.readouterr().err
    assert main([*command, "--invert"]) == 0
    assert same_weights(tmp_path / "last.pth", trained / "last.pth")


def test_a_last_batch_of_one_is_left_out(cfg, tmp_path):
    cfg.train_dataloader.batch_size = 7  # of 8 samples
    set_epochs(cfg, 1)
    assert read_checkpoint(run.train(cfg, tmp_path))["meta"]["iter"] == 1


def test_the_log_records_the_losses(trained):
    (scalars,) = trained.glob("*/vis_data/scalars.json")
    rows = [json.loads(line) for line in scalars.read_text().splitlines()]
    losses = [row["loss"] for row in rows if "loss" in row]
    assert len(losses) == 3 and losses[-1] < losses[0]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "Name the data"),
        (["TINY", "--device", "tpu"], "Choose auto, cpu"),
        (["TINY", "--cfg-options", "description.threshold=30"], "between 0 and 1"),
        (["TINY", "--steps", "0"], "at least 1"),
        (["--data", "absent"], "absent is not a folder"),
        (["fgos_tut", "--data-root", "."], "github.com/Karl1109/TUT"),
        (["TINY", "--work-dir", "file/run"], "Cannot write to"),
        (["TINY", "--cfg-options", "model.neck.colour=red"], "colour"),
        (["TINY", "--cfg-options", "param_scheduler.0.speed=1"], "speed"),
        (["TINY", "--cfg-options", "model.neck.out_channels=8"], "first training step failed"),
        (["TINY", "--from-weights", "file"], "not a checkpoint"),
    ],
)
def test_a_mistake_gives_one_message(
    arguments, message, tiny_config, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    assert main(["train", *(str(tiny_config) if a == "TINY" else a for a in arguments)]) == 1
    assert message in capsys.readouterr().err
