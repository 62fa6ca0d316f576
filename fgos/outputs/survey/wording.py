"""How a survey writes its numbers and states."""

from ...job.edits import Review
from ...job.results import Result
from ...measurement.plane import Plane
from ...measurement.rounding import format_width
from ...site.classes import measured_width
from ...site.entries import Defect, SiteCrack


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def length(mm: float) -> str:
    return f"{mm / 1000:,.2f} m" if mm >= 999.5 else f"{mm:,.0f} mm"


def metres(mm: float | None) -> str:
    """For a column of quantities, which keeps one unit."""
    return "–" if mm is None else f"{mm / 1000:,.3f} m"


def area(mm2: float | None) -> str:
    if mm2 is None:
        return "–"
    return f"{mm2 / 1e6:,.3f} m²" if mm2 >= 1e4 else f"{mm2 / 1e6:.2g} m²"


def gauge(width_mm: float) -> str:
    return f"{width_mm:g} mm"


def crack_length(crack: SiteCrack) -> str:
    return f"{crack.length_px:,.0f} px" if crack.length_mm is None else length(crack.length_mm)


def photographed_width(crack: SiteCrack) -> str:
    if width := measured_width(crack.row()):
        return format_width(width.mm, width.uncertainty_mm, "mm")
    return format_width(crack.width_p95_px, crack.width_p95_uncertainty_px, "px")


def crack_width(crack: SiteCrack) -> str:
    """The width by which it is classed."""
    if crack.gauge_width_mm is None:
        return photographed_width(crack)
    return gauge(crack.gauge_width_mm)


def could_be(crack: SiteCrack) -> str:
    """The classes that an uncertain width may be in."""
    if crack.verdict is None or crack.verdict.certain:
        return ""
    first, *between, last = crack.verdict.candidates
    word = first.rpartition(" ")[0]  # as in "State 1 or 2"
    if word and last.rpartition(" ")[0] == word:
        last = last.rpartition(" ")[2]
    return f"{first} {'to' if between else 'or'} {last}"


def defect_area(defect: Defect) -> str:
    return f"{defect.area_px:,.0f} px²" if defect.area_mm2 is None else area(defect.area_mm2)


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def element(name: str) -> str:
    return name or "No element"


def state(result: Result) -> str:
    if result.error:
        return "its result is missing" if result.missing else "could not be inspected"
    words = {Review.UNREVIEWED: "not reviewed", Review.RETAKE: "to be retaken"}
    return words.get(result.review, str(result.review))


def taken(result: Result) -> str:
    return (result.captured or "").replace("T", " ")


def position(result: Result) -> str:
    north, east = result.latitude, result.longitude
    if north is None or east is None:
        return ""
    return f"{abs(north):.6f}° {'NS'[north < 0]}, {abs(east):.6f}° {'EW'[east < 0]}"


def scale(plane: Plane | None) -> str:
    if plane is None:
        return "None: measured in pixels"
    if plane.source in ("given", "table", "geotiff"):
        return plane.description
    return f"{plane.description}: {plane.mm_per_px:.3g} mm/px{'' if plane.uniform else ' there'}"
