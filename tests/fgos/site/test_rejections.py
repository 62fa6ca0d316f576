from fgos.site.rejections import followers
from fgos.site.schedule import read_schedule


def counts(job):
    return {result.name: result.totals["cracks"] for result in job.results()}


def test_a_rejection_is_followed_and_so_are_its_undo_its_redo_and_a_restoring(job):
    before, labels = counts(job), [crack.label for crack in read_schedule(job).cracks]
    edit = job.edit("close", "reject", crack=1).edits[-1]
    rejected = {name: number - 1 for name, number in before.items()}
    assert counts(job) == rejected
    assert [result.name for result, _ in followers(job, edit["id"])] == ["a", "b", "c"]
    assert [crack.label for crack in read_schedule(job).cracks] == labels[1:]
    job.undo("close")
    assert counts(job) == before
    job.redo("close", edit["id"])
    assert counts(job) == rejected
    job.edit("b", "restore", crack=1)
    assert counts(job) == before


def test_an_accepted_view_stays_and_is_named(job):
    accepted = job.edit("b", "status", status="accepted")
    job.edit("a", "reject", crack=1)
    assert job["b"].revision == accepted.revision
    assert counts(job)["c"] == 0
    schedule = read_schedule(job)
    (dispute,) = schedule.disputes[1]
    assert [seen.name for seen in dispute.counted] == ["b"]
    assert "still counts in b.png" in schedule.surfaces[0].notes[0]


def test_an_undo_leaves_a_view_that_was_accepted_without_the_crack(job):
    job.edit("a", "reject", crack=1)
    accepted = job.edit("c", "status", status="accepted")
    job.undo("a")
    assert job["c"].revision == accepted.revision
    assert "rejected in c.png" in read_schedule(job).surfaces[0].notes[0]


def test_rejecting_a_part_that_was_cut_off_does_not_reject_the_whole(job):
    x, y = min(job["a"].cracks[0].centrelines[0], key=lambda point: abs(point[0] - 100))
    parts = job.edit("a", "cut", points=[[x, y]]).cracks
    tail = min(parts, key=lambda crack: crack.left_px)
    before = counts(job)
    job.edit("a", "reject", crack=tail.crack)
    assert counts(job) == before | {"a": before["a"] - 1}


def test_a_photograph_that_comes_later_follows_too(job, inspect, wall):
    job.edit("a", "reject", crack=1)
    job = inspect({"later": wall().view(800, 200, 500)})
    assert counts(job)["later"] == 0
    assert read_schedule(job).disputes == {}


def test_keeping_one_crack_rejects_the_rest_in_their_other_views(job):
    job.edit("a", "keep", crack=2)
    (crack,) = read_schedule(job).cracks
    assert ("a", 2) in [(seen.name, seen.crack) for seen in crack.sightings]
