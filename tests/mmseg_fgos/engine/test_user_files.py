"""No command that needs torch changes its inputs, or replaces a file that it did not write."""

import shutil

import pytest

from fgos import cli

TEST = "test tiny.py w.safetensors --data d --work-dir ../work"
# Each with the user's files that lie where it would write, besides its inputs.
REFUSED = {
    f"{TEST} --out d/test_lab": [],
    f"{TEST} --out d/train_lab": [],
    f"{TEST} --show-dir d/test_img": [],
    f"{TEST} --show-dir mine": ["mine/{name}.png"],
    "export w.safetensors --out w.safetensors": [],
    "export w.safetensors --out mine.onnx": ["mine.onnx"],
    "explain w.safetensors {image} --out mine": ["mine/gates.png"],
    "benchmark tiny.py --json mine.json": ["mine.json"],
    "compare --tables-only --results {results} --out ../tables --page mine.md": ["mine.md"],
    "compare --tables-only --results {results} --out mine": ["mine/tables.md"],
    "probe --data d --from-probe w.safetensors --out w.safetensors": [],
    "demo --out d": [],
}


def test_every_command_with_torch_is_covered():
    heavy = {name for name, (module, _) in cli.COMMANDS.items() if not module.startswith("fgos.")}
    assert heavy == {command.split()[0] for command in REFUSED} | {"train"}


@pytest.mark.parametrize("command", REFUSED)
def test_an_output_aimed_at_the_users_files_is_refused(
    tiny_data, tiny_config, weights_file, tmp_path, monkeypatch, untouched, capsys, command, request
):
    home = tmp_path / "home"
    shutil.copytree(tiny_data, home / "d")
    shutil.copy(tiny_config, home / "tiny.py")
    shutil.copy(weights_file, home / "w.safetensors")
    image = min((home / "d/test_img").iterdir()).relative_to(home)
    for name in REFUSED[command]:
        file = home / name.format(name=image.stem)
        file.parent.mkdir(exist_ok=True)
        file.write_text("a week of work")
    monkeypatch.chdir(home)
    results = request.config.rootpath / "results"
    with untouched(home):
        assert cli.main([w.format(image=image, results=results) for w in command.split()]) == 1
    message = capsys.readouterr().err
    assert any(words in message for words in ("overwrite", "among the inputs", "holds other"))


def test_training_keeps_its_data_and_earlier_checkpoints(
    tiny_data, tiny_config, tmp_path, untouched
):
    (tmp_path / "best.pth").write_text("a week of work")
    with untouched(tiny_data, tiny_config.parent):
        assert cli.main(["train", str(tiny_config), "--epochs=1", f"--work-dir={tmp_path}"]) == 0
    assert b"a week of work" in [path.read_bytes() for path in tmp_path.rglob("*.pth")]
