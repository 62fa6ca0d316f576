"""The rows of changes.csv and pairs.csv."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..alignment.warp import UNMOVED
from ..job.results import Result
from ..outputs.tables import write_csv
from .figures import FIGURES, Scale, figures
from .verdicts import NOT_SEEN, UNCHANGED, Verdict
from .views import Views

Row = dict[str, Any]

VISITS = ("before", "after")
NAMES = ("image_before", "image_after", "crack", "change", "cracks_before", "cracks_after")
GAUGES = ("gauge_before_mm", "gauge_after_mm")
PAIR_COLUMNS = ("image_before", "image_after", "agreement_percent", "error_px", "zoom", "note")


def _cracks(result: Result) -> dict[int, Row]:
    return {} if result.error else {row["crack"]: row for row in result.rows()}


def pair_rows(
    results: tuple[Result, Result], views: Views, verdicts: list[Verdict], unused: Iterator[int]
) -> list[Row]:
    """A row for each verdict. A crack keeps its earlier number, or takes an ``unused`` one."""
    warp, cracks = views.alignment.warp, [_cracks(result) for result in results]
    planes = zip((result.plane for result in results), (UNMOVED, warp), strict=True)
    scale = next((Scale(plane, way) for plane, way in planes if plane), None)
    rows = []
    for verdict in verdicts:
        first, second = verdict.numbers
        main = cracks[0][first[0]] if first else cracks[1][second[0]]
        place = np.array([[main["x_px"], main["y_px"]]])
        x, y = (place if first else warp.backward(place))[0].round(1).tolist()
        row = {"crack": first[0] if first else next(unused), "change": verdict.change}
        for visit, result, own, numbers in zip(
            VISITS, results, cracks, verdict.numbers, strict=True
        ):
            readings = filter(None, (own[number].get("gauge_width_mm") for number in numbers))
            row[f"image_{visit}"], row[f"cracks_{visit}"] = result.image, numbers
            row[f"gauge_{visit}_mm"] = max(readings, default=None)
        row |= figures(verdict, views, scale)
        if first or verdict.pieces:
            row |= {"x_px": x, "y_px": y}
        if scale and "length_change_mm" in row:
            row["scale_source"] = scale.plane.source
        rows.append(row | {"judged_percent": round(100 * verdict.judged), "note": verdict.note})
    return rows


def unpaired_rows(result: Result, visit: str, why: str) -> list[Row]:
    common = {f"image_{visit}": result.image, "change": NOT_SEEN, "judged_percent": 0, "note": why}
    return [{"crack": number, f"cracks_{visit}": [number], **common} for number in _cracks(result)]


def best_rows(rows: list[Row]) -> list[Row]:
    """Of a crack's rows from several pairs, that which shows a change, or else shows most of it."""

    def rank(row: Row) -> tuple[bool, bool, int]:
        seen = row["change"] != NOT_SEEN
        return seen, seen and row["change"] != UNCHANGED, row["judged_percent"]

    best = {
        (visit, row[f"image_{visit}"], number): id(row)
        for row in sorted(rows, key=rank)
        for visit in VISITS
        for number in row.get(f"cracks_{visit}", ())
    }
    kept = set(best.values())
    return [row for row in rows if id(row) in kept]


def write_changes(path: Path, rows: list[Row]) -> None:
    scaled = any("scale_source" in row for row in rows)
    gauged = any(row.get(column) for row in rows for column in GAUGES)
    columns = (
        *NAMES,
        *(f"{name}_px" for name in FIGURES),
        *(*(f"{name}_mm" for name in FIGURES), "scale_source") * scaled,
        *GAUGES * gauged,
        *("judged_percent", "x_px", "y_px", "note"),
    )
    lists = [f"cracks_{visit}" for visit in VISITS]
    # With a space alone, a spreadsheet would read "1 234" as one number.
    cells = [row | {key: " + ".join(map(str, row.get(key, ()))) for key in lists} for row in rows]
    write_csv(path, columns, cells)
