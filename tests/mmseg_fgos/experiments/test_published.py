import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from fgos import cli
from fgos.io.files import file_digest
from mmseg_fgos.engine.checkpoint.files import read_description
from mmseg_fgos.experiments.records import read_records

ROOT = Path(__file__).parents[3]
NAMES = sorted(path.stem for path in ROOT.glob("checkpoints/*.safetensors"))


def checkpoint_and_row(name):
    path = ROOT / "checkpoints" / f"{name}.safetensors"
    digest = file_digest(path)
    (row,) = (run for run in read_records(ROOT / "results", "run") if run.get("sha256") == digest)
    return path, row


@pytest.mark.parametrize("name", NAMES)
def test_a_checkpoint_has_its_terms_and_a_row_of_its_own(name):
    path, row = checkpoint_and_row(name)
    assert row["data"].lower() in name.split("_")
    assert f"trained on {row['data']}" in read_description(path)["licence"]
    halves = sum(x.nbytes for x in load_file(path).values() if x.dtype == torch.float16)
    assert halves > 0.9 * path.stat().st_size


@pytest.mark.parametrize("name", ["fgos_deepcrack", "fgos_u_crackmap"])
def test_a_checkpoint_still_gives_its_row(name, real_data, tmp_path):
    path, row = checkpoint_and_row(name)
    places = ["--data-root", real_data(row["data"]).parent, "--work-dir", tmp_path]
    assert cli.main(["test", name, *map(str, [path, *places])]) == 0
    (result,) = tmp_path.glob("test_256*.json")
    found, listed = json.loads(result.read_text())["metrics"], row["scores"]["test_256"]["metrics"]
    for score in ("mIoU", "F1", "clDice"):
        assert found[score] == pytest.approx(listed[score], abs=0.05)
