"""A crack has one row, however many photographs show it."""

import pytest

from fgos import Job
from fgos.change import compare_visits
from fgos.site import joins
from fgos.site.schedule import read_schedule

SAME = "no detectable change"
EARLIER = [(1, 300, 3), (0, 240, 3)]
LATER = [(1, 300, 3), (0, 300, 3), (2, 280, 3)]


def halves(photograph, folder=""):
    parts = {"left": slice(260), "right": slice(140, None)}
    return {
        folder + name: tuple(each[:, part] for each in photograph) for name, part in parts.items()
    }


def by_change(found):
    rows = {row["change"]: row for row in found.changes}
    assert len(rows) == len(found.changes)
    return rows


@pytest.mark.parametrize("parted", ["before", "after", "both"])
def test_overlapping_photographs_give_the_rows_of_one(wall, make_visit, tmp_path, parted):
    earlier, later = wall().photograph(EARLIER), wall().photograph(LATER, noise=3)
    before = make_visit({"pier/all": earlier} if parted == "after" else halves(earlier, "pier/"))
    after = make_visit({"all": later} if parted == "before" else halves(later))
    rows = by_change(compare_visits(before, after, tmp_path))
    assert rows.keys() == {SAME, "grown", "new"}
    assert rows[SAME]["length_before_px"] == pytest.approx(300, rel=0.08)
    assert rows[SAME]["judged_percent"] > 90
    assert rows["grown"]["length_change_px"] == pytest.approx(60, abs=10)
    assert rows["new"]["length_after_px"] == pytest.approx(280, rel=0.08)
    for visit, folder in (("before", before), ("after", after)):
        labels = [label for row in rows.values() for label in row[f"schedule_{visit}"]]
        assert sorted(labels) == [crack.label for crack in read_schedule(Job(folder)).cracks]
    assert {(row["surface"], row["element"]) for row in rows.values()} == {("S1", "pier")}
    assert sorted(row["crack"] for row in rows.values()) == [1, 2, 3]


def test_later_photographs_on_no_common_surface_still_give_one_row(wall, make_visit, tmp_path):
    after = make_visit(halves(wall().photograph(LATER, noise=3)))
    joins.split(Job(after), ["left"])
    before = make_visit({"all": wall().photograph(EARLIER)})
    new = by_change(compare_visits(before, after, tmp_path))["new"]
    assert [label[:2] for label in new["schedule_after"]] == ["S1", "S2"]
    assert new["length_after_px"] == pytest.approx(280, rel=0.08)


def test_a_second_look_at_a_crack_adds_no_change(wall, aside, make_visit, tmp_path):
    def glare(grey, mask):
        """Seen from here, the crack looks paler over a stretch."""
        grey[:, 120:200] += 0.85 * (wall().surface() - grey)[:, 120:200]

    before = make_visit({"a": wall().photograph()})
    poor = {"b": wall().photograph(paint=glare, moved=aside, zoom=0.7)}
    assert by_change(compare_visits(before, make_visit(poor), tmp_path)).keys() == {"narrowed"}
    both = make_visit({"a": wall().photograph(noise=3), **poor})
    assert by_change(compare_visits(before, both, tmp_path)).keys() == {SAME}


def test_a_scale_that_a_surface_lends_gives_millimetres(wall, make_visit, tmp_path):
    before = make_visit(halves(wall().photograph([(1, 300, 3)])))
    Job(before).edit("left", "scale", mm_per_px=0.5)
    later = wall().photograph([(1, 330, 3)], noise=3)
    after = make_visit({"end": tuple(each[:, 200:] for each in later)})
    row = by_change(compare_visits(before, after, tmp_path))["grown"]
    assert (row["image_before"], row["scale_source"]) == ("right.png", "overlap")
    assert row["length_change_mm"] == pytest.approx(15, abs=4)


def test_scales_that_disagree_give_no_millimetres(wall, make_visit, tmp_path):
    before = make_visit({"a": wall().photograph()}, mm_per_px=0.2)
    near = {"a": wall().photograph(zoom=1.4)}
    found = compare_visits(before, make_visit(near, mm_per_px=0.2), tmp_path)
    assert "a length is 1.40 times" in found.pairs[0]["note"]
    assert "length_before_mm" not in found.changes[0]
    found = compare_visits(before, make_visit(near, mm_per_px=0.145), tmp_path)
    assert found.changes[0]["length_before_mm"] == pytest.approx(40, rel=0.1)


def test_a_crack_that_no_pair_shows_is_not_seen_once(wall, make_visit, tmp_path):
    photograph = wall().photograph([(1, 300, 3), (2, 300, 3)])
    top = tuple(each[:150] for each in wall().photograph([(1, 300, 3)], noise=3))
    found = compare_visits(make_visit(halves(photograph)), make_visit({"top": top}), tmp_path)
    rows = by_change(found)
    assert rows.keys() == {SAME, "not seen"}
    assert rows["not seen"]["note"] == "Outside the other photograph."
