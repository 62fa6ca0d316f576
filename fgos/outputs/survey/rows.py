"""A survey as plain rows, for schedule.csv, the spreadsheet and GeoJSON."""

from pathlib import Path
from typing import Any

from ...io.files import write_json
from ...job.results import Result
from ...measurement.crack import WIDTHS
from ...site.entries import Defect, SiteCrack
from ...site.photographs import counts
from ..tables import write_csv
from . import statements, wording
from .findings import Survey

Row = dict[str, Any]

_SIZES = ("length", *(name for pair in WIDTHS.items() for name in pair))
CRACK_COLUMNS = (
    *("crack", "element", "surface", "length_mm", "width_mm", "width_plus_minus_mm", "width_from"),
    *("class", "could_be", "priority", "recommendation", "note", "photographs", "gauge_width_mm"),
    *(f"{name}_mm" for name in _SIZES[1:]),
    *(f"{name}_px" for name in _SIZES),
    *("scale_error_percent", "orientation_deg", "width_flags", "reviewed"),
)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")


def crack_rows(survey: Survey) -> list[Row]:
    unreviewed = {result.name for result in survey.unreviewed}

    def row(crack: SiteCrack) -> Row:
        width, names = crack.width, {sighting.name for sighting in crack.sightings}
        sizes = (f"{name}_{unit}" for name in _SIZES for unit in ("mm", "px"))
        return {
            "crack": crack.label,
            "element": crack.element,
            "surface": f"S{crack.surface}",
            "width_mm": _rounded(width.mm) if width else None,
            "width_plus_minus_mm": _rounded(width.uncertainty_mm) if width else None,
            "width_from": width.basis if width else "",
            "class": crack.width_class if survey.schedule.scheme else "",
            "could_be": wording.could_be(crack),
            "priority": crack.priority,
            "recommendation": crack.recommendation,
            "note": crack.note,
            "photographs": "; ".join(dict.fromkeys(each.image for each in crack.sightings)),
            "gauge_width_mm": crack.gauge_width_mm,
            **{name: _rounded(getattr(crack, name)) for name in sizes},
            "scale_error_percent": crack.scale_error_percent,
            "orientation_deg": crack.orientation_deg,
            "width_flags": " ".join(statements.flags(crack)),
            "reviewed": "no" if names & unreviewed else "yes",
        }

    return [row(crack) for crack in survey.schedule.cracks]


def defect_row(defect: Defect) -> Row:
    return {
        "defect": defect.label,
        "element": defect.element,
        "kind": defect.kind,
        "area_m2": None if defect.area_mm2 is None else _rounded(defect.area_mm2 / 1e6),
        "priority": defect.priority,
        "recommendation": defect.recommendation,
        "note": defect.note,
        "photographs": "; ".join(dict.fromkeys(each.image for each in defect.drawings)),
        "area_px": _rounded(defect.area_px),
    }


def photograph_row(survey: Survey, result: Result) -> Row:
    """It names what it shows, and has no sums: its neighbours may show the same cracks."""
    surface, view = survey.schedule.place_of(result.name) or (None, None)
    row = {
        "photograph": result.image,
        "number": survey.numbers[result.name],
        "element": view.element if view else "",
        "surface": surface.label if surface else "",
        "review": wording.state(result),
        "cracks": " ".join(crack.label for crack in survey.cracks_in(result)),
        "defects": " ".join(defect.label for defect in survey.defects_in(result)),
        "scale": wording.scale(view.plane) if view else "",
        "mm_per_px": view.plane.mm_per_px if view and view.plane else None,
        "taken": wording.taken(result),
        "changes": result.changes if counts(result) else "",
        "note": result.note,
        "sha256": result.photograph_sha256 or result.sha256,
    }
    if survey.details.gps:
        row |= {"latitude": result.latitude, "longitude": result.longitude}
    return row


def geotagged(survey: Survey) -> list[Result]:
    return [result for result in survey.results if wording.position(result)]


def write_schedule(path: Path, survey: Survey) -> None:
    write_csv(path, CRACK_COLUMNS, crack_rows(survey))


def write_points(path: Path, survey: Survey) -> None:
    """A point where the camera stood, for each photograph that says."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [result.longitude, result.latitude]},
            "properties": photograph_row(survey, result),
        }
        for result in geotagged(survey)
    ]
    write_json(path, {"type": "FeatureCollection", "features": features}, indent=None)
