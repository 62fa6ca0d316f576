"""No command changes its inputs, or replaces a file that it did not write."""

import json
import random
import shutil
import socketserver
from pathlib import Path

import pytest

from fgos import cli

# Each reads from in/, and is given as OUT a file of this suffix, or a folder.
COMMANDS = {
    "predict": ("predict in/images --no-second-opinion --out OUT", ""),
    "measure": ("measure in/masks --photos in/images --out OUT", ""),
    "change": ("change in/before in/after --out OUT", ""),
    "report": ("report in/before --out OUT", ""),
    "report, one file": ("report in/before --out OUT", ".xlsx"),
    "marker": ("marker --out OUT", ".png"),
    "check": ("check in --sheet OUT", ".png"),
    "check --json": ("check in --json OUT", ".json"),
    "check --write-splits": ("check in --write-splits OUT", ""),
    "import": ("import in/images --out OUT", ""),
    "score": ("score in/before/masks in/masks --json OUT", ".json"),
}
LABELS = {"shapes": [{"label": "crack", "shape_type": "line", "points": [[1, 1], [30, 30]]}]}


def fgos(command, out=""):
    return cli.main([str(out) if word == "OUT" else word for word in command.split()])


@pytest.fixture
def inputs(write_pairs, tmp_path, monkeypatch, network):
    monkeypatch.chdir(tmp_path)
    root = write_pairs("ab", root="in")
    (root / "images/a.json").write_text(json.dumps(LABELS))
    assert fgos("measure in/masks --photos in/images --mm-per-px 0.5 --out in/before") == 0
    shutil.copytree(root / "before", root / "after")
    return root


def test_every_command_without_torch_is_covered():
    light = {name for name, (module, _) in cli.COMMANDS.items() if module.startswith("fgos.")}
    assert light == {command.split()[0] for command, _ in COMMANDS.values()} | {"review"}


@pytest.mark.parametrize("name", COMMANDS)
def test_an_output_aimed_at_the_users_files_harms_none(inputs, tmp_path, untouched, name):
    command, suffix = COMMANDS[name]
    Path("link").symlink_to(inputs)
    aims = ["in/images/a.png", "link/masks/b.png", "in/images/a.json", "in/before/records/a.json"]
    aims = (
        [aim for aim in aims if aim.endswith(suffix)] if suffix else ["in", "link/masks", aims[0]]
    )
    with untouched(inputs):
        assert fgos(command, f"first{suffix}") == 0
        assert fgos(command, f"first{suffix}") == (name == "import")
        for aim in aims:
            fgos(command, aim)

    # The user's own files, under the very names that the command writes.
    written = [p.relative_to("first") for p in sorted(Path("first").rglob("[!.]*")) if p.is_file()]
    names = random.Random(name).sample(written, min(5, len(written)))
    for number, file in enumerate([Path(f"a{suffix}")] if suffix else names):
        theirs = tmp_path / f"theirs{number}"
        (theirs / file).parent.mkdir(parents=True)
        (theirs / file).write_text("a week of work")
        with untouched(theirs):
            fgos(command, theirs / file if suffix else theirs)
    assert suffix or names


def test_review_changes_no_photograph_or_mask(inputs, untouched, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(socketserver.BaseServer, "serve_forever", interrupt)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with untouched(inputs / "images", inputs / "masks", inputs / "before/masks"):
        assert fgos("review in/before --no-browser") == 0
