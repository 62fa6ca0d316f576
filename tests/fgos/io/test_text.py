"""Text on Windows and in other locales, as far as that can be imitated."""

import locale
import os
import subprocess
import sys

import pytest
from PIL import Image

from fgos import cli
from fgos.io.text import command_line, read_text


@pytest.mark.parametrize(
    ("code_page", "name"),
    [("cp1250", "Łódź"), ("cp1251", "Опора"), ("cp932", "橋台北側"), ("cp936", "桥墩裂缝")],
)
def test_a_plain_csv_is_in_the_code_page_of_the_machine(tmp_path, monkeypatch, code_page, name):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(locale, "getencoding", lambda: code_page)
    text = f"image;mm_per_px\r\n{name}.jpg;0,21\r\n"
    for encoding in (code_page, "utf-8", "utf-16"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "a.csv") == text


@pytest.mark.parametrize(
    ("shell", "word", "quoted"),
    [
        ("posix", "my $job", "'my $job'"),
        ("MSYSTEM", "C:\\job", "'C:\\job'"),
        ("powershell", "C:\\Łódź\\a.pth", "C:\\Łódź\\a.pth"),
        ("powershell", "C:\\R&D job\\", '"C:\\R&D job\\\\"'),
        ("powershell", "\\\\nas\\c$\\o'brien", "'\\\\nas\\c$\\o''brien'"),
        ("PROMPT", "C:\\c$ job", '"C:\\c$ job"'),
        ("PROMPT", "%TEMP%", '""^%"TEMP"^%""'),
    ],
)
def test_a_command_is_quoted_for_the_users_shell(monkeypatch, shell, word, quoted):
    monkeypatch.setattr(sys, "platform", "linux" if shell == "posix" else "win32")
    for name in ("PROMPT", "MSYSTEM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(shell, "1")
    assert command_line("fgos", "check", word) == f"fgos check {quoted}"


def test_wildcards_are_expanded_where_the_shell_has_not(tmp_path):
    folder = tmp_path / "Bridge [2024]"
    folder.mkdir()
    for name in ("b.jpg", "a.jpg", "c.png"):
        (folder / name).touch()
    args = cli._parse(["measure", str(folder / "*.jpg"), "none*.png", "--out", "*"])
    assert args.paths == [str(folder / "a.jpg"), str(folder / "b.jpg"), "none*.png"]
    assert args.out == "*"


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ({"PYTHONIOENCODING": "cp1252"}, b"\\u0141\xf3d\\u017a"),
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "Łódź".encode()),
    ],
)
def test_redirected_output_takes_any_letter(tmp_path, setting, shown):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("0 0.1 0.1 0.9 0.1 0.9 0.3")
    command = [sys.executable, "-m", "fgos", "import", tmp_path, "--out", tmp_path / "Łódź"]
    done = subprocess.run(command, env=os.environ | setting, capture_output=True)
    assert done.returncode == 0 and done.stdout.count(shown) == 2, done


def test_a_missing_visual_cpp_runtime_is_named(monkeypatch, capsys):
    def fail(name):
        raise ImportError("DLL load failed while importing onnxruntime_pybind11_state: not found.")

    monkeypatch.setattr(cli, "_load", fail)
    assert cli.main(["predict"]) == 1 and "Visual C++" in capsys.readouterr().err
