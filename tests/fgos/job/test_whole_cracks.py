"""Rows that are whole cracks, and the edits that regroup, choose and annotate them."""

import numpy as np
import pytest
from PIL import Image

from fgos import Job
from fgos.cli import main
from fgos.errors import Refused
from fgos.pipeline import measure, predict

OTHER = {"threshold": 0.3}  # under which the grey pixels count too


def draw(path, dark, grey=()):
    """A 400 x 200 wall with (left, top, right, bottom) boxes on it."""
    pixels = np.full((200, 400), 220, np.uint8)
    for boxes, level in ((grey, 140), (dark, 20)):
        for left, top, right, bottom in boxes:
            pixels[top:bottom, left:right] = level
    Image.fromarray(pixels).save(path)


def lengths(result, layer="cracks"):
    return {row["crack"]: round(row["length_px"], -1) for row in result.rows(layer)}


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


@pytest.fixture
def broken(wall, out, network):
    """1 has three pieces and 300 px. 2 and 3, of 120 and 80 px, lie far apart. 4 has 30 px."""
    first = [(20, 20, 140, 24), (150, 20, 240, 24), (250, 20, 320, 24)]
    dark = [*first, (20, 100, 140, 104), (240, 100, 320, 104), (20, 170, 50, 174)]
    wider = [(left - 1, top - 1, right + 1, bottom + 1) for left, top, right, bottom in dark]
    draw(wall, dark, [*wider, (140, 20, 150, 24), (200, 150, 300, 154)])
    predict(wall, out)
    return Job(out)


def test_a_row_is_a_crack_with_its_pieces_and_its_gaps(broken, out, table):
    assert lengths(broken["wall"]) == {1: 300, 2: 120, 3: 80, 4: 30}
    row = table(out / "cracks.csv")[0]
    assert (row["pieces"], row["branches"], row["area_px"]) == ("3", "1", "1120")
    assert float(row["bridged_px"]) == pytest.approx(20, abs=2)
    assert broken.choose("wall", points=[[300, 22]]) == [1]
    assert lengths(broken.edit("wall", "reject", points=[[300, 22]]), "rejected") == {1: 300}


def test_a_mask_is_taken_as_it_is_unless_asked(broken, out, tmp_path):
    mask, other = tmp_path / "mask.png", tmp_path / "other"
    mask.write_bytes((out / "masks/wall.png").read_bytes())
    assert len(measure(mask, other).results[0].cracks) == 6
    assert main(["measure", str(mask), "--out", str(other), "--group"]) == 0
    assert len(measure(mask, other).results[0].cracks) == 4
    assert len(measure(mask, other, group=False).results[0].cracks) == 6


@pytest.mark.parametrize(
    ("kind", "fields", "after", "found_later"),
    [
        ("merge", {"crack": [3, 2]}, {1: 300, 2: 300, 4: 30}, 1),
        ("merge", {"within": box(0, 80, 399, 120)}, {1: 300, 2: 300, 4: 30}, 1),
        ("split", {"points": [[145, 24]]}, {1: 170, 2: 120, 3: 80, 4: 30, 5: 120}, 1),
        ("split", {"points": [[72, 22]]}, {1: 250, 2: 120, 3: 80, 4: 30, 5: 50}, 1),
        ("split", {"points": [[145, 5], [145, 40]]}, {1: 170, 2: 120, 3: 80, 4: 30, 5: 120}, 1),
        ("split", {"crack": 1}, {1: 120, 2: 120, 3: 80, 4: 30, 5: 90, 6: 70}, 1),
        ("cut", {"points": [[245, 5], [245, 40]]}, {1: 220, 2: 120, 3: 80, 4: 30, 5: 70}, 1),
        ("reject", {"within": box(0, 80, 260, 199)}, {1: 300, 3: 80}, 1),
        ("keep", {"crack": [1, 3]}, {1: 300, 3: 80}, 0),
        ("keep", {"within": box(0, 0, 399, 60)}, {1: 300}, 0),
    ],
)
def test_an_edit_survives_other_settings_and_is_undone(
    broken, wall, out, kind, fields, after, found_later
):
    before = broken["wall"].rows()
    assert lengths(broken.edit("wall", kind, **fields)) == after
    assert broken.undo("wall").rows() == before
    assert lengths(broken.redo("wall", broken["wall"].undone[0]["id"])) == after
    predict(wall, out, **OTHER)
    later = {crack.crack: crack.length_px for crack in Job(out)["wall"].cracks}
    assert {number: later[number] for number in after} == pytest.approx(after, abs=8)
    assert len(later) == len(after) + found_later
    assert len(broken.undo("wall").cracks) == 5


