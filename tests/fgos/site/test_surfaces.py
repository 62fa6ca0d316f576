import cv2
import numpy as np
import pytest

from fgos import Job
from fgos.errors import FGOSError
from fgos.measurement.homography import project
from fgos.site import joins, overlaps
from fgos.site.mosaic import mosaic
from fgos.site.schedule import read_schedule


def names(job):
    return [sorted(v.result.name for v in s.views) for s in read_schedule(job).surfaces]


def test_each_crack_counts_once_and_one_scale_serves_all(job, wall, table):
    assert names(job) == [["a", "b", "c", "close"]]
    job.edit("a", "scale", mm_per_px=0.5)
    long, short = sorted(read_schedule(job).cracks, key=lambda crack: -crack.length_px)
    assert {seen.name for seen in long.sightings} == {"a", "b", "c", "close"}
    assert [long.length_mm, short.length_mm] == pytest.approx(wall().lengths_mm, rel=0.05)
    assert long.width_median_mm == pytest.approx(11 * 0.25, abs=0.3)
    assert long.scale_error_percent > 0
    drawn = sum(np.hypot(*np.diff(line, axis=0).T).sum() for line in long.centrelines)
    assert drawn == pytest.approx(long.length_px, rel=0.05)

    job.refresh()
    scales = {row["image"]: row["mm_per_px"] for row in table(job.out / "summary.csv")}
    assert float(scales["close.png"]) == pytest.approx(0.125, rel=0.04)
    assert all(row["length_mm"] for row in table(job.out / "cracks.csv"))


def test_a_scale_in_the_close_up_serves_with_an_error_that_grows_away_from_it(job, wall):
    job.edit("close", "scale", points=[[40, 150], [360, 150]], length_mm=40)
    schedule = read_schedule(job)
    assert schedule.total().amount == pytest.approx(sum(wall().lengths_mm), rel=0.06)
    errors = [schedule.place_of(n)[1].plane.relative_error((200, 150)) for n in ("close", "b", "c")]
    assert errors == sorted(errors)


def test_scales_that_disagree_give_none(job, table):
    job.edit("a", "scale", mm_per_px=0.5)
    job.edit("close", "scale", mm_per_px=0.127)
    assert read_schedule(job).total().unscaled == 0
    job.edit("close", "scale", mm_per_px=0.16)
    schedule = read_schedule(job)
    assert schedule.total().amount is None
    assert "scales disagree" in schedule.surfaces[0].notes[0]
    job.refresh()
    assert "length_mm" not in table(job.out / "cracks.csv")[0]


def test_one_size_of_pixel_for_near_and_far_does_not_pass_for_a_curved_wall(inspect, wall):
    places = [(300, 100, 800, 0.12), (400, 150, 620, -0.12), (500, 120, 780, 0.1)]
    job = inspect({str(n): wall().view(*place) for n, place in enumerate(places)}, mm_per_px=0.5)
    assert read_schedule(job).total().amount is None


@pytest.mark.parametrize(("blur", "expected"), [(0.5, 3.75), (9, 2.75)])
def test_the_width_is_the_finest_sharp_views(inspect, wall, blur, expected):
    job = inspect({"far": wall().view(400, 100, 800), "near": wall(0, 14).view(500, 200, 500)})
    if blur > 1:
        rgb, mask = wall(0, 14).view(500, 200, 500)
        near = cv2.dilate(np.uint8(mask), np.ones((41, 41)))[..., None]
        job = inspect({"near": (np.where(near, cv2.GaussianBlur(rgb, (0, 0), 4), rgb), mask)})
    job.edit("far", "scale", mm_per_px=0.5)
    crack = max(read_schedule(job).cracks, key=lambda crack: crack.length_px)
    assert len(crack.sightings) == 2
    assert crack.width_median_mm == pytest.approx(expected, abs=0.35)


def test_views_that_disagree_widen_the_uncertainty(inspect, wall):
    doubts = []
    for width in (10, 24):
        job = inspect(
            {"far": wall(0, width).view(400, 100, 800), "near": wall().view(450, 150, 700)}
        )
        crack = max(read_schedule(job).cracks, key=lambda crack: crack.length_px)
        doubts.append(crack.width_uncertainty_px)
    assert doubts[1] > 3 > 2 * doubts[0]


def test_a_photograph_to_be_retaken_joins_nothing(job):
    job.edit("b", "status", status="retake")
    assert names(job) == [["a", "close"], ["c"]]


def test_a_new_photograph_is_the_only_one_described_and_a_lost_cache_costs_only_time(
    job, inspect, wall, monkeypatch
):
    described, describe = [], overlaps.describe
    monkeypatch.setattr(
        overlaps, "describe", lambda *a, **k: described.append(1) or describe(*a, **k)
    )
    job = inspect({"other": wall(1).view(60, 150, 800)})
    assert (len(described), job.inspection.cracks) == (1, 4)
    before = [(crack.label, round(crack.length_px, -1)) for crack in read_schedule(job).cracks]
    (job.out / "records/cache.sqlite").unlink()
    job = inspect({})
    assert names(job) == [["a", "b", "c", "close"], ["other"]]
    assert [(c.label, round(c.length_px, -1)) for c in read_schedule(job).cracks] == before


