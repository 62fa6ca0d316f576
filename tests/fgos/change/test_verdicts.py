import cv2
import numpy as np
import pytest

from fgos import measure_mask
from fgos.alignment.alignment import align
from fgos.alignment.features import describe
from fgos.change.amounts import amounts
from fgos.change.readings import read_pair
from fgos.change.segments import arc
from fgos.change.verdicts import decide
from fgos.change.views import Shot, Views

SAME = "no detectable change"


def compare(*photographs):
    """The rows for the cracks in the overlap of two (picture, mask), longest first."""
    shots = [
        Shot(rgb, mask, {c.crack: list(map(np.array, c.centrelines)) for c in measure_mask(mask)})
        for rgb, mask in photographs
    ]
    alignment = align(*(describe(rgb, np.argwhere(mask)[::20, ::-1]) for rgb, mask in photographs))
    readings, cracks = read_pair(*shots, Views(*shots, alignment))
    rows = []
    for index, numbers in enumerate(cracks):
        own = readings[readings.crack == index]
        whole = sum(arc(line)[-1] for number in numbers[0] for line in shots[0].cracks[number])
        verdict = decide(own, tuple(map(bool, numbers)), whole)
        rows.append({"numbers": numbers, **vars(verdict), **amounts(verdict, own)})
    return rows


def changes(*photographs):
    return [row["change"] for row in compare(*photographs)]


def shadow(grey):
    return grey * np.where(np.arange(grey.shape[1]) > 170, 0.55, 1)


OTHER_DAYS = {
    "dull": dict(light=lambda grey: 0.6 * grey),
    "hazy": dict(light=lambda grey: 0.8 * grey + 22),
    "contrasty": dict(light=lambda grey: 255 * (grey / 235) ** 1.2),
    "shadow": dict(light=shadow),
    "soft": dict(blur=1.4),
    "far": dict(zoom=0.65),
    "near": dict(zoom=1.4),
    "noisy": dict(noise=7),
    "curved": dict(bulge=7),
}


@pytest.mark.parametrize("day", OTHER_DAYS)
def test_another_day_is_no_change_but_a_fifth_wider_is(wall, aside, day):
    wall = wall(list(OTHER_DAYS).index(day))
    before = wall.photograph([(0, 260, 4), (1, 230, 4), (2, 200, 2)])
    after = wall.photograph(
        [(0, 260, 4.8), (1, 230, 4), (2, 200, 2)], moved=aside, **OTHER_DAYS[day]
    )
    wider, *others = compare(before, after)
    assert [row["change"] for row in (wider, *others)] == ["grown", SAME, SAME]
    assert wider["width_change_px"] == pytest.approx(0.8, abs=0.35)
    assert wider["width_change_px"] > wider["width_detectable_px"] > 0
    assert all(abs(row["width_change_px"]) < row["width_detectable_px"] for row in others)


@pytest.mark.parametrize("width", [1, 2, 10])
def test_a_fifth_wider_is_grown_and_the_reverse_narrowed(wall, aside, width):
    thin = wall().photograph([(0, 200, width)])
    wide = wall().photograph([(0, 200, 1.2 * width)], moved=aside)
    assert changes(thin, wide) == ["grown"]
    assert changes(wide, thin) == ["narrowed"]


def test_a_short_crack_must_widen_by_more_but_a_fifth_is_enough(wall, aside):
    before = wall().photograph([(0, 260, 4), (1, 60, 4)])
    after = wall().photograph([(0, 260, 4), (1, 60, 4.8)], moved=aside)
    long, short = compare(before, after)
    assert (long["change"], short["change"]) == (SAME, "grown")
    assert short["width_detectable_px"] > 1.3 * long["width_detectable_px"]


@pytest.mark.parametrize(("length", "width"), [(100, 2), (120, 5), (250, 1)])
def test_a_fifth_longer_is_grown(wall, aside, length, width):
    after = wall(1).photograph([(0, round(1.2 * length), width)], moved=aside, light=shadow)
    (row,) = compare(wall(1).photograph([(0, length, width)]), after)
    assert row["change"] == "grown"
    assert row["length_change_px"] == pytest.approx(length / 5, abs=8)
    assert row["length_before_px"] == pytest.approx(length, rel=0.1)
    assert row["length_change_px"] >= row["length_detectable_px"] > 0


def test_one_stretch_that_widens_is_grown(wall, aside):
    after = wall().photograph([(0, 300, 3), (0, 110, 4.5)], moved=aside)
    (row,) = compare(wall().photograph([(0, 300, 3)]), after)
    assert row["change"] == "grown"
    assert row["length_wider_px"] == pytest.approx(110, abs=25)


@pytest.mark.parametrize(("seed", "slip"), [(0, (7, 3)), (1, (-6, 4)), (2, (14, 6))])
def test_a_crack_that_slides_opens_unevenly_and_is_wider(wall, seed, slip):
    before, after = wall(seed).slid((0, 0), 5), wall(seed).slid(slip, 5)
    (row,) = compare(before, after)
    assert row["change"] == "grown"
    assert "Wider." in row["note"]
    assert row["width_after_px"] > 1.4 * row["width_before_px"]


def test_a_zigzag_that_only_slides_is_wider_on_every_other_limb(wall):
    before, after = wall(3).slid((0, 0), 6), wall(3).slid((6, 0), 6)
    for pair in ((before, after), (after, before)):
        (row,) = compare(*pair)
        assert "Wider. Narrower in part." in row["note"]
        assert min(row["length_wider_px"], row["length_narrower_px"]) > 80


