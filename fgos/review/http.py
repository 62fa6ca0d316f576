"""What every route needs: a request's body, and a file of the job."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
from flask import Response, abort, request, send_file

Body = TypeVar("Body")


def json_object() -> dict[str, Any]:
    body = request.get_json()
    if not isinstance(body, dict):
        abort(400, "The request must be a JSON object.")
    return body


def typed(body: dict[str, Any], kind: type[Body]) -> Body:
    try:
        return msgspec.convert(body, kind)
    except msgspec.ValidationError as error:
        abort(400, f"The request cannot be used: {error}.")


def send_from_job(out: Path, path: Path, download: bool = False) -> Response:
    """Send a file of the folder of results, unless a link leads out of it."""
    if not (path.is_file() and path.resolve().is_relative_to(out.resolve())):
        abort(404, f"{path.name} is missing from the folder of results.")
    return send_file(path, as_attachment=download)
