"""The review app's web server."""

import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, Flask, Response, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from ..errors import FGOSError, Refused
from ..io.files import printable
from ..outputs.job import Job
from ..web.content import job_facts
from ..web.pages import REVIEW, render
from .batch_routes import batch_routes
from .guard import HOST, Guard
from .photograph_routes import photograph_routes
from .plan_routes import plan_routes
from .schedule_routes import schedule_routes
from .surface_routes import surface_routes
from .survey_routes import FORM, survey_routes
from .workbench import Workbench

MAX_REQUEST_BYTES = 64 << 20  # a logo or a plan arrives as base64
ROUTES: tuple[Callable[[Workbench], Blueprint], ...] = (
    photograph_routes,
    schedule_routes,
    surface_routes,
    plan_routes,
    batch_routes,
    lambda bench: survey_routes(bench.job.out),
)


def create_app(bench: Workbench) -> Flask:
    """The page and its routes, which answer anyone: serve them only behind a ``Guard``."""
    app, job, nonce = Flask(__name__, static_folder=None), bench.job, secrets.token_urlsafe()
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    for routes in ROUTES:
        app.register_blueprint(routes(bench))

    @app.errorhandler(Refused)
    def explain_refusal(error: Refused) -> tuple[dict[str, Any], int]:
        return {"error": printable(str(error))}, 422

    @app.errorhandler(FGOSError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, Any], int]:
        return {"error": printable(str(error))}, 400

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.after_request
    def follow_changes(response: Response) -> Response:
        if request.method == "POST":
            bench.refresher.request()
        return response

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
            "img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Referrer-Policy"] = "same-origin"  # the page's path is a secret
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.get("/")
    def page() -> str:
        results = job.results()
        facts = job_facts(printable(job.out.name), results, list(map(bench.entry, results)))
        return render(REVIEW, facts | {"revision": job.revision}, nonce, **FORM)

    return app


@dataclass(frozen=True)
class Review:
    server: BaseWSGIServer
    bench: Workbench
    address: str  # with the token


@contextmanager
def open_server(job: Job, port: int = 0) -> Iterator[Review]:
    """Listen on loopback, on any free port by default. Leaving brings the tables up to date."""
    # Bound here, because Werkzeug answers a port in use by ending the process.
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise FGOSError(f"Port {port} cannot be used ({error}). Choose another --port.") from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    bench = Workbench(job)
    with listener, closing(bench.refresher):
        guard = Guard(create_app(bench))
        with make_server(HOST, port, guard, threaded=True, fd=listener.fileno()) as server:
            yield Review(server, bench, f"http://{HOST}:{server.port}/?token={guard.token}")
