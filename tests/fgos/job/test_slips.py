"""What people and machines do to a job by accident."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fgos import FGOSError, Job, write_report
from fgos.job.store import Store
from fgos.measurement import marker, scale
from fgos.measurement.plane import Plane
from fgos.pipeline import measure, predict, steps
from fgos.site.details import change_details

pytestmark = pytest.mark.usefixtures("network")


@pytest.fixture
def worked(wall, out, photograph, make_weights, tmp_path):
    """An accepted photograph, an edited one and a plain one, with weights of the user's own."""
    photograph(wall.with_name("edited.png"))
    photograph(wall.with_name("plain.png"), 50)
    weights = shutil.copy(make_weights(tile=64, licence="MIT"), tmp_path / "mine.onnx")
    predict(wall.parent, out, weights=weights, threshold=0.4, min_area=7, mm_per_px=0.2)
    job = Job(out)
    job.edit("wall", "reject", crack=2)
    job.edit("wall", "cut", points=[[70, 22]])
    job.edit("wall", "gauge", points=[[150, 22]], width_mm=0.3)
    job.edit("wall", "status", status="accepted")
    job.edit("edited", "cut", points=[[30, 23]])
    job.edit("edited", "reject", crack=1)
    job.refresh()
    return job


def tables(out):
    return [(out / name).read_bytes() for name in ("cracks.csv", "summary.csv")]


def test_a_backup_of_edits_brings_the_whole_job_back(worked, wall, out, tmp_path):
    (tmp_path / "mine.onnx").unlink()
    new = tmp_path / "another/place"
    shutil.copytree(out / "edits", new / "edits")
    assert [result.status for result in Job(new).results()] == [
        "cracks detected",
        "missing",
        "cracks detected",
    ]
    assert not predict(wall.parent, new).failed
    assert tables(new) == tables(out)


def test_deleting_the_cache_costs_nothing_but_time(worked, wall, out):
    before = tables(out)
    shutil.rmtree(out / "records")
    predict(wall.parent, out)
    assert tables(out) == before


def test_a_missing_result_is_named_until_it_is_made_again(worked, wall, out, table):
    shutil.rmtree(out / "records")
    predict(wall, out)
    assert {r["image"]: r["status"] for r in table(out / "summary.csv")}["plain.png"] == "missing"
    wall.with_name("plain.png").unlink()
    predict(wall, out)
    assert "is not where it was" in Job(out)["plain"].error


def test_missing_edits_are_never_passed_over(worked, wall, out):
    shutil.rmtree(out / "edits")
    for action in (lambda: predict(wall.parent, out), lambda: Job(out), worked.results):
        with pytest.raises(FGOSError, match="job.sqlite is missing"):
            action()


def test_an_older_backup_keeps_later_photographs(worked, wall, out, photograph, tmp_path):
    backup = shutil.copytree(out / "edits", tmp_path / "backup")
    predict(photograph(wall.with_name("later.png"), 70), out)
    worked.edit("plain", "reject", crack=1)
    worked.refresh()
    shutil.copytree(backup, out / "edits", dirs_exist_ok=True)
    assert worked.refresh() == []
    assert [(r.name, len(r.cracks)) for r in worked.results()] == [
        ("edited", 1),
        ("later", 1),
        ("plain", 1),
        ("wall", 3),
    ]
    predict(wall, out)
    shutil.rmtree(out / "records")
    assert Job(out)["later"].status == "missing"


def test_an_accepted_photograph_outlives_a_file_that_is_cut_short(worked, wall, out):
    before, content = tables(out), wall.read_bytes()
    wall.write_bytes(content[:100])
    assert [result.image for result in predict(wall.parent, out).failed] == ["wall.png"]
    assert tables(out) == before
    wall.write_bytes(content)
    predict(wall, out, weights="open", second_opinion=False)
    assert tables(out) == before


