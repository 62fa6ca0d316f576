"""A survey as a spreadsheet. Numbers are numbers, and text is never a formula."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...errors import FGOSError
from ...site.classes import measured_width
from ...site.details import TEXTS
from . import statements
from .findings import Finding, Photograph, Survey

MAX_ROWS = 1_048_575  # Excel's, less the heading
NAVY = "#17324d"
WIDE = {
    "Photograph",
    "Width",
    "Could be",
    "Scale",
    "Note",
    "Changes",
    "Needing attention",
    "Messages",
    "SHA-256",
}


def _piece(photograph: Photograph, row: dict[str, Any]) -> dict[str, Any]:
    """What cracks and doubtful pieces both have."""
    measured = measured_width(row)
    return {
        "Length (mm)": row.get("length_mm"),
        "Measured width, 95% (mm)": measured and measured.mm,
        "Median width (mm)": row.get("width_median_mm"),
        "Largest width (mm)": row.get("width_max_mm"),
        "Length (px)": row["length_px"],
        "Measured width, 95% (px)": row["width_p95_px"],
        "Width flags": row.get("width_flags"),
        "Orientation (°)": row["orientation_deg"],
        "x (px)": row["x_px"],
        "y (px)": row["y_px"],
        "Scale": statements.scale(photograph),
        "Review": photograph.state,
    }


def _crack(photograph: Photograph, crack: Finding) -> dict[str, Any]:
    open_question = crack.verdict and not crack.verdict.certain
    return {
        "Photograph": photograph.result.image,
        "Crack": crack.number,
        "Class": crack.label,
        "Could be": " or ".join(crack.verdict.candidates)
        if crack.verdict and open_question
        else "",
        "Width (mm)": crack.width and crack.width.mm,
        "Uncertainty (± mm)": crack.width and round(crack.width.uncertainty_mm, 4),
        "Width from": crack.width and crack.width.basis,
        "Gauge (mm)": crack.row.get("gauge_width_mm"),
        **_piece(photograph, crack.row),
        "Changes": crack.row.get("edited"),
        "Note": crack.row.get("note"),
    }


def _photograph(number: int, photograph: Photograph, gps: bool) -> dict[str, Any]:
    result, widest = photograph.result, photograph.widest
    return {
        "Photograph": result.image,
        "No.": number,
        "Review": photograph.state,
        "Cracks": len(photograph.cracks) if photograph.assessed else None,
        "Length (mm)": photograph.length_mm,
        "Widest (mm)": widest and widest.width and widest.width.mm,
        "Doubtful pieces": len(photograph.doubtful) if photograph.assessed else None,
        "mm per px": result.mm_per_px,
        "Scale": statements.scale(photograph),
        "Taken": statements.when(result.captured),
        **({"Latitude": result.latitude, "Longitude": result.longitude} if gps else {}),
        "Changes": result.changes,
        "Note": result.note,
        "Needing attention": " ".join(statements.attention(photograph)),
        "Messages": " ".join(result.notes),
        "SHA-256": result.photograph_sha256 or result.sha256,
    }


def _write_row(sheet: Any, row: int, values: Iterable[Any], style: Any = None) -> None:
    for column, value in enumerate(values):
        if isinstance(value, str) and value:
            sheet.write_string(row, column, value.encode(errors="replace").decode(), style)
        elif isinstance(value, int | float):
            sheet.write_number(row, column, value, style)


def _table(book: Any, name: str, rows: Sequence[dict[str, Any]], head: Any) -> None:
    if len(rows) > MAX_ROWS:
        raise FGOSError(f"{len(rows):,} rows are too many for a spreadsheet. Split the job.")
    sheet = book.add_worksheet(name)
    sheet.set_landscape()
    if not rows:
        sheet.write_string(0, 0, "None recorded.")
        return
    for column, title in enumerate(rows[0]):
        digits = book.add_format({"num_format": "0.00"}) if title.endswith("mm)") else None
        sheet.set_column(column, column, 36 if title in WIDE else 15, digits)
    sheet.set_row(0, 32)
    _write_row(sheet, 0, rows[0], head)
    for number, row in enumerate(rows, start=1):
        _write_row(sheet, number, row.values())
    sheet.freeze_panes(1, 1)
    sheet.repeat_rows(0)
    sheet.autofilter(0, 0, len(rows), len(rows[0]) - 1)


def _text(book: Any, name: str, pairs: Iterable[Sequence[str]]) -> None:
    sheet = book.add_worksheet(name)
    sheet.set_column(0, 0, 22, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 110, book.add_format({"text_wrap": True, "valign": "top"}))
    for row, pair in enumerate(pairs):
        _write_row(sheet, row, pair)


def write_workbook(path: Path, survey: Survey) -> None:
    import xlsxwriter

    details = [(label, getattr(survey.details, key)) for key, label in TEXTS.items()]
    standing = [("Status", survey.standing), ("Prepared", f"{survey.made:%Y-%m-%d %H:%M}")]
    said = [("Summary", statements.summary(survey)), ("Classes", statements.scheme_line(survey))]
    photographs = survey.photographs
    tables = {
        "Length by class": [
            {"Class": t.label, "Width": t.widths, "Cracks": t.cracks, "Length (mm)": t.length_mm}
            for t in survey.totals
        ],
        "Photographs": [
            _photograph(number, p, survey.details.gps)
            for number, p in enumerate(photographs, start=1)
        ],
        "Cracks": [_crack(p, crack) for p in photographs for crack in p.cracks],
        "Doubtful": [
            {
                "Photograph": p.result.image,
                "Piece": row["crack"],
                "Long or wide": "yes" if row.get("check") else "no",
                **_piece(p, row),
            }
            for p in photographs
            for row in p.doubtful
        ],
    }
    notes = [*statements.method(survey), *(("Limit", text) for text in statements.limits(survey))]
    for each in statements.weights(survey):
        notes += [
            ("Weights", each["name"]),
            ("SHA-256", each["sha256"]),
            ("Terms", each["terms"]),
            ("Settings", each["settings"]),
        ]
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        head = book.add_format(
            {"bold": True, "font_color": "white", "bg_color": NAVY, "text_wrap": True}
        )
        _text(book, "Summary", [*standing, *details, *said])
        for name, rows in tables.items():
            _table(book, name, rows, head)
        _text(book, "Method", notes)
