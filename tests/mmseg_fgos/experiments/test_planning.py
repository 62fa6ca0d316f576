import sys
from dataclasses import replace
from pathlib import Path

from fgos import cli
from mmseg_fgos.experiments import worker
from mmseg_fgos.experiments.plan import Plan


def test_editing_a_module_that_the_config_imports_makes_a_new_run(spec, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_parts").mkdir()
    files = {
        "my_encoder.py": "import torch\nfrom my_parts import blocks\n",
        "my_parts/blocks.py": "from . import deeper\n",
        "my_parts/deeper.py": "WIDTH = 1\n",
        "my_plots.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    config = Path(spec.model)
    config.write_text(config.read_text() + 'custom_imports = dict(imports=["my_encoder"])\n')

    def is_new_after(name, addition):
        before = Plan(spec).id
        (tmp_path / name).write_text((tmp_path / name).read_text() + addition)
        return Plan(spec).id != before

    assert is_new_after("my_encoder.py", "DEPTH = 2\n")
    assert is_new_after("my_parts/deeper.py", "WIDTH = 2\n")
    assert not is_new_after("my_encoder.py", "# a comment\n")
    assert not is_new_after("my_plots.py", "COLOUR = 2\n")


def test_a_dry_run_lists_what_is_missing_and_writes_nothing(spec, capsys, monkeypatch):
    monkeypatch.setattr("mmseg_fgos.experiments.dry_run.training_step_ms", lambda *args: 60_000)
    command = ["compare", "--dry-run", "--models", spec.model, "--datasets", spec.dataset]
    command += ["--results", spec.results, "--work-dir", spec.work_dir]
    assert cli.main([*command, "--steps", "60", "--seeds", "0", "1", "--lr", "0.1", "0.2"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("60 steps, about 60 min") == 3 and "about 3.0 h in all" in printed
    assert not Path(spec.results).exists() and not Path(spec.work_dir).exists()

    worker.run_one(replace(spec, val_only=True))
    capsys.readouterr()
    assert cli.main([*command, "--epochs", "1", "--seeds", "0", "1"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("To score") == printed.count("To train") == 1
