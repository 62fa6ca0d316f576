"""Folders of formats 1 and 2, which the commits that introduced those formats wrote."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, Job
from fgos.job import migrate
from fgos.job.database import Database
from fgos.outputs.survey.revisions import revisions
from fgos.pipeline import predict
from fgos.site.details import read_details


def test_a_released_folder_opens_unchanged(released, snapshot):
    before = snapshot(released)
    job = Job(released, read_only=True)
    assert [r.status for r in job.results()] == ["failed", "cracks detected", "none detected"]
    row = job["wall"].rows()[0]
    columns = ("length_mm", "width_median_px", "width_source", "scale_source")
    assert [row[column] for column in columns] == [36.672, 4.96, "mask", "given"]
    assert (job.mask("wall").sum(), job.picture("wall").shape) == (1218, (128, 192, 3))
    assert job["wall"].edits == []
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


@pytest.mark.parametrize("moved", [False, True])
def test_new_weights_keep_a_mask_corrected_in_a_released_folder(released, weights, paint, moved):
    path = released / "masks/wall.png"
    theirs = paint(path, slice(60, 63), slice(20, 120))
    if moved:  # one pixel, so that every crack has the area and the box that its record gives
        paint(path, slice(60, 63), slice(20, 120), 0)
        rows = np.flatnonzero(np.asarray(Image.open(path))[:60, 40, 0])
        paint(path, rows[0], 40, 0)
        theirs = paint(path, rows[-1] + 1, 40)
    inspection = predict(released.parent / "photos", released, weights=weights)
    _, corrected, sound = inspection.results
    assert inspection.reused == 0 and path.read_bytes() == theirs
    assert corrected.totals["area_px"] == 1218 + 300 * (not moved) and corrected.mm_per_px == 0.2
    assert "corrected in an image editor" in inspection.warnings[0] and sound.edits == []


def test_new_weights_replace_a_released_mask_that_nobody_touched(released, weights):
    result = predict(released.parent / "photos", released, weights=weights, threshold=0.99).results[
        1
    ]
    assert result.edits == [] and not np.asarray(Image.open(result.path("mask"))).any()


def test_a_damaged_picture_in_a_released_report_stops_nothing(released, weights, break_png):
    for layer in (released / "report/layers").rglob("*.png"):
        layer.write_bytes(break_png(layer.read_bytes()))
    results = predict(released.parent / "photos", released, weights=weights, threshold=0.99).results
    assert [(result.error, result.edits) for result in results[1:]] == [(None, [])] * 2


def test_a_released_mask_that_is_mended_later_counts_as_corrected(released, weights, paint):
    path = released / "masks/wall.png"
    theirs = paint(path, slice(60, 63), slice(20, 120))
    path.write_bytes(theirs[:100])
    assert "cannot be used" in Job(released)["wall"].notes[0].text
    path.write_bytes(theirs)
    assert (
        predict(released.parent / "photos", released, weights=weights).results[1].totals["area_px"]
        == 1518
    )
    assert path.read_bytes() == theirs


def stored(folder, name):
    return json.loads((folder / f"records/{name}.json").read_text())


def work(job):
    return {r.name: (r.review, r.edits, r.rows(), r.totals) for r in job.results() if r.edits}


def test_format_2_opens_whole_and_unchanged(reviewed, snapshot):
    before, job = snapshot(reviewed), Job(reviewed, read_only=True)
    assert len(job.results()) == 6 and job["bad"].status == "failed"
    for name in ("wall", "painted", "free", "plain", "blurred"):
        old, result = stored(reviewed, name), job[name]
        for key in ("review", "note", "edits", "changes", "gauges", "crack_notes", "mm_per_px"):
            assert getattr(result, key) == old[key], (name, key)
        assert result.totals.items() >= old["totals"].items()
        for piece, was in zip(result.pieces, old["cracks"], strict=True):
            figures = ("crack", "length_px", "width_p95_px", "centrelines")
            assert [getattr(piece.crack, key) for key in figures] == [was[key] for key in figures]
        assert np.array_equal(job.mask(name), np.asarray(Image.open(result.path("mask"))) > 0)
    assert read_details(job).client == "Client"
    assert snapshot(reviewed) == before


def test_format_2_keeps_its_cells_masks_and_revisions(reviewed, table, snapshot):
    names = ("summary.csv", "cracks.csv")
    before = [table(reviewed / name) for name in names]
    kept = snapshot(reviewed / "masks") | snapshot(reviewed / "overlays")
    assert Job(reviewed).refresh() == []
    for name, rows in zip(names, before, strict=True):
        for old, new in zip(rows, table(reviewed / name), strict=True):
            reworded = {"message", "width_flags", "width_uncertainty_mm"}
            assert all(new[key] == old[key] for key in old.keys() - reworded), (old, new)
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert [(each.number, each.intact) for each in revisions(reviewed)] == [(1, True)]


def test_format_2_goes_on_with_its_weights_and_its_verdicts(reviewed):
    before = work(Job(reviewed, read_only=True))
    inspection = predict(reviewed.parent / "photos", reviewed)
    after = work(Job(reviewed))
    assert [after[name] for name in ("wall", "painted", "free")] == [
        before[name] for name in ("wall", "painted", "free")
    ]
    plain = Job(reviewed)["plain"]
    assert (plain.settings["weights"], plain.settings["min_area"]) == ("open.safetensors", 25)
    assert (plain.second_opinion, plain.mm_per_px, inspection.reused) == ("off", 0.2, 3)
    assert not [warning for warning in inspection.warnings if "by hand" in warning]


def test_edits_of_format_2_can_be_undone(reviewed):
    job = Job(reviewed)
    while job["wall"].edits:
        job.undo("wall")
    assert [(piece.crack.crack, piece.box) for piece in job["wall"].pieces] == [
        (1, (10, 18, 216, 42)),
        (2, (11, 62, 161, 74)),
        (3, (11, 127, 132, 134)),
    ]


def test_what_was_changed_by_hand_in_format_2_is_kept(reviewed, paint):
    overlay = paint(reviewed / "overlays/plain.jpg", slice(0, 9), slice(0, 9))
    paint(reviewed / "masks/plain.png", slice(100, 103), slice(100, 200))
    (reviewed / "cracks.csv").write_text("mine")
    job = Job(reviewed)
    assert len(job.refresh()) == 2 and job["plain"].totals["area_px"] == 1148 + 300
    copies = [path.read_bytes() for path in (reviewed / "edits").glob("*.*")]
    assert overlay in copies and b"mine" in copies


def test_a_backup_of_format_2_brings_its_edits_back(reviewed, out):
    shutil.copytree(reviewed / "edits", out / "edits")
    predict(reviewed.parent / "photos", out, weights="open", second_opinion=False)
    job = Job(out)
    assert job["wall"].edits == stored(reviewed, "wall")["edits"]
    assert job["wall"].scale_source == "rectangle"
    assert (job["free"].review, job["blurred"].review) == ("free of cracks", "retake")
    # Format 2 kept no mask in edits/, so nobody can know what was accepted.
    assert job["wall"].review == "unreviewed" and "has been lost" in job["wall"].notes[0].text


def test_an_accepted_mask_of_format_2_outlives_the_models_output(reviewed):
    mask = np.asarray(Image.open(reviewed / "masks/wall.png")) > 0
    shutil.rmtree(reviewed / "records/model")
    predict(reviewed.parent / "photos", reviewed, threshold=0.99)
    job = Job(reviewed)
    assert job["wall"].review == "accepted" and np.array_equal(job.mask("wall"), mask)


def test_a_missing_record_of_format_2_is_named(reviewed):
    (reviewed / "records/blurred.json").unlink()
    assert Job(reviewed)["blurred"].status == "missing"
    predict(reviewed.parent / "photos", reviewed)
    result = Job(reviewed)["blurred"]
    assert (result.image, result.review) == ("blurred.jpg", "retake")


def test_missing_edits_of_format_2_stop_the_migration(reviewed, snapshot):
    (reviewed / "edits/wall.json").unlink()
    with pytest.raises(FGOSError, match="wall.json is missing"):
        Job(reviewed)
    assert not (reviewed / "edits/job.sqlite").exists()


def test_a_conflicted_copy_is_ignored(reviewed):
    for folder in ("records", "edits"):
        shutil.copy(
            reviewed / folder / "wall.json", reviewed / folder / "wall (conflicted copy).json"
        )
    assert len(Job(reviewed).results()) == 6


@pytest.mark.parametrize(
    ("owner", "step"),
    [(Database, "put_work"), (Database, "update"), (migrate, "mark_folder"), (migrate, "move")],
)
def test_a_migration_that_is_killed_goes_on(reviewed, monkeypatch, owner, step):
    def kill(*arguments):
        raise SystemExit

    whole = work(Job(reviewed, read_only=True))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(owner, step, kill)
        Job(reviewed)
    job = Job(reviewed)
    assert (work(job), len(job.results()), job.refresh()) == (whole, 6, [])


def test_own_weights_of_an_earlier_format_are_asked_for(released):
    for name in ("wall", "sound"):
        record = stored(released, name)
        record["settings"].update(weights="mine.onnx", weights_sha256="0" * 64)
        (released / f"records/{name}.json").write_text(json.dumps(record))
    with pytest.raises(FGOSError, match="made with mine.onnx"):
        predict(released.parent / "photos", released)
