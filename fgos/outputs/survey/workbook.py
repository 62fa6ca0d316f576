"""A survey as a spreadsheet. Numbers are numbers, and text is never a formula."""

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import FGOSError
from ...job.pieces import worth_checking
from ...site.details import TEXTS
from ...site.schedule import Total
from . import statements, wording
from .findings import Survey, doubtful_lines
from .rows import CRACK_COLUMNS, Row, crack_rows, defect_row, photograph_row

MAX_ROWS = 1_048_575  # Excel's, less the heading
NAVY = "#17324d"
UNITS = {"mm": "mm", "px": "px", "m2": "m²", "percent": "%", "deg": "°"}
TITLES = {
    "width_plus_minus_mm": "Uncertainty (± mm)",
    "gauge_width_mm": "Gauge (mm)",
    "mm_per_px": "mm per px",
    "area_px": "Area (px²)",
    "sha256": "SHA-256",
    **{
        f"{column}_{unit}": f"{title} ({sign}{unit})"
        for column, title, sign in (
            ("width_median", "Median width", ""),
            ("width_uncertainty", "Median width", "± "),
            ("width_p95", "Measured width, 95%", ""),
            ("width_p95_uncertainty", "Measured width, 95%", "± "),
            ("width_max", "Largest width", ""),
            ("width_max_uncertainty", "Largest width", "± "),
        )
        for unit in ("mm", "px")
    },
}
WIDE = {"photograph", "photographs", "element", "could_be", "recommendation", "note", "scale"}
WIDE |= {"changes", "width", "sha256"}


def _title(column: str) -> str:
    name, _, unit = column.rpartition("_")
    words = f"{name} ({UNITS[unit]})" if unit in UNITS else column
    return TITLES.get(column) or wording.sentence_case(words.replace("_", " "))


def _cracks_total(total: Total) -> Row:
    return {"cracks": total.count, "length_mm": total.amount, "without_a_scale": total.unscaled}


def _tables(survey: Survey) -> Iterator[tuple[str, list[Row]]]:
    schedule, widths = survey.schedule, statements.class_widths(survey)
    by_class = [
        {"class": total.label, "width": widths.get(total.label), **_cracks_total(total)}
        for total in schedule.by_class()
    ]
    yield "Length by class", by_class
    by_element = [
        {"element": wording.element(element), "class": total.label, **_cracks_total(total)}
        for element in schedule.elements
        for total in schedule.by_class(element) or [schedule.total(element)]
    ]
    yield "Length by element", by_element
    yield "Cracks", [{name: row[name] for name in CRACK_COLUMNS} for row in crack_rows(survey)]
    areas = [
        {
            "element": wording.element(element),
            "kind": total.label,
            "defects": total.count,
            "area_m2": None if total.amount is None else total.amount / 1e6,
            "without_a_scale": total.unscaled,
        }
        for element in schedule.elements
        for total in schedule.by_kind(element)
    ]
    if areas:
        yield "Area by element", areas
        yield "Defects", [defect_row(defect) for defect in schedule.defects]
    yield "Photographs", [photograph_row(survey, result) for result in survey.results]
    doubtful = [
        {
            "photograph": result.image,
            "line": line.crack,
            "long_or_wide": "yes" if worth_checking(line, result.size) else "no",
            **{name: getattr(line, name) for name in ("length_px", "width_p95_px", "x_px", "y_px")},
            "review": wording.state(result),
        }
        for result in survey.assessed
        if result.totals["doubtful"]
        for line in doubtful_lines(result)
    ]
    yield "Doubtful", doubtful


def _write_row(sheet: Any, row: int, values: Iterable[Any], style: Any = None) -> None:
    for column, value in enumerate(values):
        if isinstance(value, str) and value:
            sheet.write_string(row, column, value.encode(errors="replace").decode(), style)
        elif isinstance(value, int | float):
            sheet.write_number(row, column, value, style)


def _table(book: Any, name: str, rows: Sequence[Row], head: Any) -> None:
    if len(rows) > MAX_ROWS:
        raise FGOSError(f"{len(rows):,} rows are too many for a spreadsheet. Split the job.")
    sheet = book.add_worksheet(name)
    sheet.set_landscape()
    if not rows:
        sheet.write_string(0, 0, "None recorded.")
        return
    for index, column in enumerate(rows[0]):
        digits = {"mm": "0.00", "m2": "0.000"}.get(column.rpartition("_")[2])
        style = book.add_format({"num_format": digits}) if digits else None
        sheet.set_column(index, index, 32 if column in WIDE else 15, style)
    sheet.set_row(0, 32)
    _write_row(sheet, 0, map(_title, rows[0]), head)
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

    front = [
        ("Status", survey.standing),
        ("Prepared", f"{survey.made:%Y-%m-%d %H:%M}"),
        *((label, getattr(survey.details, key)) for key, label in TEXTS.items()),
        ("Summary", statements.summary(survey)),
        ("Classes", statements.scheme_line(survey)),
        *(("Terms", line) for line in statements.terms(survey)),
    ]
    notes = [*statements.method(survey), *(("Limit", text) for text in statements.limits(survey))]
    for model in statements.models(survey):
        notes += [("Weights", model.name), ("SHA-256", model.sha256), ("Settings", model.settings)]
    content = io.BytesIO()  # on a full disk, its own ZipFile would complain again as it is freed
    with (
        tempfile.TemporaryDirectory(prefix="fgos-", ignore_cleanup_errors=True) as rows_folder,
        xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": rows_folder}) as book,
    ):
        head = book.add_format(
            {"bold": True, "font_color": "white", "bg_color": NAVY, "text_wrap": True}
        )
        _text(book, "Summary", front)
        for name, rows in _tables(survey):
            _table(book, name, rows, head)
        _text(book, "Method", notes)
    path.write_bytes(content.getvalue())
