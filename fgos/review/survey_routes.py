"""The review app's routes for a job's details, documents and revisions."""

from pathlib import Path
from typing import Any

import msgspec
from flask import Blueprint, Response, abort

from ..job.job import Job
from ..outputs.survey.report import FORMATS, write_report
from ..outputs.survey.revisions import FOLDER, revisions
from ..site.classes import SCHEMES
from ..site.details import PAPERS, TEXTS, change_details, read_details
from .http import json_object, send_from_job

FORM = {
    "fields": TEXTS | {"classes": "Width classes", "paper": "Paper"},
    "choices": {
        "classes": {"": "None"} | {name: scheme.description for name, scheme in SCHEMES.items()},
        "paper": {paper: paper.title() for paper in PAPERS},
    },
}


def survey_routes(out: Path) -> Blueprint:
    routes, job = Blueprint("survey", __name__), Job(out)

    @routes.get("/api/survey")
    def survey() -> dict[str, Any]:
        issued = [
            {
                **{key: getattr(each, key) for key in ("number", "issued", "inspector", "intact")},
                "urls": {kind: f"files/revision-{each.number}/{kind}" for kind in each.files},
            }
            for each in revisions(out)
        ]
        return {"details": msgspec.to_builtins(read_details(job)), "revisions": issued}

    @routes.post("/api/survey")
    def save() -> dict[str, Any]:
        return {"details": msgspec.to_builtins(change_details(job, **json_object()))}

    @routes.post("/api/survey/documents")
    def write_document() -> dict[str, Any]:
        kind = json_object().get("format")
        if kind not in FORMATS:
            abort(400, f"The format must be one of {', '.join(FORMATS)}.")
        report = write_report(out, formats=(kind,))
        return {"url": f"files/survey.{kind}", "warnings": report.warnings}

    @routes.post("/api/survey/revisions")
    def issue() -> dict[str, Any]:
        report = write_report(out, issue=True)
        return {"revision": report.revision, "warnings": report.warnings}

    @routes.get(f"/files/survey.<any({', '.join(FORMATS)}):kind>")
    def document(kind: str) -> Response:
        return send_from_job(out, out / FOLDER / f"survey.{kind}", download=True)

    @routes.get("/files/revision-<int:number>/<kind>")
    def issued_document(number: int, kind: str) -> Response:
        for each in revisions(out):
            if each.number == number and kind in each.files:
                return send_from_job(out, each.files[kind], download=True)
        abort(404, "There is no such revision.")

    return routes
