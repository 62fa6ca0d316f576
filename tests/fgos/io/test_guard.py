import os
from pathlib import Path

import pytest

from fgos.errors import FGOSError
from fgos.io.files import FileLocked, as_path, file_digest, write_json, write_text
from fgos.io.guard import check_outputs, guard_outputs, json_with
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


def test_a_report_is_known_by_its_keys_and_leaves_no_note(tmp_path):
    path, ours = tmp_path / "a.json", json_with("metrics")
    for value in (1, 2):
        with guard_outputs({"--json": path}, ours=ours):
            write_json(path, {"metrics": value})
    assert list(tmp_path.iterdir()) == [path]
    path.write_text('{"shapes": []}')
    with pytest.raises(FGOSError, match="did not write"):
        write(path, ours=ours)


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
