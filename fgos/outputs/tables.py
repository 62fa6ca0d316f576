"""Measurements as rows: the CSV files, and the centrelines as JSON and GeoJSON."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..io.files import atomic_path, write_json
from ..job.results import FORMAT_VERSION, Result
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
    *("scale_source", *CAPTURE_COLUMNS, "review", "rejected", "changes", "note"),
)

Columns = tuple[str, ...]


def _scaled(results: list[Result]) -> bool:
    return any(result.mm_per_px for result in results)


def _gauge_column(results: list[Result]) -> Columns:
    return ("gauge_width_mm",) * any(result.gauges for result in results)


def summary_columns(results: list[Result]) -> Columns:
    in_mm = SUMMARY_COLUMNS_MM * _scaled(results)
    return SUMMARY_COLUMNS + in_mm + PROVENANCE_COLUMNS + SURVEY_COLUMNS + _gauge_column(results)


def crack_columns(results: list[Result]) -> Columns:
    scaled = _scaled(results)
    return (
        *(*CRACK_COLUMNS, *CRACK_COLUMNS_MM * scaled, *WIDTH_COLUMNS, *WIDTH_COLUMNS_MM * scaled),
        *("scale_source", "edited", "note", *_gauge_column(results)),
    )


def summary_row(result: Result) -> dict[str, Any]:
    row = {"image": result.image, "status": result.status}
    if result.error or not (result.width_px and result.height_px):
        return row | {"message": result.error}
    own = ("second_opinion", "scale_source", *CAPTURE_COLUMNS, "review", "changes", "note")
    return {
        **result.totals,
        **row,
        "area_percent": round(
            100 * result.totals["area_px"] / result.width_px / result.height_px, 4
        ),
        "image_width_px": result.width_px,
        "image_height_px": result.height_px,
        "mm_per_px": result.mm_per_px,
        "mask": result.relative("mask"),
        **{key: result.settings.get(key) for key in ("weights", "threshold", "licence")},
        "scale": " ".join(f"{scale:g}" for scale in result.scales),
        "message": " ".join(result.notes),
        **{key: getattr(result, key) for key in own},
    }


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _lines(columns: Columns, rows: Iterable[dict[str, Any]]) -> str:
    text = io.StringIO()
    # Quoted, because a spreadsheet may split at the semicolon in "a;=1+1.jpg".
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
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
    return _table(columns, _lines(columns, map(summary_row, results)), results)


class CrackRows:
    """Keeps each photograph's lines, so that one edit does not read a thousand records again."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str, Columns], str] = {}

    def csv(self, results: list[Result]) -> bytes:
        columns, known, lines = crack_columns(results), self._lines, {}
        for result in results:
            key = result.name, result.revision, columns
            lines[key] = known[key] if key in known else _lines(columns, result.rows())
        self._lines = lines
        return _table(columns, "".join(lines.values()), results)


def write_centrelines(result: Result) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "image": result.image,
        "image_width_px": result.width_px,
        "image_height_px": result.height_px,
        "cracks": [{"crack": c.crack, "polylines": c.centrelines} for c in result.cracks],
    }
    write_json(result.path("centrelines"), content, indent=None)


def write_geojson(result: Result, geometries: list[dict[str, Any]]) -> None:
    columns = crack_columns([result])
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {c: row.get(c) for c in columns}}
        for row, geometry in zip(result.rows(), geometries, strict=True)
    ]
    content = {"type": "FeatureCollection", "format_version": FORMAT_VERSION, "features": features}
    write_json(result.path("geojson"), content, indent=None)
