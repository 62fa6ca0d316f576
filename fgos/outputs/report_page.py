"""report.html: one page that opens from the folder, and loads each photograph when it is shown."""

import json
from typing import Any
from urllib.parse import quote

from ..io.files import write_text
from ..job.job import StoredJob
from ..job.layout import TILES
from ..job.marks import Marks
from ..job.results import Result
from ..site.details import read_details
from ..site.schedule import Schedule
from ..web import content
from ..web.outlines import add_rings
from ..web.pages import REPORT, render
from ..web.totals import schedule_content

LINKED = ("mask", "overlay", "preview", "layer", "thumbnail", "details")


def write_details(result: Result, marks: Marks) -> None:
    """A script, because a page opened from a folder may load those, but may not fetch JSON."""
    details = content.details(result)
    add_rings(details, marks)
    write_text(result.path("details"), f"receive({json.dumps(details, separators=(',', ':'))});\n")


def _entry(result: Result, gps: bool) -> dict[str, Any]:
    files = {} if result.error else {kind: result.relative(kind) for kind in LINKED}
    if result.path("tiles").is_dir():
        files["tiles"] = f"{TILES}/{result.name}"
    return content.entry(result, {kind: quote(file) for kind, file in files.items()}, gps)


def write_report(job: StoredJob, results: list[Result], schedule: Schedule) -> None:
    details = read_details(job)
    facts = content.job_facts("Crack report", results, [_entry(r, details.gps) for r in results])
    facts["schedule"] = schedule_content(job, schedule)
    # summary.csv holds the positions, so the page must not invite sending it along.
    link_summary = details.gps or all(result.latitude is None for result in results)
    predicted = any(map(content.predicted, results))
    page = render(REPORT, facts, predicted=predicted, link_summary=link_summary)
    write_text(job.out / "report.html", page)
