"""Files that a person has changed in another program, and folders of an earlier release."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from fgos.job import Job, outputs, training_pairs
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


@pytest.mark.parametrize("calls", [1, 2])
def test_a_kill_while_the_mask_is_replaced_is_no_correction(job, out, monkeypatch, calls):
    job.edit("wall", "reject", crack=1)
    steps = iter([outputs.update_ledger] * calls + [lambda *a, **k: sys.exit()])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(outputs, "update_ledger", lambda *a, **k: next(steps)(*a, **k))
        job.refresh()
    assert Job(out).undo("wall").edits == [] and Job(out).refresh() == []
    assert np.count_nonzero(Image.open(out / "masks/wall.png")) == 1480


def test_a_table_changed_by_hand_is_kept(job, out):
    (out / "summary.csv").write_text("mine")
    assert "changed by hand" in job.refresh()[0]
    assert [path.read_text() for path in (out / "edits").glob("summary.*.csv")] == ["mine"]


def test_a_released_folder_opens_unchanged(released, snapshot):
    before = snapshot(released)
    job = Job(released, read_only=True)
    assert [r.status for r in job.results()] == ["failed", "cracks detected", "none detected"]
    row = job["wall"].rows()[0]
    columns = ("length_mm", "width_median_px", "width_source", "scale_source")
    assert [row[column] for column in columns] == [36.672, 4.96, "mask", "given"]
    assert (job.mask("wall").sum(), job.picture("wall").shape) == (1218, (128, 192, 3))
    assert job["wall"].edits == [] and len(training_pairs(released)[0]) == 2
    assert snapshot(released) == before


def test_migration_keeps_every_cell(released, table):
    names = ("summary.csv", "cracks.csv")
    before = [table(released / name) for name in names]
    mask = (released / "masks/wall.png").read_bytes()
    assert Job(released).refresh() == []
    for name, rows in zip(names, before, strict=True):
        for old, new in zip(rows, table(released / name), strict=True):
            assert list(new.items())[: len(old)] == list(old.items())
    assert (released / "masks/wall.png").read_bytes() == mask
    (kept,) = Job(released).edit("wall", "reject", crack=1).cracks
    assert (kept.crack, kept.width_median_px, kept.width_source) == (2, 2.82, "mask")


def test_released_results_are_reused_under_the_same_weights(released, network):
    photos = released.parent / "photos"
    settings = predict(photos, released.parent / "new").results[1].settings
    for name in ("wall", "sound"):
        record = json.loads((path := released / f"records/{name}.json").read_text())
        assert record["settings"].keys() == settings.keys()
        path.write_text(json.dumps(record | {"settings": settings | {"method": 1}}))
    assert predict(photos, released).reused == 2


@pytest.mark.parametrize("moved", [False, True])
def test_new_weights_keep_a_mask_corrected_in_a_released_folder(released, network, paint, moved):
    path = released / "masks/wall.png"
    theirs = paint(path, slice(60, 63), slice(20, 120))
    if moved:  # one pixel, so that every crack has the area and the box that its record gives
        paint(path, slice(60, 63), slice(20, 120), 0)
        rows = np.flatnonzero(np.asarray(Image.open(path))[:60, 40, 0])
        paint(path, rows[0], 40, 0)
        theirs = paint(path, rows[-1] + 1, 40)
    inspection = predict(released.parent / "photos", released)
    _, corrected, sound = inspection.results
    assert inspection.reused == 0 and path.read_bytes() == theirs
    assert corrected.totals["area_px"] == 1218 + 300 * (not moved) and corrected.mm_per_px == 0.2
    assert "corrected in an image editor" in inspection.warnings[0] and sound.edits == []


def test_new_weights_replace_a_released_mask_that_nobody_touched(released, network):
    result = predict(released.parent / "photos", released, threshold=0.99).results[1]
    assert result.edits == [] and not np.asarray(Image.open(result.path("mask"))).any()


def test_a_damaged_picture_in_a_released_report_stops_nothing(released, network, break_png):
    for layer in (released / "report/layers").rglob("*.png"):
        layer.write_bytes(break_png(layer.read_bytes()))
    results = predict(released.parent / "photos", released, threshold=0.99).results
    assert [(result.error, result.edits) for result in results[1:]] == [(None, [])] * 2


def test_a_released_mask_that_is_mended_later_counts_as_corrected(released, network, paint):
    path = released / "masks/wall.png"
    theirs = paint(path, slice(60, 63), slice(20, 120))
    path.write_bytes(theirs[:100])
    assert "cannot be used" in Job(released)["wall"].notes[0]
    path.write_bytes(theirs)
    assert predict(released.parent / "photos", released).results[1].totals["area_px"] == 1518
    assert path.read_bytes() == theirs
