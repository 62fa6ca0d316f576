"""The review app's routes for photographs. A file is sent by a name and a kind, never by path."""

from typing import Any

from flask import Blueprint, Response, request
from msgspec import Struct

from ..errors import FGOSError
from .advice import TypedAdvice
from .http import json_object, send_from_job, typed
from .notes import TypedNote
from .workbench import Workbench

MAX_RADIUS_PX = 60


class ChosenEdit(Struct):
    id: str


def photograph_routes(bench: Workbench) -> Blueprint:
    routes, job = Blueprint("photographs", __name__), bench.job

    @routes.get("/api/state")
    def state() -> dict[str, Any]:
        return {
            "revision": job.revision,
            "revisions": [(result.name, result.revision) for result in job.results()],
            "refreshed": bench.refresher.idle,
            "warnings": bench.refresher.warnings,
        }

    @routes.get("/api/photographs")
    def photographs() -> dict[str, Any]:
        return {"photographs": list(map(bench.entry, job.results()))}

    @routes.get("/api/photographs/<name>")
    def photograph(name: str) -> dict[str, Any]:
        return bench.describe(job[name])

    @routes.post("/api/photographs/<name>/edits")
    def edit(name: str) -> dict[str, Any]:
        fields = json_object()
        kind = str(fields.pop("kind", ""))
        if kind == "note":
            result = bench.note(name, typed(fields, TypedNote))
        elif kind == "advice":
            result = bench.advise(name, typed(fields, TypedAdvice))
        else:
            result = bench.edit(name, kind, fields.pop("version", ""), fields)
        made = result.edits[-1]["id"]
        others = bench.followers(name, made)
        return {"id": made, "followers": others, **bench.describe(result)}

    @routes.post("/api/photographs/<name>/undo")
    def undo(name: str) -> dict[str, Any]:
        return bench.describe(job.undo(name, typed(json_object(), ChosenEdit).id))

    @routes.post("/api/photographs/<name>/redo")
    def redo(name: str) -> dict[str, Any]:
        return bench.describe(job.redo(name, typed(json_object(), ChosenEdit).id))

    @routes.get("/api/photographs/<name>/pixels")
    def decode(name: str) -> dict[str, Any]:
        return {"shape": job.picture(name).shape}

    @routes.get("/api/photographs/<name>/width")
    def width(name: str) -> dict[str, Any]:
        x, y, radius = (request.args.get(key, type=float) for key in ("x", "y", "radius"))
        if x is None or y is None or radius is None or not 1 <= radius <= MAX_RADIUS_PX:
            raise FGOSError(f"A width needs x, y, and a radius of 1 to {MAX_RADIUS_PX} px.")
        return {"reading": bench.width(name, (x, y), radius)}

    @routes.get("/pictures/<name>/<any(preview, thumbnail):kind>")
    def picture(name: str, kind: str) -> Response:
        return send_from_job(job.out, job[name].path(kind))

    @routes.get("/pictures/<name>/tiles/<int:level>-<int:column>-<int:row>.jpg")
    def tile(name: str, level: int, column: int, row: int) -> Response:
        return send_from_job(job.out, bench.tiles(name) / f"{level}-{column}-{row}.jpg")

    @routes.get("/files/<any(summary, cracks):table>.csv")
    def table(table: str) -> Response:
        bench.refresher.now()
        return send_from_job(job.out, job.out / f"{table}.csv", download=True)

    return routes
