"""What the pages are told of a photograph: a short entry for the list, and its details."""

from typing import Any

from ..job.records import Layer, NoteKind, fingerprint
from ..job.results import Result
from ..measurement.crack import RESOLUTION_LIMIT_PX, WIDTH_FLAGS, WIDTHS
from ..measurement.plane import Plane
from ..measurement.rounding import format_width
from ..site.defects import drawings_on
from ..site.entries import DEFECT_KINDS, PRIORITIES
from .tiling import TILE_SIDE, tile_levels

# Of a row of summary.csv. Lengths and widths come from the schedule.
# Doubtful pieces have their own notice, and a scale's notes do not hold where a surface lends one.
APART = (NoteKind.DOUBTFUL, NoteKind.SCALE)
ENTRY_COLUMNS = (
    *("image", "cracks", "doubtful", "doubtful_to_check", "rejected", "short", "review", "changes"),
    "note",
    *("longest_path_px", "longest_path_mm", "area_px", "area_mm2", "image_width_px"),
    *("image_height_px", "captured", "weights", "threshold", "scale", "scale_source"),
)
DRAWING_FIELDS = ("key", "points", "defect", "note", "priority", "recommendation")
GPS_COLUMNS = ("latitude", "longitude")


def version(result: Result) -> str:
    """Changes with the photograph or the model's output, and so the cracks' numbers; not edits."""
    return fingerprint(result.id, result.run.basis)


def predicted(result: Result) -> bool:
    return "weights" in result.settings


def _terms(weights: str, licence: str | None) -> tuple[str, bool]:
    """What to say, and whether it is a warning."""
    if licence != "non-commercial":
        return f"Terms of the weights ({weights}): {licence or 'not stated'}", not licence
    paid = "For paid work, the cracks must be detected with others, such as “open”."
    return f"The weights ({weights}) are for non-commercial use only. {paid}", True


def job_facts(title: str, results: list[Result], entries: list[dict[str, Any]]) -> dict[str, Any]:
    """What both pages' scripts find as ``JOB``."""
    used = {(r.settings["weights"], r.settings.get("licence")) for r in results if predicted(r)}
    return {
        "title": title,
        "photographs": entries,
        "terms": sorted(_terms(weights, licence) for weights, licence in used),
        "resolution_limit": RESOLUTION_LIMIT_PX,
        "width_flags": WIDTH_FLAGS,
        "priorities": PRIORITIES,
        "defect_kinds": DEFECT_KINDS,
    }


def scale(plane: Plane | None) -> dict[str, Any]:
    if plane is None:
        return {}
    return {
        "mm_per_px": plane.mm_per_px,
        "scale_text": plane.description,
        "scale_uniform": plane.uniform,
    }


def width_texts(row: dict[str, Any], units: tuple[str, ...] = ("px", "mm")) -> dict[str, str]:
    """Each width of a row with its ±, by the name of its column. The page adds the unit."""
    return {
        f"{width}_{unit}": format_width(row[f"{width}_{unit}"], row.get(f"{doubt}_{unit}"))
        for width, doubt in WIDTHS.items()
        for unit in units
        if row.get(f"{width}_{unit}") is not None
    }


def entry(result: Result, urls: dict[str, str], gps: bool) -> dict[str, Any]:
    """It has tiles if ``urls`` says where, and its position only with ``gps``."""
    row, size = result.summary_row(), (result.height_px or 1, result.width_px or 1)
    columns = ENTRY_COLUMNS + GPS_COLUMNS if gps else ENTRY_COLUMNS
    notes = [note.text for note in result.notes if note.kind not in APART]
    return {
        **{column: row[column] for column in columns if column in row},
        **scale(result.plane),
        "name": result.name,
        "version": version(result),
        "revision": result.revision,
        "failed": bool(result.error),
        "messages": [result.error] if result.error else notes,
        "scale_messages": [note.text for note in result.notes if note.kind == NoteKind.SCALE],
        "second_opinion": "without DINOv2" if result.run.lacked_dinov2 else result.second_opinion,
        "urls": urls,
        "tiles": {"side": TILE_SIDE, "levels": tile_levels(size) if "tiles" in urls else 0},
    }


def details(result: Result) -> dict[str, Any]:
    """Its pieces by layer, as rows of cracks.csv with their centrelines, and a person's marks."""
    return {
        "name": result.name,
        **{
            layer: [row | {"text": width_texts(row)} for row in result.rows(layer)]
            for layer in Layer
        },
        "mm_per_px": result.mm_per_px,
        "outline": result.outline,
        "excluded": result.excluded,
        "gauges": result.gauges,
        "advice": result.crack_advice,
        "defects": [{name: each[name] for name in DRAWING_FIELDS} for each in drawings_on(result)],
        "scale_points": result.plane.points if result.plane else (),
    }
