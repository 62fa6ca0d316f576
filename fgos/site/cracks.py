"""The real cracks of a surface, from those of its photographs."""

from dataclasses import fields

from .entries import GaugeReading, Sighting, SiteCrack
from .surfaces import Surface

_COLUMNS = [
    field.name
    for field in fields(SiteCrack)
    if field.name.endswith(("_px", "_mm", "_percent"))
    or field.name in ("centrelines", "width_source", "width_flags", "confidence", "note")
]


def cracks_of(surface: Surface) -> list[SiteCrack]:
    (view,) = surface.views
    result, cracks = view.result, []
    for row in sorted(result.rows(), key=lambda row: row["crack"]):
        gauges = []
        for gauge in result.gauges:
            if gauge["crack"] == row["crack"]:
                point = gauge["x_px"], gauge["y_px"]
                gauges.append(GaugeReading(gauge["width_mm"], result.name, point, point))
        cracks.append(
            SiteCrack(
                surface=surface.number,
                number=row["crack"],
                element=view.element,
                sightings=(Sighting(result.name, result.image, row["crack"]),),
                gauges=tuple(gauges),
                **{name: row.get(name) for name in _COLUMNS},
            )
        )
    return cracks
