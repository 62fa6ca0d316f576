import pytest

from fgos import Job
from fgos.pipeline import predict
from fgos.site.classes import SCHEMES
from fgos.site.schedule import read_schedule


def test_totals_are_by_element_and_leave_out_what_is_to_be_retaken(tmp_path, photograph, network):
    for name, length in {"pierA/1.png": 100, "pierA/2.png": 60, "pierB/3.png": 80}.items():
        photograph(tmp_path / "in" / name, length)
    predict(tmp_path / "in", tmp_path / "out", mm_per_px=0.5)
    job = Job(tmp_path / "out")
    job.edit(job.results()[1].name, "status", status="retake")

    schedule = read_schedule(job, SCHEMES["bre-251"])
    assert schedule.elements == ["pierA", "pierB"]
    assert [crack.label for crack in schedule.cracks] == ["S1-1", "S2-1"]
    assert schedule.total("pierA").amount == pytest.approx(50, abs=2)
    assert schedule.total().amount == pytest.approx(90, abs=3)
    assert {total.label: total.count for total in schedule.by_class() if total.count} == {
        "Category 2": 2
    }
    assert [result.image for result in schedule.left_out] == ["pierA/2.png"]
