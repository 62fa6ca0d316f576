import importlib.util
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from fgos import cli
from mmseg_fgos.engine.checkpoint.description import build_configured
from mmseg_fgos.engine.checkpoint.files import read_description
from mmseg_fgos.experiments import campaign, worker
from mmseg_fgos.experiments.plan import load_run_config
from mmseg_fgos.experiments.records import read_records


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
    assert tool.main(["--dry-run", "--only", "paper"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"paper: fgos_large_deepcrack on {data}_published, the recipe's length, seeds 0"
        for data in ("crackmap", "deepcrack")
    ]


def test_every_model_fits_its_options(tool):
    specs = [spec for stage in tool.STAGES for spec in stage.specs(tool.RunSpec(""))]
    for spec in {(spec.model, str(spec.options)): spec for spec in specs}.values():
        model = build_configured(load_run_config(spec)[0]).eval()
        assert model(torch.zeros(1, 3, 64, 64)).shape[:2] == (1, 1)


def test_part_of_a_dataset_is_refused(tool, flags, capsys):
    assert tool.main([*flags, "--only", "paper"]) == 1
    assert "holds 11 of DeepCrack's 537 pairs" in capsys.readouterr().err


def test_a_small_queue_from_training_to_checkpoint(tool, flags, tmp_path, monkeypatch, capsys):
    made = []

    def run_here(plans, jobs, say):
        made.extend(worker.run_one(plan.spec) for plan in plans)
        return []

    model = "fgos_u_no_blocks"
    tool.STAGES = [tool.Stage("small", "u_deepcrack", 2, models=[model], keep=True)]
    monkeypatch.setattr(tool, "check_data", lambda stage, root: None)
    monkeypatch.setattr(campaign, "run_all", run_here)
    assert [tool.main(flags), tool.main(flags)] == [0, 0]
    assert len(made) == capsys.readouterr().out.count("Wrote") == 1

    runs = read_records(tmp_path / "results", "run")
    kept = tmp_path / "kept" / f"{model}.safetensors"
    assert torch.float16 in {tensor.dtype for tensor in load_file(kept).values()}
    assert read_description(kept)["licence"].startswith("non-commercial")
    (row,) = (run for run in runs if run.get("source"))
    assert cli.main(["test", model, str(kept), *flags[:4]]) == 0
    assert (
        f"{'ODS':<12}{row['scores']['test_256']['metrics']['ODS']:8.2f}" in capsys.readouterr().out
    )
