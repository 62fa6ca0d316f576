"""report.html: one page that opens from the folder, and loads each photograph when it is shown."""

import json
from collections import Counter
from typing import Any
from urllib.parse import quote

import numpy as np

from ..io.files import write_text
from ..job.job import StoredJob
from ..job.layout import EXPORT_VERSION, TILES
from ..job.results import Result, Status
from ..web import content
from ..web.pages import predicted, render


def write_details(result: Result, layers: np.ndarray) -> None:
    """A script, because a page opened from a folder may load those, but may not fetch JSON.

    ``layers`` are the uint8 (H, W) flags of its pieces.
    """
    details = {"format_version": EXPORT_VERSION, **content.details(result)}
    content.add_rings(details, layers)
    text = json.dumps(details, separators=(",", ":"))
    write_text(result.path("details"), f"receiveDetails({text});\n")


def _entry(result: Result) -> dict[str, Any]:
    kinds = () if result.error else ("mask", "overlay", "preview", "layer", "thumbnail", "details")
    files = {kind: result.relative(kind) for kind in kinds}
    if (result.out / TILES / result.name).is_dir():
        files["tiles"] = f"{TILES}/{result.name}"
    return content.entry(
        result, {kind: quote(file) for kind, file in files.items()}, positions=False
    )


def write_report(job: StoredJob) -> None:
    results = job.results()
    statuses = Counter(result.status for result in results)
    page = render(
        "report",
        results,
        {"title": "Crack report", "photographs": list(map(_entry, results))},
        total=len(results),
        with_cracks=statuses[Status.CRACKS],
        without=statuses[Status.NONE],
        failed=statuses[Status.FAILED] + statuses[Status.MISSING],
        reviewed=sum(result.review != "unreviewed" for result in results),
        unavailable=sum(r.run.lacked_dinov2 for r in results),
        predicted=any(map(predicted, results)),
    )
    write_text(job.out / "report.html", page)
