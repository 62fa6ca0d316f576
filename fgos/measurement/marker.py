"""Scale and perspective from the printed markers that lie on the surface."""

import cv2
import numpy as np

from ..errors import FGOSError
from .homography import from_unit_square, project
from .marker_camera import misplacements, through_camera
from .marker_fit import Fit, fit, side_px
from .marker_paper import MIN_SIZE_MM, Ruler, paper_region, read_ruler
from .marker_search import Sighting, find_sightings
from .plane import Plane
from .scale import Markers, Regions

SIZE_RANGE_MM = (2, 5000)
TRUSTED_ERROR = 0.03
PRINT_ERROR = 0.01  # what a ruler does not show
PRINT_SCALES = (0.89, 1.06)  # to which a printer may fit a page
# Markers of one size on one wall differ by up to this, through curling paper and the lens.
DISAGREEMENT = 0.07
STEEP_DEG = 50
MAX_FITTED = 8


def check_size(size_mm: float) -> float:
    low, high = SIZE_RANGE_MM
    if not low <= size_mm <= high:
        raise FGOSError(
            f"A marker's size is the side of its black square in millimetres, from {low} to "
            f"{high}, not {size_mm:g}."
        )
    return float(size_mm)


def _tilt_deg(corners: np.ndarray) -> float:
    """How far aside a square is seen from, by its foreshortening."""
    axes = (corners[[1, 3]] + corners[2] - corners[0] - corners[[3, 1]]) / 2
    long, short = np.linalg.svd(axes, compute_uv=False)
    return float(np.degrees(np.arccos(short / long)))


def _warnings(plane: Plane, corners: np.ndarray, shape: tuple[int, int]) -> list[str]:
    notes = []
    steps = np.linspace(0.025, 0.975, 20)
    errors = plane.relative_error(np.stack(np.meshgrid(shape[1] * steps, shape[0] * steps), -1))
    if (doubted := (errors > TRUSTED_ERROR).mean()) > 0.1:
        notes.append(
            f"The marker, {side_px(corners):.0f} px wide, is too small or unsharp to trust over "
            f"{doubted:.0%} of the photograph: far from it, millimetres may be off by "
            f"{np.percentile(errors, 95):.0%}. Use a larger marker, or two far apart."
        )
    if (tilt := _tilt_deg(corners)) > STEEP_DEG:
        notes.append(f"The marker is seen from {tilt:.0f}° aside. Widths need a squarer view.")
    return notes


def _wrong_size(size_mm: float, rulers: list[Ruler | None]) -> str:
    """Why the size that was typed cannot be believed, or nothing."""
    low, high = PRINT_SCALES
    for made_mm, exact in filter(None, rulers):
        if size_mm > high * made_mm or (exact and size_mm < low * made_mm):
            size = f"{made_mm:.0f} mm" if exact else f"{made_mm:.0f} mm at most"
            return (
                f"The marker's size was given as {size_mm:g} mm, but by the ruler on its sheet it "
                f"is {size}. Correct the size, or print the sheet at 100%."
            )
    if size_mm < MIN_SIZE_MM and not any(ruler and ruler.exact for ruler in rulers):
        return (
            f"The marker's size was given as {size_mm:g} mm, which looks like centimetres. Give it "
            f"in millimetres. For a marker under {MIN_SIZE_MM} mm, set the scale in the review."
        )
    return ""


def _fit_together(sightings: list[Sighting]) -> tuple[list[Sighting], Fit]:
    """The largest marker, with those that lie exactly in its plane."""
    used, best = sightings[:1], sightings[0].alone
    for other in sightings[1:MAX_FITTED]:
        joint = fit([sighting.edges for sighting in (*used, other)])
        if joint.rms_px < max(2 * best.rms_px, 0.15, 0.003 * side_px(other.corners)):
            used, best = [*used, other], joint
    return used, best


def _misfit(corners: np.ndarray, other: Sighting) -> float:
    """The share by which a marker's sides differ from those at (4, 2) corners, on their plane."""
    a, b, c, d = project(np.linalg.inv(from_unit_square(corners)), other.corners)
    stretches = np.linalg.svd([b + c - a - d, c + d - a - b], compute_uv=False) / 2
    return float(abs(np.log(stretches.clip(min=1e-9))).max())


def _calibrate(
    sightings: list[Sighting], size_mm: float, shape: tuple[int, int], regions: Regions
) -> Markers:
    used, free = _fit_together(sightings)
    best, view = through_camera(free, shape)
    misfit, worst = max((_misfit(best.corners, other), other.id) for other in sightings)
    if misfit > DISAGREEMENT and len(sightings) > 1:
        conflict = (
            f"Markers {sightings[0].id} and {worst} disagree by {np.expm1(min(misfit, 2)):.0%}: "
            "they differ in size, or do not lie flat on one surface. Set the scale in the review."
        )
        return Markers(regions=regions, conflict=conflict)

    ids = tuple(sighting.id for sighting in used)
    names = f"Marker {ids[0]}" if len(ids) == 1 else f"Markers {', '.join(map(str, ids))}"
    tilt = _tilt_deg(best.corners)
    angle = "face on" if tilt < 7.5 else f"from {5 * round(tilt / 5)}° aside"
    description, size = f"{names} of {size_mm:g} mm, seen {angle}", (size_mm, size_mm)
    as_seen = Plane.from_corners(best.corners, size, best.shifts, "marker", description)

    places = as_seen.to_mm([sighting.corners.mean(axis=0) for sighting in used])
    spread_mm = np.linalg.norm(places[:, None] - places, axis=-1).max()
    shifts = [*best.shifts, *misplacements(view, size_mm, spread_mm)]
    error = float(np.hypot(PRINT_ERROR, misfit))
    plane = Plane.from_corners(best.corners, size, shifts, "marker", description, error)
    return Markers(plane, ids, regions, tuple(_warnings(as_seen, best.corners, shape)))


def find_markers(rgb: np.ndarray, size_mm: float) -> Markers:
    """Look in uint8 (H, W, 3) or (H, W) for markers whose black square is ``size_mm`` wide."""
    size_mm = check_size(size_mm)
    if rgb.dtype != np.uint8 or rgb.ndim < 2 or rgb.shape[2:] not in ((), (3,)):
        raise FGOSError(f"A picture must be uint8 (H, W, 3), not {rgb.dtype} {rgb.shape}.")
    grey = rgb if rgb.ndim == 2 else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    sightings = find_sightings(grey)
    if not sightings:
        return Markers()

    rulers = [read_ruler(grey, each.corners) if each.could_be_ours else None for each in sightings]
    regions = tuple(
        paper_region(rgb, sighting.pattern, sighting.corners, size_mm, ruler)
        for sighting, ruler in zip(sightings, rulers, strict=True)
    )
    whole = [sighting for sighting in sightings if sighting.whole]
    if not whole:
        note = (
            f"Marker {sightings[0].id} is partly covered, creased or smeared, and gives no scale."
        )
        return Markers(regions=regions, notes=(note,))
    if conflict := _wrong_size(size_mm, rulers):
        return Markers(regions=regions, conflict=conflict)
    return _calibrate(whole, size_mm, (grey.shape[0], grey.shape[1]), regions)
