import csv
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from mmseg.registry import MODELS
from PIL import Image

from fgos import cli
from mmseg_fgos.experiments.tables.writing import Tables

PAGE = Path(__file__).parents[3] / "docs" / "own-backbone.md"


def rows_at_256(tables):
    with open(tables / "tables.csv", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    return {row["model"]: row for row in rows if row["resolution"] == "256"}


@pytest.fixture
def faint(spec, tmp_path):
    """Predictions that are right, but never reach 0.5."""
    (tmp_path / "theirs").mkdir()
    for split in ("val", "test"):
        for label in Path(spec.dataset, f"{split}_lab").iterdir():
            values = np.where(np.array(Image.open(label)), 100, 20).astype(np.uint8)
            Image.fromarray(values).save(tmp_path / "theirs" / f"{label.stem}_pre.png")
    return tmp_path / "theirs"


def score(spec, *flags):
    places = ["--results", spec.results, "--work-dir", spec.work_dir, "--datasets", spec.dataset]
    return cli.main(["compare", *places, "--pred-suffix", "_pre", *map(str, flags)])


def test_predictions_get_a_marked_row_and_a_threshold(spec, faint, in_process, capsys):
    tables = Path(spec.work_dir, "tables")
    assert score(spec, "--predictions", faint) == 0
    row = rows_at_256(tables)["theirs (predictions)"]
    assert float(row["F1"]) == 0 and float(row["F1_validated"]) > 95
    assert 20 / 255 < float(row["threshold_validated"]) < 100 / 255
    assert "were only scored here" in (tables / "tables.md").read_text(encoding="utf-8")

    (faint / "vala_pre.png").unlink()
    assert score(spec, "--predictions", faint) == 0
    (row,) = rows_at_256(tables).values()
    assert not row["threshold_validated"]

    Image.new("L", (40, 48)).save(faint / "testa_pre.png")
    assert score(spec, "--predictions", faint) == 1
    assert "may be turned" in capsys.readouterr().err
    (faint / "testa_pre.png").unlink()
    assert score(spec, "--predictions", faint) == 1
    assert "lacks 1 of the 3 test predictions: testa_pre.png" in capsys.readouterr().err


def test_labels_and_twin_names_are_refused(spec, faint, capsys):
    assert score(spec, "--predictions", f"{spec.dataset}/test_lab", "--pred-suffix", "") == 1
    assert "dataset's own files" in capsys.readouterr().err
    assert score(spec, "--predictions", faint, f"theirs={faint}") == 1
    assert "Two rows would be called theirs" in capsys.readouterr().err


def test_a_row_joins_its_own_protocol_or_else_all_of_its_images(add_run, tmp_path):
    add_run("a", 20, protocol="p")
    add_run("b", 20, protocol="q")
    add_run("c", 20, protocol="r", test_key="u")
    add_run("own", 20, protocol="p", lr=None, source="checkpoint")
    add_run("any", 20, protocol="z", lr=None, source="predictions")
    tables = [x for x in Tables(tmp_path / "results").comparisons if x.scoring == "test_256"]
    assert [[row.label for row in table.rows] for table in tables] == [
        ["a", "own (checkpoint)", "any (predictions)"],
        ["b", "any (predictions)"],
        ["c"],
    ]


def test_the_page_on_ones_own_backbone(write_pairs, in_process, tmp_path, monkeypatch):
    text = PAGE.read_text(encoding="utf-8")
    write_pairs([f"wall{letter}" for letter in "abcdefghij"], root="walls")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(MODELS, "_module_dict", dict(MODELS.module_dict))
    for name, code in re.findall(r"as `(\w+\.py)`.*?```python\n(.*?)```", text, re.S):
        Path(name).write_text(code)
    for line in "".join(re.findall(r"```bash\n(.*?)```", text, re.S)).splitlines():
        words = shlex.split(line.replace("--steps 4000", "--steps 1"))[1:]
        assert cli.main(words + ["--no-profile"] * (words[0] == "compare")) == 0, line
    del sys.modules["my_backbone"]

    rows = rows_at_256(Path("work_dirs/compare/tables"))
    assert list(rows) == ["fgos_u_no_blocks", "my_net", "my_net (checkpoint)"]
    assert rows["my_net"]["parameters"] == rows["my_net (checkpoint)"]["parameters"] == "8084"
    assert len(list(Path("found/masks").glob("*.png"))) == 10
