"""What the pages are told of the schedule: its totals, its cracks, and each photograph's share."""

from dataclasses import asdict
from typing import Any

from ..job.job import StoredJob
from ..measurement.crack import WIDTHS
from ..site.details import read_details
from ..site.entries import SiteCrack
from ..site.schedule import Schedule
from ..site.surfaces import Surface, View
from .content import scale, version, width_texts

CRACK_FIELDS = (
    *("label", "number", "gauge_width_mm", "width_source", "width_flags", "note"),
    *("priority", "recommendation", "length_px", "length_mm"),
    *(f"{width}_{unit}" for width in WIDTHS for unit in ("px", "mm")),
)


def _crack(crack: SiteCrack) -> dict[str, Any]:
    content = {name: getattr(crack, name) for name in CRACK_FIELDS}
    content["text"] = width_texts(crack.row())
    content["sightings"] = [(each.name, each.crack) for each in crack.sightings]
    if crack.verdict:
        content |= {"width_class": crack.width_class, "classes": crack.verdict.candidates}
    return content


def _widest(cracks: list[SiteCrack], name: str) -> tuple[dict[str, Any], str, bool]:
    """The largest width of this name: as a row, as text, and whether a gauge gave it."""

    def millimetres(crack: SiteCrack) -> float | None:
        return crack.gauge_width_mm or getattr(crack, f"{name}_mm")

    def pixels(crack: SiteCrack) -> float:
        return getattr(crack, f"{name}_px")

    scaled = [crack for crack in cracks if millimetres(crack) is not None]
    if not scaled:
        widest = max(cracks, key=pixels)
        return {f"{name}_px": pixels(widest)}, width_texts(widest.row())[name], False
    widest = max(scaled, key=lambda crack: millimetres(crack) or 0)
    gauge = widest.gauge_width_mm
    text = f"{gauge:g}" if gauge else width_texts(widest.row())[name]
    # A crack that has no millimetres may be wider still.
    if any(millimetres(crack) is None and pixels(crack) > pixels(widest) for crack in cracks):
        text = f"at least {text}"
    return {f"{name}_mm": millimetres(widest)}, text, bool(gauge)


def _figures(cracks: list[SiteCrack]) -> dict[str, Any]:
    figures: dict[str, Any] = {"cracks": len(cracks), "text": {}}
    if not cracks:
        return figures
    figures["length_px"] = sum(crack.length_px for crack in cracks)
    if lengths := [crack.length_mm for crack in cracks if crack.length_mm is not None]:
        figures["length_mm"] = sum(lengths)
    for name in ("width_max", "width_p95"):
        row, figures["text"][name], figures["widest_by_gauge"] = _widest(cracks, name)
        figures |= row
    return figures


def _photograph(surface: Surface, view: View, cracks: dict[int, SiteCrack]) -> dict[str, Any]:
    """``cracks`` are those that it shows, by their numbers in it."""
    result = view.result
    return {
        **_figures(list({crack.label: crack for crack in cracks.values()}.values())),
        "version": version(result),
        "revision": result.revision,
        "element": view.element,
        "surface": surface.label,
        "views": len(surface.views),
        "keywords": f"{view.element}\n{surface.label}",
        "messages": surface.notes,
        "lent_scale": None if result.plane else scale(view.plane),
        "labels": {number: crack.label for number, crack in cracks.items()},
    }


def _element(schedule: Schedule, element: str | None) -> dict[str, Any]:
    return {
        "title": "Whole job" if element is None else element or "No element",
        "total": asdict(schedule.total(element)),
        "classes": list(map(asdict, schedule.by_class(element))),
        "kinds": list(map(asdict, schedule.by_kind(element))),
    }


def schedule_content(job: StoredJob, schedule: Schedule) -> dict[str, Any]:
    details, shortest = read_details(job), job.shortest
    shown: dict[str, dict[int, SiteCrack]] = {}
    for crack in schedule.cracks:
        for sighting in crack.sightings:
            shown.setdefault(sighting.name, {})[sighting.crack] = crack
    return {
        "scheme": schedule.scheme and schedule.scheme.description,
        "classes": schedule.scheme.labels if schedule.scheme else (),
        "scheme_name": details.classes,
        "own_classes": details.own_classes and details.own_classes.title,
        "shortest": {"mm": shortest.length_mm, "px": shortest.length_px, "text": str(shortest)},
        "job": _element(schedule, None),
        "elements": [_element(schedule, element) for element in schedule.elements],
        "left_out": len(schedule.left_out),
        "cracks": {crack.label: _crack(crack) for crack in schedule.cracks},
        "photographs": {
            view.result.name: _photograph(surface, view, shown.get(view.result.name, {}))
            for surface in schedule.surfaces
            for view in surface.views
        },
    }
