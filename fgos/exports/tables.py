"""Measurements as rows: the CSV files, and the centrelines as JSON and GeoJSON."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..inspection.results import FORMAT_VERSION, Result
from ..io.files import atomic_path, write_json
from ..measurement.measurement import Crack

LENGTHS = ("length", "width_median", "width_p95", "width_max", "longest_path")
CRACK_COLUMNS = ("image", *(field.name for field in fields(Crack) if field.name != "centrelines"))
CRACK_COLUMNS_MM = (*(f"{name}_mm" for name in LENGTHS), "area_mm2")
SUMMARY_COLUMNS = (
    *("image", "status", "cracks", "length_px", "longest_path_px", "width_p95_px"),
    *("width_max_px", "area_px", "area_percent", "image_width_px", "image_height_px"),
)
SUMMARY_COLUMNS_MM = (
    *("mm_per_px", "length_mm", "longest_path_mm", "width_p95_mm", "width_max_mm", "area_mm2"),
)
PROVENANCE_COLUMNS = ("mask", "weights", "scale", "threshold", "message")


def totals(cracks: list[Crack]) -> dict[str, Any]:
    """A photograph's sums, and the largest path and widths among its cracks."""
    largest = ("longest_path_px", "width_p95_px", "width_max_px")
    return {
        "cracks": len(cracks),
        "length_px": round(sum(crack.length_px for crack in cracks), 2),
        "area_px": sum(crack.area_px for crack in cracks),
        **{name: max((getattr(c, name) for c in cracks), default=None) for name in largest},
    }


def with_mm(row: dict[str, Any], mm_per_px: float | None) -> dict[str, Any]:
    """The row with its lengths and area in millimetres too, if the scale is known."""
    if mm_per_px is None:
        return row
    powers = {**dict.fromkeys(LENGTHS, 1), "area": 2}
    return row | {
        column: float(f"{row[f'{name}_px'] * mm_per_px**power:.7g}")
        for column, (name, power) in zip(CRACK_COLUMNS_MM, powers.items(), strict=True)
        if row.get(f"{name}_px") is not None
    }


def summary_row(result: Result) -> dict[str, Any]:
    row = {"image": result.image, "status": result.status}
    if result.error or not (result.width_px and result.height_px):
        return row | {"message": result.error}
    return {
        **row,
        **with_mm(result.totals, result.mm_per_px),
        "area_percent": round(
            100 * result.totals["area_px"] / result.width_px / result.height_px, 4
        ),
        "image_width_px": result.width_px,
        "image_height_px": result.height_px,
        "mm_per_px": result.mm_per_px,
        "mask": result.relative("mask"),
        "weights": result.settings.get("weights"),
        "scale": " ".join(f"{scale:g}" for scale in result.scales),
        "threshold": result.settings.get("threshold"),
        "message": " ".join(result.notes),
    }


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def _write_csv(
    path: Path, columns: tuple[str, ...], rows: Iterable[dict[str, Any]], encoding: str
) -> None:
    with atomic_path(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
        # Quoted, because a spreadsheet may split at the semicolon in "a;=1+1.jpg".
        file.write(",".join(columns) + "\r\n")
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def write_tables(out: Path, results: list[Result]) -> None:
    scaled = any(result.mm_per_px for result in results)
    # Excel needs the byte-order mark to show other scripts; elsewhere it is only in the way.
    encoding = "utf-8" if all(result.image.isascii() for result in results) else "utf-8-sig"
    summary_columns = SUMMARY_COLUMNS + SUMMARY_COLUMNS_MM * scaled + PROVENANCE_COLUMNS
    _write_csv(out / "summary.csv", summary_columns, map(summary_row, results), encoding)
    rows = (
        with_mm({"image": result.image, **vars(crack)}, result.mm_per_px)
        for result in results
        for crack in result.cracks
    )
    _write_csv(out / "cracks.csv", CRACK_COLUMNS + CRACK_COLUMNS_MM * scaled, rows, encoding)


def write_centrelines(result: Result, cracks: list[Crack]) -> None:
    content = {
        "format_version": FORMAT_VERSION,
        "image": result.image,
        "image_width_px": result.width_px,
        "image_height_px": result.height_px,
        "cracks": [{"crack": crack.crack, "polylines": crack.centrelines} for crack in cracks],
    }
    write_json(result.path("centrelines"), content, indent=None)


def write_geojson(result: Result, cracks: list[Crack], geometries: list[dict[str, Any]]) -> None:
    features = []
    for crack, geometry in zip(cracks, geometries, strict=True):
        row = with_mm({"image": result.image, **vars(crack)}, result.mm_per_px)
        del row["centrelines"]
        features.append({"type": "Feature", "geometry": geometry, "properties": row})
    content = {"type": "FeatureCollection", "format_version": FORMAT_VERSION, "features": features}
    write_json(result.path("geojson"), content, indent=None)
