import json
from dataclasses import asdict

import cv2
import numpy as np
import pytest

from fgos import FGOSError
from fgos.measurement import (
    Crack,
    draw_centreline,
    measure_mask,
    millimetres,
    trace_crack,
    width_at,
    widths_along,
)
from fgos.measurement.plane import Plane
from fgos.measurement.rounding import format_width
from fgos.measurement.stretches import Stretches

SIDE = 160
LINE = np.array([(12, 50), (148, 110)])
WINDING = np.column_stack([np.arange(15, 146), 80 + 25 * np.sin(np.arange(131) / 18)])


def stroke(line, width, side=SIDE):
    mask = np.zeros((side, side), bool)
    draw_centreline(mask, line, width)
    return mask


def cover(line, width, fine=5):
    """The share of each pixel that the crack covers, after the lens."""
    sharp = stroke((np.asarray(line) + 0.5) * fine - 0.5, width * fine, SIDE * fine)
    small = cv2.resize(sharp.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 0.8)


def photograph(covered, floor=18, light=1, black=0):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 25, covered.shape), (0, 0), 1)
    grey = ((140 + grain) * (1 - covered) + floor * covered) * light - black
    jpeg = cv2.imencode(".jpg", grey.clip(0, 255).round().astype(np.uint8))[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def measured(photo, width, line=LINE):
    (crack,) = measure_mask(stroke(line + (0, 1.5), max(4, 2.5 * width)), photo=photo)
    return crack


def past_line(px):
    """From 0 to 1 across an edge that runs so many px beside LINE."""
    y, x = np.mgrid[:SIDE, :SIDE]
    return 0.5 + 0.5 * np.tanh(((y - 50 - (x - 12) * 60 / 136) * 0.915 - px) / 2)


@pytest.mark.parametrize("width", [0.8, 1.5, 2.5, 4, 6, 9])
def test_the_width_is_the_cracks_whatever_the_masks(width):
    photo = photograph(cover(WINDING, width))
    for mask_width, aside in ((3, 0), (2 * width + 2, 1.5), (4 * width + 1, -2)):
        (crack,) = measure_mask(stroke(WINDING + (0, aside), mask_width), photo=photo)
        assert crack.width_median_px == pytest.approx(width, abs=0.35)
        assert abs(crack.width_median_px - width) < crack.width_uncertainty_px < 1 + 0.1 * width
        assert crack.mask_width_px == pytest.approx(mask_width, abs=0.6, rel=0.05)
        assert crack.width_source == "photograph"
        assert crack.width_flags == ""
        assert sum(s[3] for s in crack.stations) == pytest.approx(crack.length_px, abs=0.2)


def test_a_wide_crack_shows_its_grey_floor():
    crack = measured(photograph(cover(LINE, 7), floor=70), 7)
    assert crack.width_median_px == pytest.approx(7, abs=0.4)


@pytest.mark.parametrize("width", [1.5, 5])
@pytest.mark.parametrize(
    ("flag", "conditions", "error"),
    [
        ("light", {"floor": 240}, 0.5),
        ("shadow", {"light": 0.5 + 0.5 * past_line(0)}, 0.7),
        ("shadow", {"light": 0.5 + 0.5 * past_line(4.5)}, 1),
    ],
)
def test_hard_light_is_flagged_and_still_measured(flag, conditions, error, width):
    crack = measured(photograph(cover(LINE, width), **conditions), width)
    assert flag in crack.width_flags.split()
    assert abs(crack.width_median_px - width) < min(error, crack.width_uncertainty_px)


def test_clipped_blacks_are_flagged_and_widen_the_uncertainty():
    plain, crushed = (measured(photograph(cover(LINE, 5), black=b), 5) for b in (0, 50))
    assert (plain.width_flags, crushed.width_flags) == ("", "clipped")
    assert crushed.width_uncertainty_px > max(
        plain.width_uncertainty_px, crushed.width_median_px - 5
    )


def test_a_junction_is_no_wide_place():
    other = LINE[:, ::-1]
    photo = photograph(np.maximum(cover(LINE, 4), cover(other, 4)))
    (crack,) = measure_mask(stroke(LINE, 8) | stroke(other, 8), photo=photo)
    assert crack.width_median_px == pytest.approx(4, abs=0.3)
    assert crack.width_max_px < 5


def test_a_mask_over_nothing_says_so():
    blank = measured(np.full((SIDE, SIDE), 128, np.uint8), 2)
    assert (blank.width_source, blank.width_flags) == ("mask", "unreadable")
    assert (blank.width_median_px, blank.width_uncertainty_px) == (blank.mask_width_px, None)
    grainy = measured(photograph(np.zeros((SIDE, SIDE))), 2)
    assert {"faint", "unreadable"} & set(grainy.width_flags.split())


def test_stations_follow_a_crack_that_widens():
    photo = photograph(
        np.maximum(cover([(10, 80), (150, 80)], 1.5), cover([(100, 80), (150, 80)], 5))
    )
    (crack,) = measure_mask(stroke([(10, 80), (150, 80)], 8), photo=photo)
    x, width = np.array(crack.stations)[:, [0, 4]].T
    assert width[x < 75] == pytest.approx(1.5, abs=0.5)
    assert width[x > 110] == pytest.approx(5, abs=0.5)
    assert (crack.width_median_px, crack.width_p95_px) == pytest.approx((1.5, 5), abs=0.5)


@pytest.mark.parametrize("width", [2, 8])
def test_half_the_size_gives_half_the_figures(width):
    photo = photograph(cover(WINDING, width))
    (full,) = measure_mask(stroke(WINDING, width + 2), photo=photo)
    small = cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    (half,) = measure_mask(stroke(WINDING / 2 - 0.25, width / 2 + 2, SIDE // 2), photo=small)
    assert 2 * half.length_px == pytest.approx(full.length_px, rel=0.05)
    assert 2 * half.width_median_px == pytest.approx(full.width_median_px, rel=0.1)


def defocused(photo, sigma):
    light = cv2.GaussianBlur((photo / 255) ** 2.2, (0, 0), sigma)
    return (255 * light ** (1 / 2.2)).round().astype(np.uint8)


@pytest.mark.parametrize("width", [2, 4, 8])
@pytest.mark.parametrize("sigma", [1.5, 2.5])
def test_soft_focus_does_not_narrow_a_crack(width, sigma):
    photo = photograph(cover(LINE, width))
    sharp, soft = measured(photo, width), measured(defocused(photo, sigma), width)
    assert soft.width_median_px == pytest.approx(sharp.width_median_px, rel=0.12)
    assert soft.width_uncertainty_px > sharp.width_uncertainty_px
    assert np.median(Stretches.of(soft).blur) == pytest.approx(np.hypot(sigma, 0.8), rel=0.25)
    if sigma > 2 and width < 5:
        assert soft.width_flags == "blurred"


def test_each_width_has_its_own_uncertainty():
    line = np.array([(10, 80), (150, 80)])
    photo = photograph(np.maximum(cover(line, 2), cover([(120, 80), (150, 80)], 6)))
    crack = measured(photo, 3, line)
    assert crack.width_p95_uncertainty_px > 2 * crack.width_uncertainty_px
    assert crack.width_max_uncertainty_px > crack.width_p95_uncertainty_px
    for name, value in Stretches.of(crack).widths("px").items():
        assert value == pytest.approx(getattr(crack, name), abs=0.03)
    in_mm = millimetres(crack, Plane.from_scale(0.1))
    assert in_mm["width_p95_uncertainty_mm"] == pytest.approx(crack.width_p95_uncertainty_px / 10)


@pytest.mark.parametrize(
    "width, uncertainty, text",
    [
        (0.384, 0.093, "0.38 ± 0.09"),
        (0.84, 0.236, "0.84 ± 0.24"),
        (3.57, 0.998, "3.6 ± 1.0"),
        (126.4, 24.2, "126 ± 24"),
        (0.0132, 0.004, "0.013 ± 0.004"),
        (3.04, None, "3.0"),
        (0.304, None, "0.30"),
    ],
)
def test_a_width_is_rounded_by_its_uncertainty(width, uncertainty, text):
    assert format_width(width, uncertainty) == text
    assert format_width(width, uncertainty, "mm") == f"{text} mm"


def test_a_large_source_is_read_only_around_its_cracks():
    read = []

    class Strip:
        size = (40_000, SIDE)
        pixels = np.tile(photograph(cover(LINE, 3))[..., 0], (250, 1))

        def reader(self, size):
            return lambda top, bottom: read.append(bottom - top) or self.pixels[top:bottom]

    mask = np.zeros(Strip.size, bool)
    mask[:SIDE] = mask[-SIDE:] = stroke(LINE, 6)
    widths = [crack.width_median_px for crack in measure_mask(mask, photo=Strip())]
    assert widths == pytest.approx([3, 3], abs=0.3)
    assert sum(read) < 1000


@pytest.mark.parametrize("photo", [np.zeros((9, 9), np.uint8), np.zeros((SIDE, SIDE))])
def test_a_photograph_of_another_size_or_type_is_refused(photo):
    with pytest.raises(FGOSError, match="photograph"):
        measure_mask(stroke(LINE, 4), photo=photo)


def test_a_record_without_the_new_fields_is_the_masks():
    record = asdict(measure_mask(stroke(LINE, 4))[0])
    crack = Crack(**{name: record[name] for name in list(record)[:18]})
    assert (crack.width_source, crack.mask_width_px) == ("mask", crack.width_median_px)
    plane = Plane.from_scale(0.5)
    assert millimetres(crack, plane)["width_uncertainty_mm"] is None
    in_mm = Stretches.of(crack).on(plane)
    assert in_mm.length == pytest.approx([crack.length_px / 2])
    assert in_mm.widths("mm")["width_p95_mm"] == crack.width_median_px / 2
    assert in_mm.widths("mm")["width_p95_uncertainty_mm"] is None


def test_millimetres_undo_perspective():
    square = np.float32([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)])
    seen = np.float32([(20, 10), (300, 90), (300, 230), (20, 310)])
    view = cv2.getPerspectiveTransform(square, seen)
    photo = cv2.warpPerspective(photograph(cover(LINE, 5)), view, (320, 320))
    mask = cv2.warpPerspective(stroke(LINE, 7).astype(np.float32), view, (320, 320)) > 0.5
    (crack,) = measure_mask(mask, photo=photo)
    plane = Plane.from_rectangle(seen, SIDE, SIDE)
    figures, stations = millimetres(crack, plane), Stretches.of(crack).on(plane)
    assert figures["length_mm"] == pytest.approx(np.hypot(136, 60), rel=0.03)
    assert (figures["width_median_mm"], figures["width_p95_mm"]) == pytest.approx((5, 5), abs=0.5)
    assert crack.width_p95_px > 1.2 * crack.width_median_px  # in pixels it tapers
    assert stations.length.sum() == pytest.approx(figures["length_mm"], rel=1e-4)


@pytest.mark.parametrize(("width", "floor"), [(1.5, 18), (6, 18), (16, 18), (4, 240)])
def test_the_width_at_a_click_beside_the_crack(width, floor):
    photo = photograph(cover(LINE, width), floor)
    for mask in (None, stroke(LINE, width + 3)):
        reading = width_at(photo, (80, 86), mask, Plane.from_scale(0.1))
        assert reading.width_px == pytest.approx(width, abs=0.5, rel=0.05)
        assert reading.width_mm == pytest.approx(reading.width_px / 10, abs=0.002)
        assert reading.y_px == pytest.approx(50 + (reading.x_px - 12) * 60 / 136, abs=0.5)
        assert reading.direction_deg == pytest.approx(156.2, abs=6)
        assert np.hypot(*np.subtract(*reading.ends)) == pytest.approx(reading.width_px, abs=0.03)
        assert (reading.profile[len(reading.profile) // 2] > 140) == ("light" in reading.flags)
        json.dumps(asdict(reading), allow_nan=False)


def test_a_click_on_bare_surface_or_outside_reads_nothing():
    photo = photograph(cover(LINE, 3))
    assert [width_at(photo, xy) for xy in ((130, 25), (30, 130), (0, 159), (80, 20))] == [None] * 4
    for point in ((500, 3), (np.nan, 3), "here"):
        with pytest.raises(FGOSError, match="no point of the photograph"):
            width_at(photo, point)


def test_one_line_on_two_visits_shows_a_widening_by_a_fifth():
    before, after = (widths_along(photograph(cover(LINE, w)), LINE) for w in (2, 2.4))
    assert before.readable.all()
    assert np.median(after.width / before.width) == pytest.approx(1.2, abs=0.08)


@pytest.mark.parametrize(("width", "floor"), [(1, 18), (9, 18), (3, 240)])
def test_tracing_follows_a_winding_crack_along_its_middle(width, floor):
    photo = photograph(cover(WINDING, width), floor)
    trace = trace_crack(photo, WINDING[0] + (0, 2), WINDING[-1] - (0, 2))
    assert not (stroke(trace.centreline, 1) & ~stroke(WINDING, 4 + width / 3)).any()
    (crack,) = measure_mask(trace.mask(photo.shape[:2]), photo=photo)
    assert crack.length_px == pytest.approx(np.hypot(*np.diff(WINDING.T)).sum(), rel=0.04)
    assert crack.width_median_px == pytest.approx(width, abs=0.5)


def test_a_long_hairline_is_traced_from_coarse_to_fine():
    line = WINDING * 6
    covered = cv2.GaussianBlur(stroke(line, 1.5, 960).astype(np.float32), (0, 0), 0.8)
    trace = trace_crack(photograph(covered), line[0], line[-1])
    assert not (stroke(trace.centreline, 1, 960) & ~stroke(line, 5, 960)).any()


@pytest.mark.parametrize("aside", [25, 35])
def test_a_trace_that_borrows_a_neighbouring_crack_is_refused(aside):
    photo = photograph(cover(np.array([(5, 60), (155, 60)]), 3))
    with pytest.raises(FGOSError, match="No crack leads"):
        trace_crack(photo, (35, 60 + aside), (125, 60 + aside))


def test_a_trace_follows_a_crack_round_a_corner():
    corner = np.array([(30, 30), (30, 120), (120, 120)])
    trace = trace_crack(photograph(cover(corner, 3)), corner[0], corner[-1])
    assert not (stroke(trace.centreline, 1) & ~stroke(corner, 8)).any()


def test_tracing_needs_two_ends_but_no_crack():
    blank = np.full((SIDE, SIDE), 128, np.uint8)
    assert trace_crack(blank, (0, 9), (159, 9)).mask(blank.shape)[9].all()
    with pytest.raises(FGOSError, match="apart"):
        trace_crack(blank, (9, 9), (10, 9))
