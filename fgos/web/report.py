"""report.html: one page that opens from the folder, and loads each photograph when it is shown."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..exports.pictures import NUMBERED_CRACKS
from ..exports.tables import summary_row
from ..inspection.results import FORMAT_VERSION, Result
from ..io.files import write_text
from ..measurement.measurement import RESOLUTION_LIMIT_PX, Crack


def write_details(result: Result, cracks: list[Crack]) -> None:
    """A script, because a page opened from a folder may load those, but may not fetch JSON."""
    details = {
        "format_version": FORMAT_VERSION,
        "name": result.name,
        "cracks": list(map(vars, cracks)),
    }
    write_text(result.path("details"), f"receiveDetails({json.dumps(details)});\n")


def _entry(result: Result) -> dict[str, Any]:
    kinds = () if result.error else ("mask", "overlay", "preview", "layer", "thumbnail", "details")
    urls = {kind: quote(result.relative(kind)) for kind in kinds}
    return {**summary_row(result), "name": result.name, "urls": urls}


def write_report(path: Path, results: list[Result]) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
    )
    statuses = [result.status for result in results]
    page = templates.get_template("report.html").render(
        photographs=list(map(_entry, results)),
        with_cracks=statuses.count("cracks detected"),
        without=statuses.count("none detected"),
        failed=statuses.count("failed"),
        predicted=any("weights" in result.settings for result in results),
        licences=sorted({str(r.settings["licence"]) for r in results if r.settings.get("licence")}),
        resolution_limit=f"{RESOLUTION_LIMIT_PX:g}",
        numbered=NUMBERED_CRACKS,
    )
    write_text(path, page)
