"""Files that a person has changed in another program."""

import itertools
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, Job
from fgos.io import files
from fgos.pipeline import predict


@pytest.mark.parametrize("options", [{}, {"min_area": 300}, {"threshold": 0.99}])
def test_a_corrected_mask_is_kept_used_and_named(job, wall, out, paint, table, options):
    paint(out / "masks/wall.png", slice(60, 80), slice(None), 0)
    theirs = paint(out / "masks/wall.png", slice(140, 143), slice(100, 200))
    shutil.rmtree(out / "overlays")
    for _ in range(2):
        assert "corrected in an image editor" in predict(wall, out, **options).warnings[0]
        assert (out / "masks/wall.png").read_bytes() == theirs
        rows = table(out / "cracks.csv")
        assert {r["crack"]: r["area_px"] for r in rows} == {"1": "800", "3": "200", "4": "300"}
    assert rows[2]["edited"] == "painted"


def test_later_edits_keep_a_copy_of_it(job, out, paint):
    theirs = paint(out / "masks/wall.png", slice(140, 143), slice(100, 200))
    job.edit("wall", "reject", crack=1)
    job.refresh()
    assert np.count_nonzero(Image.open(out / "masks/wall.png")) == 980
    assert [path.read_bytes() for path in (out / "edits").glob("*.png")] == [theirs]


def test_saving_it_unchanged_is_no_correction(job, out, paint):
    job.edit("wall", "reject", crack=1)
    paint(out / "masks/wall.png", 0, 0, 0)
    job.refresh()
    assert job["wall"].changes == "1 rejected"
    assert np.count_nonzero(Image.open(out / "masks/wall.png")) == 680


def test_a_mask_that_cannot_be_used_is_left_alone(job, wall, out):
    Image.new("L", (9, 9)).save(out / "masks/wall.png")
    theirs = (out / "masks/wall.png").read_bytes()
    assert "9 × 9 px" in predict(wall, out, threshold=0.3).warnings[0]
    assert (out / "masks/wall.png").read_bytes() == theirs
    (out / "masks/wall.png").unlink()
    job.refresh()
    assert job["wall"].notes == []
    assert np.array_equal(np.asarray(Image.open(out / "masks/wall.png")) > 0, job.mask("wall"))


@pytest.mark.parametrize("calls", range(4))
def test_a_kill_while_the_mask_is_replaced_is_no_correction(job, out, monkeypatch, calls):
    job.edit("wall", "reject", crack=1)
    steps = itertools.chain([files.move] * calls, itertools.repeat(lambda *paths: sys.exit()))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(files, "move", lambda *paths: next(steps)(*paths))
        job.refresh()
    assert Job(out).undo("wall").edits == [] and Job(out).refresh() == []
    assert np.count_nonzero(Image.open(out / "masks/wall.png")) == 1480


def test_a_table_changed_by_hand_is_kept(job, out):
    (out / "summary.csv").write_text("mine")
    assert "changed by hand" in job.refresh()[0]
    assert [path.read_text() for path in (out / "edits").glob("summary.*.csv")] == ["mine"]


def test_an_overlay_that_was_drawn_on_is_kept(job, out, paint):
    theirs = paint(out / "overlays/wall.jpg", slice(0, 9), slice(0, 9))
    job.edit("wall", "reject", crack=1)
    assert "overlays/wall.jpg was changed by hand" in job.refresh()[0]
    assert [path.read_bytes() for path in (out / "edits").glob("wall.*.jpg")] == [theirs]


def test_a_ledger_that_cannot_be_read_is_an_error_and_no_correction(job, out):
    job.edit("wall", "reject", crack=1)
    shutil.rmtree(out / "records")
    ledger = (out / "masks/.fgos-written").rename(out / "ledger")
    (out / "masks/.fgos-written").mkdir()
    with pytest.raises(FGOSError, match="cannot be read"):
        Job(out).refresh()
    (out / "masks/.fgos-written").rmdir()
    ledger.rename(out / "masks/.fgos-written")
    assert Job(out)["wall"].changes == "1 rejected"


def test_a_mask_of_unknown_origin_is_kept_but_corrects_nothing(job, out):
    stale = (out / "masks/wall.png").read_bytes()
    job.edit("wall", "reject", crack=1)
    shutil.rmtree(out / "records")
    (out / "masks/.fgos-written").unlink()
    assert "is kept as edits/wall." in Job(out).refresh()[0]
    assert Job(out)["wall"].changes == "1 rejected"
    assert [path.read_bytes() for path in (out / "edits").glob("*.png")] == [stale]


def test_painting_ends_a_verdict_until_it_is_undone(job, out, paint):
    job.edit("wall", "status", status="accepted")
    paint(out / "masks/wall.png", slice(140, 143), slice(100, 200))
    assert (job["wall"].review, len(job["wall"].cracks)) == ("unreviewed", 4)
    assert "Review it again" in job["wall"].notes[-1].text
    result = job.undo("wall")
    assert (result.review, len(result.cracks), job.refresh()) == ("accepted", 3, [])
    assert np.count_nonzero(Image.open(out / "masks/wall.png")) == 1480
