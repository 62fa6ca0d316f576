"""The review app's routes for a job's details, documents and revisions."""

import tempfile
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from flask import Blueprint, Response, abort

from ..errors import FGOSError
from ..job.job import StoredJob
from ..job.layout import SURVEY
from ..outputs.survey import statements
from ..outputs.survey.documents import FILES, FORMATS, write_report
from ..outputs.survey.findings import read_survey
from ..outputs.survey.readiness import NotReady, obstacles
from ..outputs.survey.revisions import Revision, current_revision, revisions
from ..site.classes import OWN, SCHEMES, load_scheme
from ..site.details import PAPERS, TEXTS, as_logo, change_details, read_details, save_logo
from .http import json_object, send_from_job

SWITCHES = {"gps": "Give GPS positions", "non_commercial": "This work is non-commercial"}
FORM = {
    "fields": TEXTS | {"classes": "Width classes", "paper": "Paper"} | SWITCHES,
    "switches": list(SWITCHES),
    "choices": {
        "classes": {"": "None"} | {name: scheme.description for name, scheme in SCHEMES.items()},
        "paper": {paper: paper.title() for paper in PAPERS},
    },
}


class Upload(msgspec.Struct):
    data: bytes | None  # as base64
    name: str = "The file"


def _upload() -> Upload:
    try:
        return msgspec.convert(json_object(), Upload)
    except msgspec.ValidationError as error:
        abort(400, f"The file did not arrive whole: {error}.")


def _urls(revision: Revision) -> dict[str, str]:
    return {kind: f"files/revision-{revision.number}/{kind}" for kind in revision.files}


def survey_routes(out: Path) -> Blueprint:
    routes, job = Blueprint("survey", __name__), StoredJob(out)

    @routes.get("/api/survey")
    def standing() -> dict[str, Any]:
        survey = read_survey(job, read_details(job))
        current = current_revision(out, survey)
        listed = ("number", "issued", "inspector", "intact")
        return {
            "details": msgspec.to_builtins(survey.details),
            "logo": survey.logo is not None,
            "terms": statements.terms(survey),
            "needs_word": statements.restricted(survey),
            "obstacles": [obstacle.text for obstacle in obstacles(survey)],
            "current": current and current.number,
            "revisions": [
                {**{key: getattr(each, key) for key in listed}, "urls": _urls(each)}
                for each in revisions(out)
            ],
        }

    @routes.post("/api/survey")
    def save() -> dict[str, Any]:
        return {"details": msgspec.to_builtins(change_details(job, **json_object()))}

    @routes.post("/api/survey/logo")
    def logo() -> dict[str, Any]:
        upload = _upload()
        save_logo(job, None if upload.data is None else as_logo(upload.data, upload.name))
        return {"logo": upload.data is not None}

    @routes.post("/api/survey/classes")
    def own_classes() -> dict[str, Any]:
        upload = _upload()
        name = PureWindowsPath(upload.name).name[:200]
        with tempfile.TemporaryDirectory(prefix="fgos-") as folder:
            path = Path(folder, "classes.csv")
            path.write_bytes(upload.data or b"")
            try:
                scheme = replace(load_scheme(path), title=name)
            except FGOSError as error:
                raise FGOSError(str(error).replace(str(path), name)) from None
        details = change_details(job, classes=OWN, own_classes=scheme)
        classes = list(zip(scheme.labels, scheme.ranges, strict=True))
        return {"details": msgspec.to_builtins(details), "classes": classes}

    @routes.post("/api/survey/documents")
    def write_document() -> dict[str, Any]:
        kind = json_object().get("format")
        if kind not in FORMATS:
            abort(400, f"The format must be one of {', '.join(FORMATS)}.")
        if revisions(out):
            current = current_revision(out, read_survey(job, read_details(job)))
            if current and kind in current.files:
                return {"url": _urls(current)[kind], "warnings": []}
        report = write_report(out, formats=(kind,))
        return {"url": f"files/survey.{kind}", "warnings": report.warnings}

    @routes.post("/api/survey/revisions")
    def issue() -> dict[str, Any]:
        try:
            report = write_report(out, issue=True)
        except NotReady as error:
            raise FGOSError(" ".join(obstacle.text for obstacle in error.obstacles)) from None
        return {"revision": report.revision, "new": report.new, "warnings": report.warnings}

    @routes.get(f"/files/survey.<any({', '.join(FORMATS)}):kind>")
    def document(kind: str) -> Response:
        return send_from_job(out, out / SURVEY / FILES[kind], download=True)

    @routes.get("/files/revision-<int:number>/<kind>")
    def issued_document(number: int, kind: str) -> Response:
        for each in revisions(out):
            if each.number == number and kind in each.files:
                return send_from_job(out, each.files[kind], download=True)
        abort(404, "There is no such revision.")

    return routes