def test_a_merged_crack_says_so_and_can_be_split_again(broken):
    row = broken.edit("wall", "merge", crack=[2, 3]).rows()[1]
    assert (row["edited"], row["pieces"], round(row["bridged_px"], -1)) == ("merged", 2, 100)
    assert broken["wall"].changes == "2 merged"
    assert lengths(broken.edit("wall", "split", points=[[190, 102]])) == {
        1: 300,
        2: 120,
        3: 80,
        4: 30,
    }


def test_doubtful_pieces_are_grouped_and_the_likeliest_come_first(wall, out, network, doubting):
    draw(wall, [(20, 80, 50, 84), (20, 120, 100, 124), (110, 120, 200, 124)])
    (result,) = predict(wall, out).results
    assert result.status == "only doubtful marks"
    assert Job(out).edit("wall", "status", status="accepted").status == "only doubtful marks"
    rows = result.rows("doubtful")
    assert [(row["pieces"], row["check"]) for row in rows] == [(2, True), (1, False)]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("restore", {"points": [[102, 100]]}),
        ("keep", {"crack": [1, 2]}),
        ("trace", {"points": [[102, 64], [102, 149]]}),
    ],
)
def test_what_is_added_joins_the_crack_that_it_continues(
    wall, out, network, doubting, kind, fields
):
    draw(wall, [(100, 0, 104, 55), (100, 64, 104, 150)])
    predict(wall, out)
    (crack,) = Job(out).edit("wall", kind, **fields).cracks
    assert (crack.pieces, round(crack.length_px, -1)) == (2, 150)


def test_a_lasso_round_a_crack_does_not_keep_the_doubtful_marks_in_it(wall, out, network, doubting):
    predict(wall, out)
    job, everything = Job(out), box(0, 0, 239, 159)
    assert job.choose("wall", within=everything) == [1, 2, 3]
    result = job.edit("wall", "keep", within=everything)
    assert (lengths(result), lengths(result, "rejected")) == ({1: 200}, {2: 120, 3: 50})


def test_short_cracks_leave_the_tables_but_not_the_mask(broken, wall, out, table):
    mask = broken.mask("wall")
    broken.set_shortest(length_mm=50, length_px=40)
    assert (lengths(broken["wall"]), broken["wall"].short) == ({1: 300, 2: 120, 3: 80}, [4])
    predict(wall, out, mm_per_px=0.5)
    assert [row["crack"] for row in table(out / "cracks.csv")] == ["1", "2"]
    (row,) = table(out / "summary.csv")
    assert (row["cracks"], row["short"], row["changes"]) == (
        "2",
        "2",
        "2 under 50 mm or 40 px left out",
    )
    assert np.array_equal(broken.mask("wall"), mask)
    assert lengths(broken.edit("wall", "restore", crack=4), "short") == {3: 80}
    assert "no. 3" in broken.edit("wall", "status", status="accepted").notes[0].text
    broken.set_shortest()
    assert len(Job(out)["wall"].cracks) == 4


def test_a_photograph_of_short_cracks_is_not_one_without_any(broken):
    broken.set_shortest(length_px=1000)
    assert broken["wall"].status == "only short cracks"
    with pytest.raises(Refused, match="shortest"):
        broken.set_shortest(length_mm=float("nan"))