def test_a_scale_outlives_a_file_that_is_cut_short(worked, wall, out):
    plain = wall.with_name("plain.png")
    content = plain.read_bytes()
    plain.write_bytes(content[:60])
    assert predict(plain, out).failed and worked["plain"].status == "failed"
    plain.write_bytes(content)
    assert predict(plain, out).results[0].mm_per_px == 0.2


def test_a_copy_of_the_photographs_is_the_same_job(worked, wall, out, tmp_path):
    before = tables(out)
    disk = shutil.copytree(wall.parent, tmp_path / "disk")
    assert predict(disk, out).reused == 3 and tables(out) == before
    assert len(predict([wall.parent, disk], out).results) == 3 and tables(out) == before
    shutil.rmtree(disk)  # the card is still there
    assert worked.picture("wall").shape == (160, 240, 3)


@pytest.mark.parametrize("name", ["wall - Copy.png", "a/wall.png", "wall.bmp"])
def test_identical_pictures_count_once(wall, out, name):
    (wall.parent / name).parent.mkdir(exist_ok=True)
    Image.open(wall).save(wall.parent / name)
    for _ in range(2):
        inspection = predict(wall.parent, out)
        assert len(inspection.results) == len(Job(out).results()) == 1
        assert "counts once" in inspection.warnings[0]


def test_identical_masks_may_be_of_different_walls(tmp_path, out):
    for name in ("north/a.png", "south/a.png", "south/b.png"):
        (tmp_path / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (50, 40)).save(tmp_path / "masks" / name)
    assert len(measure(tmp_path / "masks", out).results) == 3
    assert measure(shutil.copytree(tmp_path / "masks", tmp_path / "copy"), out).reused == 3
    assert len(Job(out).results()) == 3


def test_the_job_remembers_its_weights_and_settings(worked, wall, out, photograph):
    (result,) = predict(photograph(wall.with_name("later.png"), 70), out).results
    used = [result.settings[key] for key in ("weights", "licence", "threshold", "min_area")]
    assert used == ["mine.onnx", "MIT", 0.4, 7]
    (result,) = predict(result.source, out, weights="open", second_opinion=False).results
    assert result.settings["threshold"] != 0.4  # that was chosen for the other model
    assert predict(result.source, out).results[0].settings["weights"] == "open.safetensors"


def test_other_code_detects_again_and_verdicts_hold(worked, wall, out, monkeypatch, network):
    monkeypatch.setattr(steps, "code_version", lambda: "another")
    assert predict(wall.parent, out).reused == 1 and worked["wall"].review == "accepted"


def test_a_marker_size_does_not_change_an_accepted_mask(worked, wall, out, monkeypatch):
    everything = scale.Markers(regions=([[0, 0], [239, 0], [239, 159], [0, 159]],))
    monkeypatch.setattr(marker, "find_markers", lambda *arguments: everything)
    mask = worked.mask("wall")
    predict(wall.parent, out, marker_mm=50)
    assert np.array_equal(worked.mask("wall"), mask) and not worked.mask("plain").any()


def test_a_number_for_new_photographs_leaves_reviewed_ones_alone(worked, wall, out, photograph):
    photograph(wall.with_name("later.png"), 70)
    assert "keeps that" in " ".join(predict(wall.parent, out, mm_per_px=0.7).warnings)
    assert (worked["wall"].mm_per_px, worked["later"].mm_per_px) == (0.2, 0.7)
    assert "now has 0.7" in " ".join(predict(wall, out, mm_per_px=0.7).warnings)
    assert worked["wall"].mm_per_px == 0.7


def test_a_number_is_compared_with_the_remembered_marker(wall, out, monkeypatch):
    found = scale.Markers(Plane.from_scale(0.25, "marker"))
    monkeypatch.setattr(marker, "find_markers", lambda *arguments: found)
    runs = ({"marker_mm": 50}, {"mm_per_px": 0.5}, {"mm_per_px": "none"}, {"marker_mm": "none"}, {})
    scales = [predict(wall, out, **options).results[0].mm_per_px for options in runs]
    assert scales == [0.25, None, 0.25, None, None]


