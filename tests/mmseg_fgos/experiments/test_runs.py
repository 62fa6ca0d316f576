import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from fgos import FGOSError, cli
from fgos.scoring.folders import score_folders
from mmseg_fgos.engine.checkpoint.files import read_checkpoint, read_description
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.running.hooks.checkpoint import AtomicCheckpointHook
from mmseg_fgos.engine.running.hooks.graph import CUDAGraphHook
from mmseg_fgos.experiments import identity, processes, scoring, worker
from mmseg_fgos.experiments.plan import Plan, RunSpec
from mmseg_fgos.experiments.records import read_records, validation_score


def compare(spec, *flags, models=None):
    places = ["--results", spec.results, "--work-dir", spec.work_dir]
    what = ["--models", *(models or [spec.model]), "--datasets", spec.dataset, "--epochs", "1"]
    return cli.main(["compare", *what, *places, "--no-profile", *flags])


def test_identity_follows_what_changes_the_result(spec, tiny_model, tmp_path):
    base = Plan(spec)
    same_protocol = [
        dict(seed=1),
        dict(lr=0.5),
        dict(amp=True),
        dict(options={"model.decode_head.channels": 8}),
    ]
    other_protocol = [
        dict(epochs=2),
        dict(epochs=None, steps=3),
        dict(dataset_options={"ignore_255": True}),
        dict(options={"train_dataloader.batch_size": 2}),
        dict(options={"test_evaluator.threshold": 0.3}),
    ]
    for change in same_protocol + other_protocol:
        plan = Plan(replace(spec, **change))
        assert plan.id != base.id
        assert (plan.keys["protocol"] == base.keys["protocol"]) == (change in same_protocol)

    moved = shutil.copytree(spec.dataset, tmp_path / "elsewhere" / "walls")
    harmless = dict(note="x", val_only=True, options={"train_dataloader.num_workers": 2})
    assert Plan(replace(spec, dataset=str(moved), lr=base.lr, **harmless)).id == base.id

    Image.fromarray(np.zeros((40, 48), np.uint8)).save(moved / "train_lab" / "traina.png")
    assert Plan(replace(spec, dataset=str(moved))).keys["protocol"] != base.keys["protocol"]
    tiny_model("tiny", channels=5)
    assert Plan(spec).id != base.id


def test_stored_runs_stay_done_until_the_method_changes(spec, monkeypatch):
    # The keys of results/DeepCrack/fgos_deepcrack-e100-*.json, which the first release wrote.
    cfg, splits = load_config("fgos_deepcrack"), ["e1d10ebc", "929bcc6b"]
    assert identity.protocol_key(cfg, splits) == "d3827351"
    before = Plan(spec).result_path
    monkeypatch.setattr(identity, "METHOD", identity.METHOD + 1)
    assert identity.protocol_key(cfg, splits) != "d3827351"
    assert Plan(spec).result_path != before


def test_cuda_graphs_reach_training_and_make_no_new_run(spec, in_process, monkeypatch):
    hooked = []
    monkeypatch.setattr(CUDAGraphHook, "before_train", lambda hook, runner: hooked.append(hook))
    assert compare(spec, "--cuda-graph") == 0
    assert len(hooked) == 1
    assert Plan(spec).result()


def test_cuda_graphs_and_compiling_exclude_each_other(spec):
    with pytest.raises(FGOSError, match="not both"):
        worker.run_one(replace(spec, compile=True, cuda_graph=True))


def test_the_flags_reach_the_config(spec, add_run, in_process, monkeypatch):
    add_run("earlier", 20)
    asked = []
    monkeypatch.setattr(worker, "run_one", asked.append)
    flags = ["--steps", "7", "--ignore-255", "--device", "cpu", "--results", spec.results]
    what = ["--models", spec.model, "--datasets", spec.dataset, "--work-dir", spec.work_dir]
    assert cli.main(["compare", *what, *flags]) == 0
    plan = Plan(*asked)
    assert (plan.cfg.train_cfg.max_iters, plan.spec.device) == (7, "cpu")
    assert all(split.mask_options["ignore_255"] for split in plan.splits.values())
    assert plan.result_path.name.startswith("tiny-n7-")


