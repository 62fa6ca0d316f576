import errno
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fgos.errors import FGOSError
from fgos.io.files import (
    FileLocked,
    as_path,
    atomic_path,
    file_digest,
    remove,
    remove_partials,
    write_json,
    write_text,
)
from fgos.io.guard import (
    check_outputs,
    claim,
    claim_folder,
    guard_outputs,
    is_listed,
    is_ours,
    write_ours,
)
from fgos.io.images import read_image
from fgos.io.listing import describe_left_out, find_files


def write(path, text="ours", **options):
    with guard_outputs({"--out": path}, **options):
        write_text(path, text)


def test_only_what_we_wrote_and_nobody_changed_is_replaced(tmp_path):
    path = tmp_path / "new" / "a.csv"
    write(path, "first")
    write(path, "second")
    path.write_text("corrected")
    with pytest.raises(FGOSError, match=r"--out would overwrite .*a\.csv.*changed since"):
        write(path)
    assert path.read_text() == "corrected"


def test_a_copy_of_our_file_is_the_users(tmp_path):
    write(tmp_path / "a.png")
    (tmp_path / "label.png").write_text("ours")
    with pytest.raises(FGOSError, match="did not write"):
        write(tmp_path / "label.png")


def test_what_a_failed_run_wrote_does_not_block_the_next(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    with pytest.raises(KeyboardInterrupt), guard_outputs({"--out": iter(paths)}):
        write_text(paths[0], "ours")
        raise KeyboardInterrupt
    write(paths[0], "again")
    assert paths[0].read_text() == "again"


def test_an_input_is_safe_under_any_name_even_if_we_wrote_it(tmp_path):
    write(tmp_path / "d" / "a.onnx")
    (tmp_path / "link").symlink_to(tmp_path / "d")
    for name in ("d/a.onnx", "link/a.onnx", "d/../d/a.onnx", "absent/../d/a.onnx"):
        with pytest.raises(FGOSError, match="is an input"):
            write(tmp_path / name, inputs=[tmp_path / "d" / "a.onnx"])
    with pytest.raises(FGOSError, match="among the inputs"):
        write(tmp_path / "link" / "new.png", inputs=[tmp_path / "d"])


def test_impossible_and_clashing_outputs_are_named(tmp_path):
    (tmp_path / "file").write_text("x")
    with pytest.raises(FGOSError, match="--out and --show-dir would both write"):
        check_outputs({"--out": [tmp_path / "a.png"], "--show-dir": [tmp_path / "x/../a.png"]})
    with pytest.raises(FGOSError, match="is a folder"):
        check_outputs({"--json": tmp_path})
    with pytest.raises(FGOSError, match="file is no folder"):
        check_outputs({"--json": tmp_path / "file" / "a.json", "--sheet": None})


def test_a_run_that_is_killed_at_any_step_reruns_and_leaves_nothing_behind(tmp_path):
    script = """
import os, sys
from fgos.io import files, guard
path, step, move = sys.argv[1], sys.argv[2], files.move
files.move = lambda *names: (step == "after" and move(*names), os._exit(9))
with guard.guard_outputs({"--out": path}):
    files.write_text(path, step)
"""
    path = tmp_path / "survey.pdf"
    write(path)
    for step, content in (("before", "ours"), ("after", "after")):
        assert subprocess.run([sys.executable, "-c", script, path, step]).returncode == 9
        assert path.read_text() == content
        write(path)
        assert {file.name for file in tmp_path.iterdir()} == {"survey.pdf", ".fgos-written"}


def test_a_full_disk_is_named_and_the_rerun_passes(tmp_path):
    path = tmp_path / "survey.xlsx"
    write(path)
    named = pytest.raises(FGOSError, match=r"survey\.xlsx cannot be written: the disk is full")
    with named, guard_outputs({"--out": path}), atomic_path(path):
        try:
            raise OSError(errno.ENOSPC, "No space left on device")
        except OSError as error:
            raise RuntimeError("as a library wraps it") from error
    with open(tmp_path / ".fgos-written", "a") as ledger:
        ledger.write('\n0123 "surv')
    write(path, "second")
    write(path, "third")
    assert path.read_text() == "third"


def test_a_file_that_is_edited_while_a_command_works_is_kept(tmp_path):
    path = tmp_path / "a.csv"
    with pytest.raises(FGOSError, match="changed since"), guard_outputs({"--out": path}):
        write_text(path, "ours")
        path.write_text("corrected")
        write_text(path, "ours again")
    assert path.read_text() == "corrected" and not is_ours(path)


def test_what_version_0_1_wrote_is_known_and_later_edits_are_safe(tmp_path):
    picture, stamp = Image.new("L", (4, 4), 1), PngInfo()
    stamp.add_text("fgos-pixels", str(zlib.crc32(picture.tobytes())))
    picture.save(tmp_path / "map.png", pnginfo=stamp)
    Image.new("L", (4, 4), 2).save(tmp_path / "painted.png", pnginfo=stamp)
    (tmp_path / "a.csv").write_text("listed")
    (tmp_path / ".fgos-written").write_text(f'{file_digest(tmp_path / "a.csv")} "a.csv"\n')
    report = {"format_version": 1, "mode": "eager", "rows": []}
    write_json(tmp_path / "a.json", report)
    write_json(tmp_path / "labelme.json", {"shapes": []})
    ours = {path.name for path in tmp_path.iterdir() if is_ours(path)}
    assert ours == {"map.png", "a.csv", "a.json"}

    write(tmp_path / "a.json")
    write_json(tmp_path / "a.json", report | {"remark": "mine"})
    assert not is_ours(tmp_path / "a.json")


def test_a_ledger_that_cannot_be_read_is_an_error_and_no_answer(tmp_path):
    write_ours(tmp_path / "a.png", b"ours")
    (tmp_path / "b.png").write_text("drawn")
    assert is_ours(tmp_path / "a.png") and not is_listed(tmp_path / "b.png")
    claim(tmp_path / "b.png")
    assert is_ours(tmp_path / "b.png")
    (tmp_path / ".fgos-written").unlink()
    (tmp_path / ".fgos-written").mkdir()
    with pytest.raises(FGOSError, match="fgos-written cannot be read"):
        is_ours(tmp_path / "a.png")


def test_a_folder_is_taken_only_if_it_is_empty_or_was_taken_before(tmp_path):
    claim_folder("--out", tmp_path / "demo")
    (tmp_path / "demo" / "data").mkdir()
    claim_folder("--out", tmp_path / "demo")
    with pytest.raises(FGOSError, match="holds other files"):
        claim_folder("--out", tmp_path)


def test_a_file_that_is_being_written_is_no_leftover(tmp_path):
    elsewhere = tmp_path / ".partial-999999999-abc-0badcafe.png"  # another machine's
    elsewhere.touch()
    with atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("a")
        remove_partials(tmp_path)
    assert (tmp_path / "a.txt").read_text() == "a" and elsewhere.exists()
    os.utime(elsewhere, (0, 0))
    remove_partials(tmp_path)
    assert not elsewhere.exists()


def test_a_rename_or_a_delete_that_is_refused_once_is_tried_again(tmp_path, monkeypatch):
    def refuse_once(name):
        def refuse(*_, **__):
            monkeypatch.undo()
            raise PermissionError(13, "Access is denied")

        monkeypatch.setattr(Path, name, refuse)

    refuse_once("replace")
    write_text(tmp_path / "a.txt", "a")
    assert (tmp_path / "a.txt").read_text() == "a"
    refuse_once("unlink")
    remove(tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())


def test_conflicted_copies_are_left_out_and_named(tmp_path):
    copies = {
        "a (conflicted copy).jpg",
        "a (Office PC's conflicted copy 2026-03-01).jpg",
        "a.sync-conflict-20260301-101500-ABCDEFG.jpg",
    }
    for name in {"a.jpg", "conflict.jpg", "a (copy).jpg", *copies}:
        (tmp_path / name).touch()
    assert {item.path.name for item in find_files(tmp_path).left_out} == copies


def test_a_locked_file_is_named(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(FileLocked, match=r"summary\.csv is open in another program.*Close it"):
        write_text(tmp_path / "summary.csv", "a")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_all_that_a_listing_passes_over_is_named(tmp_path):
    for name in ("a.MPO", "b.avif", "c.CR2", "d.txt", ".e.jpg", "._a.MPO", "Thumbs.db"):
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "loop.png").symlink_to(tmp_path / "loop.png")
    listing = find_files(tmp_path)
    assert [path.name for path in listing.files] == ["a.MPO", "b.avif"]
    names = {item.path.name for item in listing.left_out}
    assert names == {"c.CR2", "d.txt", ".e.jpg", "pipe.png", "loop.png"}
    assert any("camera raw" in n and "c.CR2" in n for n in describe_left_out(listing.left_out))
    for reader in (read_image, file_digest):
        with pytest.raises(FGOSError, match="pipe.png cannot be read: a pipe"):
            reader(tmp_path / "pipe.png")
    assert as_path("~$a.png") == Path("~$a.png")
