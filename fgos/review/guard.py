"""Keeps other sites out of the review app, which any page in the user's browser could address."""

import secrets
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request, send_file

HOST = "127.0.0.1"
TOKEN_HEADER = "X-FGOS-Token"


def protect(app: Flask) -> tuple[str, str]:
    """Guard every route. Returns the token that the API asks for, and the nonce for scripts."""
    token, nonce = secrets.token_urlsafe(), secrets.token_urlsafe()
    # Any other name is a site that has pointed its own at this machine.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]

    @app.before_request
    def refuse_other_sites() -> None:
        own = request.host_url.rstrip("/")
        site = request.headers.get("Sec-Fetch-Site", "none")
        if site not in ("same-origin", "none") or request.headers.get("Origin", own) != own:
            abort(403, "Requests from other sites are refused. Paste the address into a new tab.")
        given = request.headers.get(TOKEN_HEADER, "")
        if request.path.startswith("/api/") and not secrets.compare_digest(
            given.encode(), token.encode()
        ):
            abort(403, "This page is from an earlier start of fgos review. Reload it.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
            "img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return token, nonce


def json_object() -> dict[str, Any]:
    body = request.get_json()
    if not isinstance(body, dict):
        abort(400, "The request must be a JSON object.")
    return body


def send_from_job(out: Path, path: Path, download: bool = False) -> Response:
    """Send a file of the folder of results, unless a link leads out of it."""
    if not (path.is_file() and path.resolve().is_relative_to(out.resolve())):
        abort(404, f"{path.name} is missing from the folder of results.")
    return send_file(path, as_attachment=download)