@pytest.fixture
def neighbours(wall, out, network):
    """A wide crack, and a fine one 7 px from its edge."""
    draw(wall, [(20, 60, 380, 90), (100, 97, 300, 100)])
    predict(wall, out)
    return Job(out)


@pytest.mark.parametrize(
    ("kind", "fields"), [("reject", {"crack": 2}), ("exclude", {"points": box(0, 93, 399, 120)})]
)
def test_a_reading_never_moves_to_a_neighbour(neighbours, kind, fields):
    neighbours.edit("wall", "gauge", points=[[200, 95]], width_mm=3)
    result = neighbours.edit("wall", kind, **fields)
    assert [row["gauge_width_mm"] for row in result.rows()] == [None]
    assert "no longer lie on a crack" in result.notes[0].text
    assert [row["gauge_width_mm"] for row in neighbours.undo("wall").rows()] == [None, 3]


def test_a_click_inside_a_wide_crack_chooses_it(wall, out, network):
    draw(wall, [(20, 60, 380, 66), (180, 40, 230, 90), (100, 97, 300, 100)])
    predict(wall, out)
    assert Job(out).choose("wall", points=[[185, 88]]) == [1]
    assert [c.crack for c in Job(out).edit("wall", "reject", points=[[185, 88]]).cracks] == [2]


def test_notes_outlive_joining_and_trimming(broken):
    for number, text in ((2, "draft"), (2, "damp"), (3, "rust")):
        broken.edit("wall", "note", crack=number, text=text)
    broken.edit("wall", "advice", points=[[80, 102]], priority="high")
    broken.edit("wall", "advice", points=[[280, 102]], priority="low", recommendation="Seal")
    result = broken.edit("wall", "exclude", points=box(0, 80, 100, 120))
    assert result.crack_notes == {"2": "damp", "3": "rust"}
    assert result.crack_advice["2"]["priority"] == "high"
    result = broken.edit("wall", "merge", crack=[2, 3])
    assert result.crack_notes == {"3": "damp\nrust"}
    assert result.crack_advice == {"3": {"priority": "high", "recommendation": "Seal"}}
    result = broken.edit("wall", "advice", points=[[280, 102]], priority="low")
    assert result.crack_advice == {"3": {"priority": "low", "recommendation": ""}}
    draft = broken.edit("wall", "note", crack=3, text="bo").edits[-1]["id"]
    result = broken.edit("wall", "note", crack=3, text="both", replaces=draft)
    assert result.crack_notes == {"3": "both"}
    result = broken.edit("wall", "exclude", points=box(0, 80, 399, 120))
    assert result.crack_notes == {} and "no longer there: both" in result.notes[0].text


def test_accepting_a_photograph_that_is_free_of_cracks_brings_none_back(job):
    job.edit("wall", "status", status="free of cracks")
    result = job.edit("wall", "status", status="accepted")
    assert (result.cracks, result.signed_off) == ([], True)


def test_an_excluded_area_leaves_no_crumbs(broken):
    result = broken.edit("wall", "exclude", points=box(26, 80, 300, 120))
    assert lengths(result) == {1: 300, 4: 30}
    assert not broken.mask("wall")[80:120].any()
    result = broken.edit("wall", "exclude", points=box(0, 160, 28, 180))
    assert lengths(result) == {1: 300, 4: 20}


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("merge", {"crack": [2, 2]}, "two or more"),
        ("split", {"crack": 2}, "one piece"),
        ("keep", {"crack": []}, "Choose a crack"),
        ("keep", {"within": box(350, 0, 399, 199)}, "inside that lasso"),
        ("reject", {"crack": 1, "within": box(0, 0, 9, 9)}, "by a lasso"),
    ],
)
def test_a_choice_that_makes_no_sense_is_refused(broken, kind, fields, cause):
    with pytest.raises(Refused, match=cause):
        broken.edit("wall", kind, **fields)
