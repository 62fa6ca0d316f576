"""The review app's routes for surfaces: a crack map, and splitting and joining.

A surface is asked for by the name of one of its photographs, since its number can change.
"""

import base64
import io
import threading
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from flask import Blueprint
from msgspec import Struct
from PIL import Image

from ..errors import Refused
from ..job.records import fingerprint
from ..site import joins
from ..site.entries import SiteCrack
from ..site.mosaic import Mosaic, mosaic
from ..site.surfaces import Surface
from .http import json_object, typed
from .workbench import Workbench

MAP_SIDE_PX, MAP_QUALITY, MAPS_KEPT = 2000, 85, 3


class Split(Struct):
    names: list[str]


class Join(Struct):
    first: str
    second: str
    points: list[tuple[tuple[float, float], tuple[float, float]]]


class Decision(Struct):
    key: str


def _layout(surface: Surface) -> str:
    """Changes with the mosaic, which most edits leave as it is."""
    places = [(view.result.id, view.outline.tobytes()) for view in surface.views]
    return fingerprint(places, surface.plane)


def _data_url(picture: np.ndarray) -> str:
    Image.fromarray(picture).save(packed := io.BytesIO(), "JPEG", quality=MAP_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(packed.getvalue()).decode()}"


def _placed(laid: Mosaic, points: Any) -> Any:
    return laid.place(points).round(1).tolist()


def _crack(laid: Mosaic, crack: SiteCrack) -> dict[str, Any]:
    """As the pages' ``Drawing`` takes a crack."""
    x, y = _placed(laid, (crack.x_px, crack.y_px))
    lines = [_placed(laid, line) for line in crack.centrelines]
    points = np.concatenate([[(x, y)], *lines])
    box = [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]
    return {
        "label": crack.label,
        "x_px": x,
        "y_px": y,
        **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), box, strict=True)),
        "centrelines": lines,
        "bridges": [_placed(laid, line) for line in crack.bridges],
        "sighting": (crack.sightings[0].name, crack.sightings[0].crack),
    }


def surface_routes(bench: Workbench) -> Blueprint:
    routes, job = Blueprint("surfaces", __name__), bench.job

    @cached(LRUCache(MAPS_KEPT), key=_layout, lock=threading.Lock())
    def laid_out(surface: Surface) -> Mosaic:
        return mosaic(job, surface, MAP_SIDE_PX)

    @routes.get("/api/photographs/<name>/surface")
    def crack_map(name: str) -> dict[str, Any]:
        schedule = bench.schedule()
        if not (place := schedule.place_of(name)):
            raise Refused("A photograph that failed, or is to be retaken, is on no surface.")
        surface = place[0]
        laid = laid_out(surface)
        return {
            "picture": _data_url(laid.picture),
            "size": laid.picture.shape[1::-1],
            "mm_per_px": laid.mm_per_px,
            "outlines": [(view.result.name, _placed(laid, view.outline)) for view in surface.views],
            "cracks": [_crack(laid, crack) for crack in schedule.cracks_on(surface)],
            "defects": [
                {
                    "label": defect.label,
                    "rings": [_placed(laid, ring) for ring in defect.outlines],
                    "drawing": (defect.drawings[0].name, defect.drawings[0].key),
                }
                for defect in schedule.defects_on(surface)
            ],
        }

    @routes.get("/api/surfaces/decisions")
    def decisions() -> dict[str, Any]:
        return {"decisions": joins.decisions(job)}

    @routes.post("/api/surfaces/split")
    def split() -> dict[str, Any]:
        return {"key": joins.split(job, typed(json_object(), Split).names)}

    @routes.post("/api/surfaces/join")
    def join() -> dict[str, Any]:
        asked = typed(json_object(), Join)
        return {"key": joins.join(job, asked.first, asked.second, asked.points)}

    @routes.post("/api/surfaces/take-back")
    def take_back() -> dict[str, Any]:
        joins.take_back(job, typed(json_object(), Decision).key)
        return {}

    return routes
