import json

from fgos import cli
from mmseg_fgos.cli import demo


def test_the_demo_goes_from_nothing_to_a_report_and_can_run_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "PAIRS", {"train": 4, "val": 1, "test": 2})
    monkeypatch.setattr(demo, "SIZE", (64, 64))
    for _ in range(2):
        assert cli.main(["demo", "--out", str(tmp_path), "--epochs", "1"]) == 0
    printed = capsys.readouterr().out
    (scores,) = (tmp_path / "test").glob("test_*.json")
    assert f"{json.loads(scores.read_text())['metrics']['mIoU']:.2f}" in printed
    assert sorted(path.stem for path in tmp_path.glob("pictures/t*")) == ["test0000", "test0001"]
    report = tmp_path / "inspection" / "report.html"
    assert str(report) in printed and "test0001" in report.read_text(encoding="utf-8")


def test_the_demo_keeps_out_of_a_folder_in_use(tmp_path, capsys):
    (tmp_path / "data").mkdir()
    assert cli.main(["demo", "--out", str(tmp_path)]) == 1
    assert "holds other files" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["data"]
