"""What a person changes, and what it must survive."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from fgos import FGOSError, Job
from fgos.data.reviewed import training_pairs
from fgos.detection.detector import Detector
from fgos.job import derivation
from fgos.job.job import Stale
from fgos.pipeline import predict


def lengths(result):
    return {crack.crack: round(crack.length_px, -1) for crack in result.cracks}


def written(out):
    return np.asarray(Image.open(out / "masks/wall.png").convert("L")) > 0


def test_tables_and_masks_follow_a_rejection(job, out, table):
    result = job.edit("wall", "reject", crack=2)
    assert lengths(result) == {1: 200, 3: 50}
    assert [row["crack"] for row in result.rows("rejected")] == [2]
    assert job.refresh() == []
    assert written(out).sum() == 1000 and np.array_equal(written(out), job.mask("wall"))
    assert [row["crack"] for row in table(out / "cracks.csv")] == ["1", "3"]
    (row,) = table(out / "summary.csv")
    assert (row["cracks"], row["area_px"], row["changes"]) == ("2", "1000", "1 rejected")
    assert len(json.loads((out / "centrelines/wall.json").read_text())["cracks"]) == 2
    overlay = np.asarray(Image.open(out / "overlays/wall.jpg")).astype(int)
    assert overlay[22, 30, 0] > 100 > overlay[72, 30, 0]


@pytest.mark.parametrize("points", [[[70, 25]], [[70, 10], [70, 35]]])
def test_a_cut_leaves_the_number_with_the_longer_part(job, points):
    result = job.edit("wall", "cut", points=points)
    assert lengths(result) == {1: 150, 2: 120, 3: 50, 4: 50}
    assert [row["edited"] for row in result.rows()] == ["cut", "", "", "cut"]
    assert lengths(job.edit("wall", "reject", points=[[30, 22]])) == {1: 150, 2: 120, 3: 50}


def test_undo_brings_back_every_state(job):
    edits = [
        ("trace", dict(points=[[30, 22], [30, 72]], width_px=3)),
        ("cut", dict(points=[[150, 22]])),
        ("reject", dict(crack=3)),
        ("restore", dict(crack=3)),
        ("outline", dict(points=[[0, 0], [239, 0], [239, 100], [0, 100]])),
        ("exclude", dict(points=[[200, 0], [239, 0], [239, 50], [200, 50]])),
        ("scale", dict(mm_per_px=2)),
        ("status", dict(status="free of cracks")),
    ]
    states = []
    for kind, fields in edits:
        states.append((job["wall"].rows(), job["wall"].totals, job.mask("wall").tobytes()))
        job.edit("wall", kind, **fields)
    assert len({str(state) for state in states}) == len(edits)
    for state in reversed(states):
        result = job.undo("wall")
        assert (result.rows(), result.totals, job.mask("wall").tobytes()) == state
    with pytest.raises(FGOSError, match="undo"):
        job.undo("wall")


def test_the_latest_outline_holds(job):
    job.edit("wall", "outline", points=[[0, 0], [99, 0], [99, 100], [0, 100]])
    assert {r["crack"]: r["edited"] for r in job["wall"].rows()} == {1: "trimmed", 2: "trimmed"}
    assert job["wall"].totals["area_px"] == 640
    lower = [[0, 50], [239, 50], [239, 159], [0, 159]]
    assert lengths(job.edit("wall", "outline", points=lower)) == {2: 120, 3: 50}
    assert lengths(job.edit("wall", "outline", points=[])) == {1: 200, 2: 120, 3: 50}


def test_a_traced_crack_has_the_photographs_width(wall, out, network):
    predict(wall, out, threshold=0.99)
    result = Job(out).edit("wall", "trace", points=[[22, 71.5], [138, 71.5]], width_px=8)
    (row,) = result.rows()
    assert (row["edited"], row["width_source"]) == ("traced", "photograph")
    assert (row["width_median_px"], row["mask_width_px"]) == pytest.approx((4, 8), abs=0.5)


def test_doubtful_pieces_are_kept_but_not_counted(wall, out, network, doubting, table):
    warnings = predict(wall, out).warnings
    (row,) = table(out / "summary.csv")
    columns = ("cracks", "doubtful", "doubtful_to_check", "second_opinion", "licence")
    assert [row[column] for column in columns] == ["1", "2", "1", "used", "non-commercial"]
    assert written(out).sum() == 800 and "Long or wide" in warnings[0]
    job = Job(out)
    assert {r["crack"]: r["check"] for r in job["wall"].rows("doubtful")} == {2: True, 3: False}
    restored = job.edit("wall", "restore", crack=2).rows()[1]
    assert (restored["edited"], restored["width_source"]) == ("restored", "photograph")
    assert job["wall"].notes == []
    predict(wall, out, threshold=0.99)
    assert lengths(job["wall"]) == {2: 120}


def test_a_gauge_reading_stands_beside_the_measured_width(job, out, table):
    job.edit("wall", "scale", points=[[20, 22], [220, 22]], length_mm=20)
    for reading in (0.9, 0.3):
        job.edit("wall", "gauge", points=[[100, 72]], width_mm=reading)
    job.edit("wall", "note", text="=1+1 é", crack=2)
    job.edit("wall", "note", text="North face")
    job.refresh()
    first, second, _ = table(out / "cracks.csv")
    assert (first["gauge_width_mm"], second["gauge_width_mm"]) == ("", "0.3")
    assert float(second["width_median_mm"]) == pytest.approx(0.4, abs=0.05)
    assert (second["scale_source"], second["note"]) == ("points", "'=1+1 é")
    (row,) = table(out / "summary.csv")
    assert (row["note"], row["changes"]) == ("North face", "1 gauge reading, scale set")
    assert "no longer lie on a crack" in job.edit("wall", "reject", crack=2).notes[0].text


def test_a_persons_scale_outranks_the_runs(job, wall, out):
    corners = [[0, 0], [200, 0], [200, 100], [0, 100]]
    result = job.edit("wall", "scale", points=corners, width_mm=400, height_mm=100)
    assert result.totals["length_mm"] == pytest.approx(2 * result.totals["length_px"], rel=0.01)
    assert result.totals["area_mm2"] == pytest.approx(2 * 1480)
    assert "set in the review" in predict(wall, out, mm_per_px=7).warnings[0]
    assert job["wall"].scale_source == "rectangle"
    assert job.edit("wall", "scale").mm_per_px == 7


def test_free_of_cracks(job):
    result = job.edit("wall", "status", status="free of cracks")
    assert (result.status, result.totals["rejected"]) == ("none detected", 3)
    assert len(job.edit("wall", "status", status="retake").cracks) == 3
    job.edit("wall", "status", status="free of cracks")
    assert job.edit("wall", "restore", crack=3).review == "unreviewed"
    assert lengths(job.edit("wall", "status", status="accepted")) == {3: 50}


def test_edits_hold_when_other_settings_find_other_pixels(job, wall, out):
    job.edit("wall", "cut", points=[[70, 22]])
    job.edit("wall", "reject", crack=1)
    assert predict(wall, out, threshold=0.3).reused == 0
    assert lengths(job["wall"]) == {2: 120, 3: 50, 4: 50}
    assert written(out)[19, 30] and not written(out)[:40, 75:].any()


def test_a_rejection_spares_what_has_grown_onto_it(wall, out, network):
    picture = np.array(Image.open(wall))
    picture[74:120, 50:56] = 140
    Image.fromarray(picture).save(wall)
    predict(wall, out)
    Job(out).edit("wall", "reject", crack=3)
    predict(wall, out, threshold=0.3)
    assert written(out)[70:110, 52].all() and not written(out)[120:124].any()


def test_what_was_accepted_stays_as_it_was_reviewed(job, wall, out):
    job.edit("wall", "status", status="accepted")
    (out / "masks/wall.png").unlink()
    assert "stays as it was reviewed" in predict(wall, out, threshold=0.99).warnings[0]
    assert written(out).sum() == 1480 and job["wall"].settings["threshold"] == 0.5
    job.undo("wall")
    assert predict(wall, out, threshold=0.99).results[0].cracks == []


def test_a_review_during_the_run_holds_too(job, wall, out, monkeypatch):
    def slowly(*arguments, detect=Detector.detect):
        job.edit("wall", "status", status="accepted")
        return detect(*arguments)

    monkeypatch.setattr(Detector, "detect", slowly)
    assert len(predict(wall, out, threshold=0.99).results[0].cracks) == 3


def test_edits_belong_to_the_picture(job, wall, out):
    job.edit("wall", "reject", crack=1)
    picture, tags = Image.open(wall).copy(), PngImagePlugin.PngInfo()
    tags.add_text("Comment", "tagged")
    picture.save(wall, pnginfo=tags)
    assert predict(wall, out).reused == 1 and len(job["wall"].cracks) == 2
    original = wall.read_bytes()
    picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(wall)
    assert "stays in the job as wall.png" in predict(wall, out).warnings[0]
    assert [(r.image, len(r.cracks)) for r in job.results()] == [
        ("wall.png", 2),
        ("wall.png (2)", 3),
    ]
    wall.write_bytes(original)
    predict(wall, out)
    assert [(r.image, len(r.cracks)) for r in job.results()] == [("wall.png", 2)]


def test_reading_saves_no_work(job, out, snapshot, paint):
    job.edit("wall", "reject", crack=1)
    paint(out / "masks/wall.png", slice(140, 143), slice(100, 200))
    before, everything = snapshot(out / "edits"), snapshot(out)
    assert len(Job(out, read_only=True)["wall"].cracks) == 4 and snapshot(out) == everything
    assert len(Job(out)["wall"].cracks) == 4 and snapshot(out / "edits") == before


def test_an_edit_that_was_taken_back_returns_to_its_place(job):
    first = job.edit("wall", "note", text="first").edits[0]["id"]
    job.edit("wall", "note", text="second")
    assert [edit["text"] for edit in job.undo("wall", first).undone] == ["first"]
    result = job.redo("wall", first)
    assert (result.note, len(result.edits), result.undone) == ("second", 2, [])
    with pytest.raises(FGOSError, match="redo"):
        job.redo("wall", first)


def test_a_note_can_replace_its_draft(job):
    draft = job.edit("wall", "note", text="Nor").edits[0]["id"]
    assert [e["text"] for e in job.edit("wall", "note", replaces=draft, text="North").edits] == [
        "North"
    ]


def test_a_verdict_comes_back_with_its_mask(job, wall, out):
    job.edit("wall", "status", status="accepted")
    job.edit("wall", "status", status="unreviewed")
    assert predict(wall, out, threshold=0.99).results[0].cracks == []
    result = job.undo("wall")
    assert (result.review, len(result.cracks), result.settings["threshold"]) == ("accepted", 3, 0.5)


def test_values_of_the_whole_job_lose_no_change(job, out):
    def add(number):
        Job(out).update("numbers", list[int], [], lambda numbers: [*numbers, number])

    revision = job.revision
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert sorted(job.stored("numbers", list[int], [])) == list(range(12))
    assert job.revision != revision
    with pytest.raises(FGOSError, match="cannot be stored"):
        job.update("numbers", list[int], [], lambda numbers: ["one"])


def test_threads_and_processes_lose_no_edit(job, out):
    script = (
        "import sys; from fgos import Job; job = Job(sys.argv[1]); print(flush=True)\n"
        "for n in range(10): job.edit('wall', 'note', text=f'other {n}')"
    )
    with subprocess.Popen([sys.executable, "-c", script, out], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: job.edit("wall", "note", text=str(n)), range(20)))
    assert len({edit["text"] for edit in job["wall"].edits}) == 30


def test_an_old_revision_is_refused(job, out):
    seen = job["wall"].revision
    Job(out).edit("wall", "reject", expect=seen, crack=1)
    with pytest.raises(Stale):
        job.edit("wall", "reject", expect=seen, crack=2)


def test_an_edit_measures_only_what_it_changed(job, monkeypatch):
    measured, measure = [], derivation.measure_region
    monkeypatch.setattr(
        derivation, "measure_region", lambda r, *rest: measured.append(r.area) or measure(r, *rest)
    )
    job.edit("wall", "reject", crack=1)
    job.edit("wall", "status", status="accepted")
    job.edit("wall", "cut", points=[[40, 110], [40, 130]])
    assert measured == [200 - 12]


def test_edits_go_on_without_the_photograph(job, wall, out):
    wall.unlink()
    rows = job.edit("wall", "cut", points=[[70, 22]]).rows()
    assert [row["width_source"] for row in rows[:2]] == ["mask", "photograph"]
    assert "not there any more" in job.refresh()[0]
    assert np.array_equal(written(out), job.mask("wall"))


def test_what_was_measured_while_the_photograph_was_away_is_measured_again(job, wall, out):
    before = job["wall"].rows()
    away = wall.rename(wall.with_name("away"))
    job.edit("wall", "cut", points=[[70, 22]])
    assert job.undo("wall").rows()[0]["width_source"] == "mask"
    away.rename(wall)
    assert job["wall"].rows() == Job(out, read_only=True)["wall"].rows() == before


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("mask", {}, "no kind of edit"),
        ("reject", {"crack": 9}, "no crack 9"),
        ("reject", {"crack": 1, "colour": 2}, "colour"),
        ("restore", {"crack": 1}, "no doubtful or rejected piece 1"),
        ("cut", {"points": [[200, 100], [200, 150]]}, "crosses no crack"),
        ("trace", {"points": [[1, float("nan")], [2, 2]]}, "points"),
        ("trace", {"points": [[1, 1], [9, 9]], "width_px": 1e9}, "width"),
        ("outline", {"points": [[0, 0], [5, 5], [9, 9]]}, "enclose no part"),
        ("gauge", {"points": [[200, 140]], "width_mm": 1}, "no crack at that point"),
        ("gauge", {"points": [[30, 22]], "width_mm": -1}, "gauge reading"),
        ("scale", {"points": [[0, 0], [99, 0]]}, "length_mm"),
        ("status", {"status": "fine"}, "accepted"),
    ],
)
def test_a_bad_edit_is_refused(job, out, kind, fields, cause):
    with pytest.raises(FGOSError, match=cause):
        job.edit("wall", kind, **fields)
    assert Job(out)["wall"].edits == []


def test_training_takes_what_was_reviewed(job, wall, out, photograph):
    predict([photograph(wall.with_name(f"{n}.png"), 10 * n) for n in (1, 2)], out)
    with pytest.raises(FGOSError, match="model's own output"):
        training_pairs(out)
    job.edit("wall", "reject", crack=1)
    job.edit("1", "status", status="retake")
    pairs, notes = training_pairs(out)
    assert pairs == [(wall, out / "masks/wall.png")] and written(out).sum() == 680
    assert notes == ["Left out (to be retaken): 1.png.", "Left out (not reviewed): 2.png."]
