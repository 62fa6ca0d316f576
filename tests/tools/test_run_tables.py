import importlib.util
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from fgos import cli
from mmseg_fgos.engine.checkpoint import read_description
from mmseg_fgos.engine.config import load_config
from mmseg_fgos.engine.description import build_configured
from mmseg_fgos.experiments import campaign, worker
from mmseg_fgos.experiments.comparison import validation_score
from mmseg_fgos.experiments.records import read_records
from mmseg_fgos.experiments.report import Report

ROWS = "fgos_u_deepcrack fgos_u_no_blocks fgos_deepcrack unet_narrow segformer_b0"
BEST = "fgos_u_deepcrack; 15000 steps; seeds 0; the best of 4 designs after 2000 steps"
LISTING = f"""\
Learning rates: each model's best of 0.0015, 0.004, 0.01 on DeepCrack's validation after 500 steps.
1. u_deepcrack: {ROWS}; 4000 steps; seeds 0 1; keeps fgos_u_deepcrack fgos_deepcrack
2. u_crack500: {ROWS}; 4000 steps; seeds 0; keeps fgos_u_crack500
3. u_crackmap: {ROWS}; 1500 steps; seeds 0 1 2; keeps fgos_u_crackmap
4. u_deepcrack: {BEST}
4. u_crack500: {BEST}
5. u_deepcrack: fgos_u_deepcrack; 4000 steps; seeds 0; deals 0 1 2
6. u_deepcrack: fgos_large_deepcrack; 2000 steps; seeds 0
7. u_deepcrack: fgos_deepcrack plain_mamba raster no_gate closing_gate; 2000 steps; seeds 0 1
"""


@pytest.fixture
def tool(monkeypatch):
    path = Path(__file__).parents[2] / "tools" / "run_tables.py"
    spec = importlib.util.spec_from_file_location("run_tables", path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "run_tables", module)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def flags(write_pairs, tmp_path):
    """For a few generated pairs in the place of each dataset."""
    for split, names in dict(train="abcdefghi", test="xy").items():
        patterns = f"{split}_img/{{}}.png", f"{split}_lab/{{}}.png"
        write_pairs([f"{name}-1" for name in names], *patterns, root="data/DeepCrack")
    write_pairs([f"frame{name} (1)" for name in "abcdefghij"], root="data/CrackMap")
    places = dict(data="--data-root", work="--work-dir", results="--results", kept="--checkpoints")
    return [word for folder, flag in places.items() for word in (flag, str(tmp_path / folder))]


def test_the_listing(tool, capsys):
    assert tool.main(["--dry-run"]) == 0
    assert capsys.readouterr().out == LISTING


def test_every_model_and_design_fits_the_recipe(tool):
    for model in {model for stage in tool.STAGES for model in stage.models}:
        assert load_config(model, dataset=tool.DEEPCRACK).train_dataloader.batch_size == 4
    sizes = set()
    for design in tool.DESIGNS:
        model = build_configured(load_config(tool.FGOS_U, options=design)).eval()
        assert model(torch.zeros(1, 3, 64, 64)).shape == (1, 1, 64, 64)
        sizes.add(sum(parameter.numel() for parameter in model.parameters()))
    assert len(sizes) == len(tool.DESIGNS)


def test_part_of_a_dataset_is_refused(tool, flags, capsys):
    assert tool.main(flags) == 1
    assert "holds 11 of DeepCrack's 537 pairs" in capsys.readouterr().err


def test_a_small_queue_from_search_to_checkpoint(tool, flags, tmp_path, monkeypatch, capsys):
    made = []

    def run_here(plans, jobs, say):
        made.extend(worker.run_one(plan.spec) for plan in plans)
        return []

    model = "fgos_u_no_blocks"
    stages = [
        tool.Stage(1, tool.DEEPCRACK, [model], 2, checkpoints={model: "small"}),
        tool.Stage(5, tool.DEEPCRACK, [model], 2, deals=[0], designs=[{}]),
    ]
    del tool.SOURCES[tool.CRACK500]
    vars(tool).update(STAGES=stages, RATES=(1e-9, 0.01), SEARCH_STEPS=1, DESIGN_STEPS=1)
    monkeypatch.setattr(tool, "check_data", lambda root: None)
    monkeypatch.setattr(campaign, "run_all", run_here)
    assert [tool.main([*flags, "--only", "1"]), tool.main(flags)] == [0, 0]
    assert len(made) == len(set(made)) == 4

    runs = read_records(tmp_path / "results", "run")
    trials = [run for run in runs if run.get("steps") == 1]
    assert [list(run["scores"]) for run in trials] == [["val"]] * 2
    finals = [run for run in runs if run.get("steps") == 2]
    assert [run["lr"] for run in finals] == [max(trials, key=validation_score)["lr"]] * 2
    assert all(run["others"]["CrackMap"]["split"]["images"] == 2 for run in finals)
    titles = [t.title for _, tables in Report(tmp_path / "results").sections() for t in tables]
    assert {"Trained on DeepCrack, tested on other data", "DeepCrack, dealt at random"} < {*titles}

    kept = tmp_path / "kept" / "small.safetensors"
    assert torch.float16 in {tensor.dtype for tensor in load_file(kept).values()}
    assert read_description(kept)["licence"].startswith("non-commercial")
    (row,) = (run for run in runs if run.get("source"))
    capsys.readouterr()
    assert cli.main(["test", model, str(kept), *flags[:4]]) == 0
    assert (
        f"{'ODS':<12}{row['scores']['test_256']['metrics']['ODS']:8.2f}" in capsys.readouterr().out
    )