@pytest.mark.parametrize("device, expected", [(None, ["4", "7", "4"]), ("cuda:1", ["7"] * 3)])
def test_jobs_are_shared_out_over_the_visible_gpus(spec, monkeypatch, device, expected):
    started = []

    class Process:
        returncode = 0

        def __init__(self, command, env, **streams):
            given = json.loads(Path(command[-1]).read_text())["device"]
            started.append((env["CUDA_VISIBLE_DEVICES"], given))

        def poll(self):
            return 0

    plans = [Plan(replace(spec, seed=seed, device=device)) for seed in range(3)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    monkeypatch.setattr(processes, "resolve_device", lambda name: torch.device(name or "cuda"))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(processes.subprocess, "Popen", Process)
    assert processes.run_all(plans, 3, print) == []
    assert started == [(gpu, device and "cuda") for gpu in expected]


def test_a_split_with_twin_names_is_scored_without_maps(spec, tmp_path, monkeypatch):
    plan, outs = Plan(spec), []
    plan.splits["test"].pairs.append(plan.splits["test"].pairs[0])
    monkeypatch.setattr(scoring, "read_description", lambda *args: {})
    monkeypatch.setattr(scoring, "gather", lambda *args: {})
    monkeypatch.setattr(scoring, "test", lambda *args, out, **how: outs.append(out))
    (tmp_path / "maps").mkdir()
    scoring.score_checkpoint(plan, plan.cfg, tmp_path / "best.pth", tmp_path, ["val", "test"])
    assert outs == [tmp_path / "maps" / "val", None, None]


def test_repeating_a_split_changes_the_protocol_but_not_its_hash_or_size(spec):
    once = Plan(spec)
    inner = once.cfg.train_dataloader.dataset.to_dict()
    wrapper = dict(_delete_=True, type="RepeatDataset", times=3, dataset=inner)
    repeated = Plan(replace(spec, options={"train_dataloader.dataset": wrapper}))
    assert repeated.splits["train"].summary == once.splits["train"].summary
    assert repeated.splits["train"].summary["images"] == 4
    assert repeated.keys["protocol"] != once.keys["protocol"]


def test_a_run_resumes_and_is_tested_later_without_training_again(spec, monkeypatch):
    spec = replace(spec, epochs=2, note="first try")
    test_label = Path(spec.dataset, "test_lab", "testa.png")
    intact = test_label.read_bytes()
    test_label.write_bytes(b"reading this would fail")
    epochs, save = [], AtomicCheckpointHook.before_train_epoch

    def stop_once(self, runner):
        save(self, runner)
        epochs.append(runner.epoch)
        if epochs == [0, 1]:
            raise KeyboardInterrupt

    monkeypatch.setattr(AtomicCheckpointHook, "before_train_epoch", stop_once)
    monkeypatch.setenv("FGOS_COMMIT", "abc123")
    with pytest.raises(KeyboardInterrupt):
        worker.run_one(replace(spec, val_only=True))
    assert not read_records(Path(spec.results), "run")
    path = worker.run_one(replace(spec, val_only=True))
    assert list(json.loads(path.read_text())["scores"]) == ["val"]

    test_label.write_bytes(intact)
    assert worker.main([json.dumps(spec.to_json())]) == 0
    assert epochs == [0, 1, 1]
    run = json.loads(path.read_text())
    assert (run["commit"], run["note"], run["time"]["resumed"]) == ("abc123", "first try", True)
    assert run["images"]["test"]["group"] == ["testa", "testb", "testc"]
    assert sum(run["per_image"]["test_256"]["confusion"][0]) == 256 * 256
    assert sum(run["per_image"]["test_native"]["confusion"][0]) == 40 * 48

    maps = Plan(spec).work_dir / "maps" / "test_256"
    rescored = score_folders(maps, test_label.parent)["metrics"]
    assert rescored == pytest.approx(run["scores"]["test_256"]["metrics"], abs=1e-3)

    best = Plan(spec).work_dir / "best.pth"
    validated = run["scores"]["test_256"]["validated"]
    assert validated["threshold"] == read_description(best)["validated_threshold"]
    rescored = score_folders(maps, test_label.parent, threshold=validated["threshold"])["metrics"]
    assert rescored["mIoU"] == pytest.approx(validated["metrics"]["mIoU"], abs=0.1)
    assert validation_score(run) == read_checkpoint(best)["meta"]["metrics"]["SourceIoU"]

    assert Plan(spec).result() == run
    shutil.copy(Path(spec.dataset, "test_lab", "testb.png"), test_label)
    assert Plan(spec).result() is None


def test_a_search_tests_its_validation_winner_alone(spec, in_process):
    assert compare(spec, "--lr", "1e-9", "0.1", "--seeds", "3", "4") == 0
    runs = read_records(Path(spec.results), "run")
    trials = {run["lr"]: validation_score(run) for run in runs if run["seed"] == 3}
    loser, winner = sorted(trials, key=trials.get)
    assert trials[winner] > trials[loser]
    tested = {(run["lr"], run["seed"]): "test_256" in run["scores"] for run in runs}
    assert tested == {(winner, 3): True, (winner, 4): True, (loser, 3): False}
    tables = Path(spec.work_dir, "tables", "tables.md").read_text(encoding="utf-8")
    test_tables, validation_table = tables.split("validation split", 1)
    assert "tiny@" not in test_tables and f"tiny@{loser:g}" in validation_table


def test_failures_spare_the_other_runs_and_done_runs_are_skipped(
    spec, tiny_model, capsys, monkeypatch
):
    models = [tiny_model("broken", channels=5), "no_such_model", spec.model]
    assert compare(spec, "--jobs", "2", models=models) == 1
    errors = capsys.readouterr().err
    assert "broken on walls" in errors and "no_such_model is neither" in errors
    out = Path(spec.work_dir, "tables")
    with open(out / "tables.csv", encoding="utf-8-sig") as file:
        rows = [(row["model"], row["split"], row["resolution"]) for row in csv.DictReader(file)]
    assert rows == [("tiny", "test", "256"), ("tiny", "test", "native"), ("tiny", "val", "256")]
    assert len(list(out.glob("plots/*-predictions-1.png"))) == 2

    shutil.rmtree(spec.work_dir)
    monkeypatch.setattr("mmseg_fgos.experiments.tables.plots.draw_all", lambda *args: None)
    assert compare(spec) == 0
    assert "Skipping 1 of 1" in capsys.readouterr().out
    assert not list(Path(spec.work_dir).rglob("*.pth"))


def test_a_spec_reaches_its_process_with_its_tuples():
    spec = RunSpec("unet", lr=1e-3, options={"a.size": (8, 8), "b": [None, "x"]})
    assert RunSpec.from_json(json.loads(json.dumps(spec.to_json()))) == spec


@pytest.mark.parametrize(
    "content, message",
    [
        ([], "JSON object"),
        ({"model": "unet", "epoch": 3}, "no setting 'epoch'"),
        ({"model": "unet", "seed": "3"}, "Expected `int`.*seed"),
        ({"model": "unet", "options": "a=1"}, "options are a dict"),
        ({"model": "unet", "format_version": 2}, "version 1"),
    ],
)
def test_a_bad_spec_is_named(content, message):
    with pytest.raises(FGOSError, match=message):
        RunSpec.from_json(content)
