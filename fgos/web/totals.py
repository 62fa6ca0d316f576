"""What the pages are told of the schedule: its totals, its cracks, and each photograph's share."""

from dataclasses import asdict
from typing import Any

from ..job.job import StoredJob
from ..measurement.crack import WIDTHS
from ..site.details import read_details
from ..site.entries import Defect, SiteCrack
from ..site.schedule import Schedule
from ..site.surfaces import Surface, View
from .content import scale, version, width_texts

CRACK_FIELDS = (
    *("label", "number", "gauge_width_mm", "width_source", "width_flags", "note"),
    *("priority", "recommendation", "length_px", "length_mm"),
    *(f"{width}_{unit}" for width in WIDTHS for unit in ("px", "mm")),
)
DEFECT_FIELDS = ("label", "kind", "area_px", "area_mm2", "note", "priority", "recommendation")

Content = dict[str, Any]


def _advised(schedule: Schedule, crack: SiteCrack) -> list[tuple[str, int, dict[str, str]]]:
    """The photographs that hold its advice: each one's name, its number there, and the advice."""
    advised = []
    for seen in crack.sightings:
        place = schedule.place_of(seen.name)
        if place and (advice := place[1].result.crack_advice.get(str(seen.crack))):
            advised.append((seen.name, seen.crack, advice))
    return advised


def _defect(defect: Defect) -> Content:
    drawings = [(drawing.name, drawing.key) for drawing in defect.drawings]
    return {name: getattr(defect, name) for name in DEFECT_FIELDS} | {"drawings": drawings}


def _crack(schedule: Schedule, crack: SiteCrack) -> Content:
    content = {name: getattr(crack, name) for name in CRACK_FIELDS}
    content["text"] = width_texts(vars(crack), ("px",) if crack.width_p95_mm is None else ("mm",))
    content["sightings"] = [(each.name, each.crack) for each in crack.sightings]
    if crack.priority or crack.recommendation:
        content["advised"] = _advised(schedule, crack)
    if crack.verdict:
        content |= {"width_class": crack.width_class, "classes": crack.verdict.candidates}
    return content


def _widest(cracks: list[Content], width: str) -> tuple[str, float, str, bool]:
    """The largest such width: its column, its value, its text, and whether a gauge gave it."""
    in_px, in_mm = f"{width}_px", f"{width}_mm"

    def millimetres(crack: Content) -> float:
        return crack["gauge_width_mm"] or crack[in_mm] or 0

    widest = max(cracks, key=lambda crack: (millimetres(crack), crack[in_px]))
    gauge = widest["gauge_width_mm"]
    if not gauge and widest[in_mm] is None:
        return in_px, widest[in_px], widest["text"][in_px], False
    text = f"{gauge:g}" if gauge else widest["text"][in_mm]
    # A crack that has no millimetres may be wider still.
    if any(not millimetres(crack) and crack[in_px] > widest[in_px] for crack in cracks):
        text = f"at least {text}"
    return in_mm, millimetres(widest), text, bool(gauge)


def _figures(cracks: list[Content]) -> Content:
    figures: Content = {"cracks": len(cracks), "text": {}}
    if not cracks:
        return figures
    figures["length_px"] = sum(crack["length_px"] for crack in cracks)
    if lengths := [crack["length_mm"] for crack in cracks if crack["length_mm"] is not None]:
        figures["length_mm"] = sum(lengths)
    for width in ("width_max", "width_p95"):
        column, value, text, by_gauge = _widest(cracks, width)
        figures |= {column: value, "widest_by_gauge": by_gauge}
        figures["text"][column] = text
    return figures


def _photograph(surface: Surface, view: View, cracks: dict[int, Content]) -> Content:
    """``cracks`` are those that it shows, by their numbers in it."""
    result = view.result
    return {
        **_figures(list({crack["label"]: crack for crack in cracks.values()}.values())),
        "version": version(result),
        "revision": result.revision,
        "element": view.element,
        "surface": surface.label,
        "views": len(surface.views),
        "keywords": f"{view.element}\n{surface.label}",
        "messages": surface.notes,
        "scale": scale(view.plane),
        "labels": {number: crack["label"] for number, crack in cracks.items()},
    }


def _element(schedule: Schedule, element: str | None) -> Content:
    return {
        "title": "Whole job" if element is None else element or "No element",
        "total": asdict(schedule.total(element)),
        "classes": list(map(asdict, schedule.by_class(element))),
        "kinds": list(map(asdict, schedule.by_kind(element))),
    }


def schedule_content(job: StoredJob, schedule: Schedule) -> Content:
    details, shortest = read_details(job), job.shortest
    cracks = {crack.label: _crack(schedule, crack) for crack in schedule.cracks}
    shown: dict[str, dict[int, Content]] = {}
    for crack in cracks.values():
        for name, number in crack["sightings"]:
            shown.setdefault(name, {})[number] = crack
    drawn: dict[str, dict[str, str]] = {}
    for defect in schedule.defects:
        for drawing in defect.drawings:
            drawn.setdefault(drawing.name, {})[drawing.key] = defect.label
    return {
        "scheme": schedule.scheme and schedule.scheme.description,
        "classes": schedule.scheme.labels if schedule.scheme else (),
        "scheme_name": details.classes,
        "own_classes": details.own_classes and details.own_classes.title,
        "shortest": {"mm": shortest.length_mm, "px": shortest.length_px, "text": str(shortest)},
        "job": _element(schedule, None),
        "elements": [_element(schedule, element) for element in schedule.elements],
        "left_out": len(schedule.left_out),
        "cracks": cracks,
        "defects": {defect.label: _defect(defect) for defect in schedule.defects},
        "photographs": {
            view.result.name: _photograph(surface, view, shown.get(view.result.name, {}))
            | {"defects": drawn.get(view.result.name, {})}
            for surface in schedule.surfaces
            for view in surface.views
        },
    }
