"""Measurements as rows: the CSV files, and the centrelines as JSON and GeoJSON."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..io.files import atomic_path, write_json
from ..io.text import csv_cell
from ..job.cache import Cache
from ..job.layout import EXPORT_VERSION
from ..job.records import code_version, fingerprint
from ..job.results import Result
from ..measurement.crack import WIDTH_COLUMNS

# Programs may count columns, so new ones go at the end.
CRACK_COLUMNS = (
    *("image", "crack", "length_px", "width_median_px", "width_p95_px", "width_max_px", "area_px"),
    *("longest_path_px", "orientation_deg", "branches", "x_px", "y_px", "left_px", "top_px"),
    *("right_px", "bottom_px", "confidence", "at_resolution_limit"),
)
CRACK_COLUMNS_MM = (
    *("length_mm", "width_median_mm", "width_p95_mm", "width_max_mm", "longest_path_mm"),
    "area_mm2",
)
WIDTH_COLUMNS_MM = ("width_uncertainty_mm", "mask_width_mm")
LATER_COLUMNS = ("width_p95_uncertainty_px", "width_max_uncertainty_px", "pieces", "bridged_px")
LATER_COLUMNS_MM = (
    *("width_p95_uncertainty_mm", "width_max_uncertainty_mm", "bridged_mm"),
    "scale_error_percent",
)
SUMMARY_COLUMNS = (
    *("image", "status", "cracks", "length_px", "longest_path_px", "width_p95_px"),
    *("width_max_px", "area_px", "area_percent", "image_width_px", "image_height_px"),
)
SUMMARY_COLUMNS_MM = (
    *("mm_per_px", "length_mm", "longest_path_mm", "width_p95_mm", "width_max_mm", "area_mm2"),
)
PROVENANCE_COLUMNS = ("mask", "weights", "scale", "threshold", "message")
CAPTURE_COLUMNS = ("captured", "latitude", "longitude", "altitude_m")
SURVEY_COLUMNS = (
    *("doubtful", "doubtful_length_px", "doubtful_to_check", "second_opinion", "licence"),
    *("scale_source", *CAPTURE_COLUMNS, "review", "rejected", "changes", "note", "short"),
)

Columns = tuple[str, ...]


def _scaled(results: list[Result]) -> bool:
    return any(result.mm_per_px for result in results)


def _gauge_column(results: list[Result]) -> Columns:
    return ("gauge_width_mm",) if any(result.gauges for result in results) else ()


def summary_columns(results: list[Result]) -> Columns:
    in_mm = SUMMARY_COLUMNS_MM if _scaled(results) else ()
    return SUMMARY_COLUMNS + in_mm + PROVENANCE_COLUMNS + SURVEY_COLUMNS + _gauge_column(results)


def crack_columns(results: list[Result]) -> Columns:
    columns = (
        *(*CRACK_COLUMNS, *CRACK_COLUMNS_MM, *WIDTH_COLUMNS, *WIDTH_COLUMNS_MM),
        *("scale_source", "edited", "note", *_gauge_column(results)),
        *(*LATER_COLUMNS, *LATER_COLUMNS_MM),
    )
    in_mm = (*CRACK_COLUMNS_MM, *WIDTH_COLUMNS_MM, *LATER_COLUMNS_MM)
    return columns if _scaled(results) else tuple(c for c in columns if c not in in_mm)


def _lines(columns: Columns, rows: Iterable[dict[str, Any]]) -> str:
    text = io.StringIO()
    # Quoted, because a spreadsheet may split at the semicolon in "a;=1+1.jpg".
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([csv_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _encode(columns: Columns, lines: str, texts: Iterable[str]) -> bytes:
    # Excel needs the byte-order mark to show other scripts; elsewhere it is only in the way.
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    return f"{','.join(columns)}\r\n{lines}".encode(encoding, "replace")


def _table(columns: Columns, lines: str, results: list[Result]) -> bytes:
    texts = (text for r in results for text in (r.image, r.note, *r.crack_notes.values()))
    return _encode(columns, lines, texts)


def write_csv(path: Path, columns: Iterable[str], rows: Iterable[dict[str, Any]]) -> None:
    names = tuple(columns)
    lines = _lines(names, rows)
    with atomic_path(path) as partial:
        partial.write_bytes(_encode(names, lines, [lines]))


def summary_csv(results: list[Result]) -> bytes:
    columns = summary_columns(results)
    return _table(columns, _lines(columns, map(Result.summary_row, results)), results)


class CrackRows:
    """Keeps each photograph's lines, so that one edit does not read a thousand records again."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known: dict[str, tuple[str, str]] = {}  # by id: what the lines show, and the lines

    def csv(self, results: list[Result]) -> bytes:
        self._known = self._known or self._cache.all("rows", tuple[str, str])
        columns, fresh = crack_columns(results), {}
        for result in results:
            key = fingerprint(code_version(), result.revision, result.plane, columns)
            if self._known.get(result.id, ("", ""))[0] != key:
                fresh[result.id] = key, _lines(columns, result.rows())
        self._cache.put_all("rows", fresh)
        self._known |= fresh
        return _table(columns, "".join(self._known[result.id][1] for result in results), results)


def write_centrelines(result: Result) -> None:
    content = {
        "format_version": EXPORT_VERSION,
        "image": result.image,
        "image_width_px": result.width_px,
        "image_height_px": result.height_px,
        "cracks": [
            {"crack": c.crack, "polylines": c.centrelines, "bridges": c.bridges}
            for c in result.cracks
        ],
    }
    write_json(result.path("centrelines"), content, indent=None)


def write_geojson(result: Result, geometries: list[dict[str, Any]]) -> None:
    columns = crack_columns([result])
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {c: row.get(c) for c in columns}}
        for row, geometry in zip(result.rows(), geometries, strict=True)
    ]
    content = {"type": "FeatureCollection", "format_version": EXPORT_VERSION, "features": features}
    write_json(result.path("geojson"), content, indent=None)
