"""The review app's web server. A file is sent by a photograph's name and a kind, never by path."""

import logging
import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from ..errors import FGOSError
from ..io.files import printable
from ..job.job import Job
from ..web.pages import render
from .guard import HOST, json_object, protect, send_from_job
from .survey_routes import FORM, survey_routes
from .workbench import Workbench

MAX_REQUEST_BYTES = 1 << 20
MAX_RADIUS_PX = 60


def create_app(bench: Workbench) -> Flask:
    app, job = Flask(__name__, static_folder=None), bench.job
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    token, nonce = protect(app)
    app.register_blueprint(survey_routes(job.out))

    @app.errorhandler(FGOSError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, Any], int]:
        return {"error": printable(str(error))}, 400

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.get("/")
    def page() -> str:
        results = job.results()
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        train = join(["fgos", "train", "--data", printable(str(job.out)), "--from-weights"])
        facts = {
            "title": printable(job.out.name),
            "token": token,
            "photographs": list(map(bench.entry, results)),
        }
        return render("review", results, facts, nonce, train=train, **FORM)

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        return {
            "revisions": [(result.name, result.revision) for result in job.results()],
            "refreshed": bench.refresher.idle,
            "warnings": bench.refresher.warnings,
        }

    @app.get("/api/photographs")
    def photographs() -> dict[str, Any]:
        return {"photographs": list(map(bench.entry, job.results()))}

    @app.get("/api/photographs/<name>")
    def photograph(name: str) -> dict[str, Any]:
        return bench.describe(job[name])

    @app.post("/api/photographs/<name>/edits")
    def edit(name: str) -> dict[str, Any]:
        result = bench.edit(name, json_object())
        return {"id": result.edits[-1]["id"], **bench.describe(result)}

    @app.post("/api/photographs/<name>/undo")
    def undo(name: str) -> dict[str, Any]:
        return bench.describe(bench.undo(name, json_object().get("id")))

    @app.get("/api/photographs/<name>/pixels")
    def decode(name: str) -> dict[str, Any]:
        return {"shape": job.picture(name).shape}

    @app.get("/api/photographs/<name>/width")
    def width(name: str) -> dict[str, Any]:
        x, y, radius = (request.args.get(key, type=float) for key in ("x", "y", "radius"))
        if x is None or y is None or radius is None or not 1 <= radius <= MAX_RADIUS_PX:
            raise FGOSError(f"A width needs x, y, and a radius of 1 to {MAX_RADIUS_PX} px.")
        return {"reading": bench.width(name, (x, y), radius)}

    @app.get("/pictures/<name>/<any(preview, thumbnail):kind>")
    def picture(name: str, kind: str) -> Response:
        return send_from_job(job.out, job[name].path(kind))

    @app.get("/pictures/<name>/tiles/<int:level>-<int:column>-<int:row>.jpg")
    def tile(name: str, level: int, column: int, row: int) -> Response:
        return send_from_job(job.out, bench.tiles(name) / f"{level}-{column}-{row}.jpg")

    @app.get("/files/<any(summary, cracks):table>.csv")
    def table(table: str) -> Response:
        bench.refresher.now()
        return send_from_job(job.out, job.out / f"{table}.csv", download=True)

    return app


@contextmanager
def open_server(job: Job, port: int = 0) -> Iterator[tuple[BaseWSGIServer, Workbench]]:
    """Listen on loopback, on any free port by default. Leaving brings the tables up to date."""
    # Bound here, because Werkzeug answers a port in use by ending the process.
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise FGOSError(f"Port {port} cannot be used ({error}). Choose another --port.") from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    bench = Workbench(job)
    with listener, closing(bench.refresher):
        app = create_app(bench)
        with make_server(HOST, port, app, threaded=True, fd=listener.fileno()) as server:
            yield server, bench
