"""The review app's routes for the job's totals."""

from typing import Any

from flask import Blueprint

from ..web.totals import schedule_content
from .http import json_object
from .workbench import Workbench


def schedule_routes(bench: Workbench) -> Blueprint:
    routes = Blueprint("schedule", __name__)

    @routes.get("/api/schedule")
    def schedule() -> dict[str, Any]:
        return schedule_content(bench.job, bench.schedule())

    @routes.post("/api/shortest")
    def shortest() -> dict[str, Any]:
        lengths = json_object()
        bench.job.set_shortest(lengths.get("mm"), lengths.get("px"))
        return {}

    return routes
