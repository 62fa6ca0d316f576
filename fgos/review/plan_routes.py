"""The review app's routes for plans, and the photographs that are pinned on them."""

from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, Response
from msgspec import Struct

from ..site import plans
from .http import json_object, typed
from .workbench import Workbench

MAX_STEM = plans.MAX_TITLE - len(", page 99999")


class NewPlan(Struct):
    name: str  # of the file
    data: bytes  # as base64
    page: int = 1


class Title(Struct):
    title: str


class Pin(Struct):
    name: str
    point: tuple[float, float] | None


def plan_routes(bench: Workbench) -> Blueprint:
    routes, job = Blueprint("plans", __name__), bench.job

    @routes.get("/api/plans")
    def listed() -> dict[str, Any]:
        return {
            "plans": [
                {
                    "key": plan.key,
                    "title": plan.title,
                    "size": plan.size[::-1],
                    "pins": [(pin.name, (pin.x_px, pin.y_px)) for pin in plan.pins],
                }
                for plan in plans.read_plans(job, pictures=False)
            ]
        }

    @routes.get("/plans/<key>")
    def picture(key: str) -> Response:
        content = plans.plan_picture(job, key)
        mimetype = "image/png" if content.startswith(b"\x89PNG") else "image/jpeg"
        return Response(content, mimetype=mimetype)

    @routes.post("/api/plans")
    def add() -> dict[str, Any]:
        new = typed(json_object(), NewPlan)
        # A message about the file calls it by this first title.
        key = plans.add_plan(job, new.data, new.name[: plans.MAX_TITLE], new.page)
        stem = PurePosixPath(new.name).stem[:MAX_STEM].strip() or "Plan"
        plans.rename_plan(job, key, f"{stem}, page {new.page}" if new.page > 1 else stem)
        return {"key": key}

    @routes.post("/api/plans/<key>/title")
    def rename(key: str) -> dict[str, Any]:
        plans.rename_plan(job, key, typed(json_object(), Title).title)
        return {}

    @routes.post("/api/plans/<key>/pins")
    def pin(key: str) -> dict[str, Any]:
        asked = typed(json_object(), Pin)
        plans.pin(job, key, asked.name, asked.point)
        return {}

    @routes.post("/api/plans/<key>/remove")
    def remove(key: str) -> dict[str, Any]:
        plans.remove_plan(job, key)
        return {}

    return routes
