"""The review app's routes for a job's details, documents and revisions."""

import threading
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort

from ..outputs.survey.details import FOLDER, Details, read_details, save_details
from ..outputs.survey.report import FORMATS, write_report
from ..outputs.survey.revisions import revisions
from ..outputs.survey.typesetting import PAPERS
from ..site.classes import SCHEMES
from .guard import json_object, send_from_job

FORM = {
    "fields": {field.name: field.metadata["label"] for field in fields(Details)},
    "choices": {
        "classes": {name: f"{s.title}: {s.use}" for name, s in SCHEMES.items()} | {"": "None"},
        "paper": {paper: paper.title() for paper in PAPERS},
    },
}


def survey_routes(out: Path) -> Blueprint:
    routes, saving = Blueprint("survey", __name__), threading.Lock()

    @routes.get("/api/survey")
    def survey() -> dict[str, Any]:
        issued = [
            {
                **{key: getattr(each, key) for key in ("number", "issued", "inspector", "intact")},
                "urls": {kind: f"files/revision-{each.number}/{kind}" for kind in each.files},
            }
            for each in revisions(out)
        ]
        return {"details": asdict(read_details(out)), "revisions": issued}

    @routes.post("/api/survey")
    def change_details() -> dict[str, Any]:
        with saving:
            details = Details.from_json(asdict(read_details(out)) | json_object())
            save_details(out, details)
        return {"details": asdict(details)}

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
