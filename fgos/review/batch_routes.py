"""The review app's routes that change many photographs at once."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint
from msgspec import Struct

from ..site.elements import set_element
from ..site.fixed_camera import apply_to_many
from .http import json_object, typed
from .workbench import Workbench


class Element(Struct):
    names: list[str]
    element: str | None  # None goes back to their folders' names


class Application(Struct):
    source: str
    kind: str
    names: list[str]


class Made(Struct):
    edits: list[tuple[str, str]]  # a photograph's name, and an edit's id


def batch_routes(bench: Workbench) -> Blueprint:
    routes, job = Blueprint("batch", __name__), bench.job

    @routes.post("/api/elements")
    def element() -> dict[str, Any]:
        asked = typed(json_object(), Element)
        set_element(job, asked.names, asked.element)
        return {}

    @routes.post("/api/fixed-camera")
    def apply() -> dict[str, Any]:
        asked = typed(json_object(), Application)
        return asdict(apply_to_many(job, asked.source, asked.kind, asked.names))

    @routes.post("/api/fixed-camera/take-back")
    def take_back() -> dict[str, Any]:
        for name, made in typed(json_object(), Made).edits:
            # Some may have been taken back one by one, in their own histories.
            if name in job and any(edit["id"] == made for edit in job[name].edits):
                job.undo(name, made)
        return {}

    return routes