def test_a_job_that_is_open_for_reading_compares_its_photographs_in_memory(job):
    for result in job.results():
        for kind in ("features", "sketch", "links", "trials"):
            job.cache.forget(result.id, kind)
    assert names(Job(job.out, read_only=True)) == [["a", "b", "c", "close"]]
    assert job.cache.stamps("trials") == {}


def test_a_person_splits_and_joins(job, wall):
    whole = read_schedule(job).total().count, max(c.length_px for c in read_schedule(job).cracks)
    first = joins.split(job, ["c"])
    assert names(Job(job.out)) == [["a", "b", "close"], ["c"]]

    spots = [[1050, 250], [1220, 560], [1230, 230]]
    views = wall().matrix(520, 100, 760, 0.08), wall().matrix(980, 130, 780, -0.08)
    clicks = np.stack([project(matrix, spots) for matrix in views], axis=1) + [[1, -1], [0, 1]]
    with pytest.raises(FGOSError, match="No flat surface"):
        joins.join(job, "b", "c", np.stack([clicks[:, 0], clicks[[1, 0, 2], 1]], axis=1))
    second = joins.join(job, "b", "c", clicks.tolist())
    schedule = read_schedule(job)
    assert names(job) == [["a", "b", "c", "close"]]
    longest = max(crack.length_px for crack in schedule.cracks)
    assert (schedule.total().count, longest) == pytest.approx(whole, rel=0.02)

    joins.split(job, ["c", "close"])
    assert names(job) == [["a", "b"], ["c"], ["close"]]
    assert [each["kind"] for each in joins.decisions(job)] == ["split", "join", "split"]
    for key in (joins.decisions(job)[-1]["key"], second, first):
        joins.take_back(job, key)
    assert names(job) == [["a", "b", "c", "close"]]


def test_bare_walls_are_joined_by_clicks_alone(inspect, wall):
    def bare(left):
        mask = wall().view(left, 150, 800)[1]
        return np.dstack([np.where(mask, 40, 170).astype(np.uint8)] * 3), mask

    job = inspect({"a": bare(100), "b": bare(600)})
    assert names(job) == [["a"], ["b"]]
    for points in ([[[300, 50], [50, 50]]], "x", [[[300, 50], [50, 50]], [[301, 50], [51, 50]]]):
        with pytest.raises(FGOSError):
            joins.join(job, "a", "b", points)
    joins.join(job, "a", "b", [[[300, 50], [52, 49]], [[380, 250], [129, 252]]])
    crack = max(read_schedule(job).cracks, key=lambda crack: crack.length_px)
    seen = wall().long[wall().long[:, 0] <= 1400]
    assert crack.length_px == pytest.approx(np.hypot(*np.diff(seen, axis=0).T).sum() / 2, rel=0.06)


def test_the_mosaic_shows_the_wall_under_its_cracks(job, wall):
    job.edit("a", "scale", mm_per_px=0.5)
    schedule = read_schedule(job)
    laid = mosaic(job, schedule.surfaces[0], 600)
    assert max(laid.picture.shape) == 600
    assert 600 * laid.mm_per_px == pytest.approx(1700 * 0.25, rel=0.05)
    points = np.concatenate([line[1:-1] for crack in schedule.cracks for line in crack.centrelines])
    x, y = np.rint(laid.place(points)).astype(int).T
    assert np.quantile(laid.picture[y, x], 0.95) < 100 < np.median(laid.picture) < 200


def test_the_shortest_length_goes_by_a_lent_scale_and_spares_a_close_up(job):
    job.edit("c", "scale", mm_per_px=0.49)
    job.set_shortest(length_mm=90)
    (crack,) = read_schedule(job).cracks
    assert {seen.name for seen in crack.sightings} == {"a", "b", "c", "close"}
    job.edit("a", "restore", crack=2)
    assert len(read_schedule(job).cracks) == 2


def test_photographs_round_a_column_are_unrolled(inspect, wall):
    x, y = np.meshgrid(np.linspace(-1, 1, 400), np.linspace(-0.75, 0.75, 300))
    # Each ray from a camera 2.2 radii from the axis meets the column at this depth.
    slope = x / 3
    depth = (2.2 - np.sqrt(2.2**2 - (1 + slope**2) * (2.2**2 - 1))) / (1 + slope**2)
    around, up = np.arcsin(slope * depth), depth * y / 3
    views = {}
    for n in range(9):
        where = np.float32(200 + 420 * (around + 0.4 * n)), np.float32(420 + 420 * up)
        grey, mask = (cv2.remap(each, *where, 1) for each in (wall().grey, wall().mask))
        views[str(n)] = np.uint8(np.dstack([grey] * 3).clip(0, 255)), mask > 100
    schedule = read_schedule(inspect(views, mm_per_px=0.21))  # in the middle of each
    assert (len(schedule.surfaces), schedule.total().count) == (1, 1)
    assert schedule.total().amount == pytest.approx(wall().lengths_mm[0], rel=0.1)