def test_a_hairline_that_moved_with_its_part_of_the_wall_is_neither_gone_nor_new(wall):
    def drop(grey, mask):
        for values in (grey, mask):
            values[100:210, 20:200] = values[86:196, 20:200].copy()

    cracks = [(0, 120, 1.5)]
    assert changes(wall().photograph(cracks), wall().photograph(cracks, paint=drop)) == [SAME]


@pytest.mark.parametrize("seed", [1, 2])
def test_no_picture_differs_from_itself_whatever_its_mask(seed):
    rng = np.random.default_rng(seed)
    grey = cv2.GaussianBlur(rng.normal(130, 260, (128, 128)), (0, 0), 1.8)
    rgb = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    mask = cv2.GaussianBlur(grey, (0, 0), 2) < 118
    readings = compare((rgb, mask), (rgb, mask))
    assert len(readings) > 3
    assert {row["change"] for row in readings} <= {SAME, "not seen"}
    assert not any(row.get("length_added_px") or row.get("length_lost_px") for row in readings)
    assert not any(row.get("width_change_px") for row in readings)


def test_a_hairline_that_opens_wide_is_grown_even_if_the_later_mask_lacks_it(wall):
    before = wall().photograph([(0, 200, 1)])
    assert changes(before, wall().photograph([(0, 200, 14)])) == ["grown"]
    assert changes(before, wall().photograph([(0, 200, 6)], found=[])) == ["grown"]


def test_new_and_gone(wall, aside):
    before = wall().photograph([(0, 250, 3), (1, 200, 2)])
    after = wall().photograph([(0, 250, 3), (2, 150, 1)], moved=aside)
    rows = {row["change"]: row for row in compare(before, after)}
    assert {change: row["numbers"] for change, row in rows.items()} == {
        SAME: ([1], [1]),
        "gone": ([2], []),
        "new": ([], [2]),
    }
    assert rows["new"]["length_change_px"] == pytest.approx(150, rel=0.1)
    assert rows["gone"]["width_change_px"] == pytest.approx(-2, abs=0.7)


def test_the_detectors_flicker_is_no_change(wall, aside):
    def break_up(grey, mask):
        mask[:, 120:140] = mask[:, 200:215] = 0

    cracks = [(0, 260, 3), (1, 200, 2)]
    poor = wall().photograph(cracks, found=[(0, 150, 1)])
    fat = wall().photograph(cracks, found=[(0, 260, 8), (1, 200, 2)], moved=aside)
    assert changes(poor, fat) == changes(fat, poor) == [SAME, SAME]
    broken = wall().photograph(cracks, found=cracks[:1], paint=break_up)
    assert [row["numbers"] for row in compare(broken, fat)] == [([1, 2, 3], [1]), ([], [2])]


def test_a_false_alarm_is_not_new(wall):
    after = wall().photograph(found=[(0, 200, 3), (2, 150, 2)], noise=6)
    assert changes(wall().photograph(noise=6), after) == [SAME, "not seen"]


def test_a_hairline_that_blur_hid_is_not_new(wall):
    blurred = wall().photograph([(0, 200, 0.4)], found=[], blur=2.2)
    assert changes(blurred, wall().photograph([(0, 200, 0.4)])) in ([SAME], ["not seen"])


@pytest.mark.parametrize("tone", [245, 165, 30])
def test_a_card_hides_but_changes_nothing(wall, aside, tone):
    def card(grey, mask):
        grey[30:190, 30:170], mask[30:190, 30:170] = tone, 0
        for x in range(50, 160, 25):  # its printed bars, which a detector takes for cracks
            grey[100:125, x : x + 3], mask[100:125, x : x + 3] = abs(tone - 140), 1

    cracks = [(0, 300, 3), (1, 100, 3)]
    bare, hidden = wall().photograph(cracks), wall().photograph(cracks, paint=card, moved=aside)
    for rows in (compare(bare, hidden), compare(hidden, bare)):
        assert [row["change"] for row in rows if row["change"] != "not seen"] == [SAME]
        assert sum(row["note"] == "Hidden in one photograph." for row in rows) == len(rows) - 1


@pytest.mark.parametrize(("tone", "width"), [(135, 9), (140, 24), (235, 24)])
def test_a_sealed_crack_is_gone_though_the_detector_marks_the_sealant(wall, aside, tone, width):
    def seal(grey, mask):
        grey += (tone - grey) * wall().stroke(0, 260, width)

    sealed = wall().photograph([], found=[(0, 260, 6)], paint=seal, moved=aside)
    assert changes(wall().photograph([(0, 260, 1.5)]), sealed) == ["gone"]


def test_a_wall_without_texture_is_judged_by_its_cracks(wall):
    plain = wall(roughness=0)
    before = plain.photograph([(0, 250, 3), (1, 200, 3)])
    after = plain.photograph([(0, 250, 3), (1, 240, 3), (2, 100, 2)], moved=[7, -4])
    assert sorted(changes(before, after)) == ["grown", "new", SAME]


def test_a_turned_photograph_is_no_change(wall):
    rgb, mask = wall().photograph(noise=3)
    turned = cv2.rotate(rgb, cv2.ROTATE_90_CLOCKWISE), np.rot90(mask, -1).copy()
    assert changes(wall().photograph(), turned) == [SAME]


def test_a_line_in_the_background_at_the_rim_of_the_surface_is_no_change(wall):
    def background(tone, slot):
        def paint(grey, mask):
            grey[:16] = tone
            if slot:
                grey[7:10, 120:280], mask[6:11, 120:280] = 10, 1

        return paint

    plain = wall().photograph(paint=background(110, slot=False))
    slotted = wall().photograph(paint=background(80, slot=True))
    assert changes(plain, slotted) == changes(slotted, plain) == [SAME, "not seen"]