def test_a_photograph_that_is_saved_again_or_turned_counts_once(tmp_path, out, photograph):
    path = photograph(tmp_path / "a.jpg", quality=95)
    predict(path, out)
    Job(out).edit("a", "status", status="accepted")
    assert predict(photograph(path, quality=85), out).results[0].review == "accepted"
    photograph(path, convert=lambda image: image.rotate(90, expand=True))
    assert "has been turned" in predict(path, out).failed[0].error
    assert [result.review for result in Job(out).results()] == ["accepted"]
    Job(out).edit("a", "status", status="retake")
    assert not predict(path, out).failed and len(Job(out).results()) == 2


def test_a_photograph_that_leaves_is_named(worked, wall, out, photograph):
    wall.with_name("edited.png").unlink()
    photograph(wall.with_name("plain.png"), 30)
    said = " ".join(predict(wall.parent, out).warnings)
    assert "still count: edited.png" in said and "plain.png is another picture now" in said


def test_a_mask_that_is_put_back_holds(job, out, paint):
    good = (out / "masks/wall.png").read_bytes()
    paint(out / "masks/wall.png", slice(0, 100), slice(None), 0)
    assert job.refresh() == [] and len(job["wall"].cracks) == 1
    (out / "masks/wall.png").write_bytes(good)
    assert job.refresh() == [] and len(job["wall"].cracks) == 3


def test_results_cannot_go_among_a_jobs_own_files(job, wall, out):
    with pytest.raises(FGOSError, match="among the files of the job"):
        predict(wall, out / "edits")


def test_no_older_figures_stay_beside_a_revision(wall, out, make_weights, table):
    predict(wall, out, weights=make_weights(tile=64, licence="MIT"))
    write_report(out, formats=["csv"])
    job = Job(out)
    job.edit("wall", "reject", crack=1)
    job.edit("wall", "status", status="accepted")
    change_details(job, inspector="Inspector")
    write_report(out, issue=True)
    assert len(table(out / "survey/schedule.csv")) == 2


def test_a_markers_paper_leaves_no_crumbs(wall, out, monkeypatch):
    paper = scale.Markers(regions=([[0, 110], [64, 110], [64, 130], [0, 130]],))
    monkeypatch.setattr(marker, "find_markers", lambda *arguments: paper)
    (result,) = predict(wall, out, marker_mm=50).results
    assert [crack.top_px for crack in result.cracks] == [20, 70]


def test_a_kill_while_following_a_rename_counts_it_once(worked, wall, out, monkeypatch):
    def kill(*arguments):
        raise SystemExit

    wall.rename(wall.with_name("pier.png"))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Store, "put_entries", kill)
        predict(wall.parent, out)
    predict(wall.parent, out)
    assert [(r.name, r.review) for r in worked.results()][1:] == [
        ("pier", "accepted"),
        ("plain", "unreviewed"),
    ]
    assert sorted(path.stem for path in out.glob("masks/*.png")) == ["edited", "pier", "plain"]


def test_what_a_kill_left_half_written_is_removed(worked, wall, out):
    left = out / "overlays/.partial-999999999-0123456789abcdef.jpg"
    left.touch()
    predict(wall.parent, out)
    assert not left.exists()


def test_a_name_in_any_script_opens_in_an_ascii_locale(wall, out):
    predict(wall.rename(wall.with_name("Łódź.png")), out)
    script = (
        "import sys, fgos; job = fgos.Job(sys.argv[1]); (result,) = job.results(); "
        "job.edit(result.name, 'cut', points=[[70, 22]]); assert job.refresh() == []"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script, out], env=os.environ | ascii_only, check=True)
    assert [path.name for path in out.glob("masks/*.png")] == ["Łódź.png"]
