"""CSV files that give millimetres for names, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import FGOSError
from ..io.files import require_file
from ..io.text import read_text
from .plane import MM_PER_PX_RANGE

DELIMITERS = ",;\t"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
MAX_BYTES = 50_000_000
UNIT = r"\s*(?i:mm(?:\s*/\s*px)?)?"
NUMBER = re.compile(rf"(\+?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?){UNIT}")
DECIMALS = re.compile(rf"[0-9]+(?:[eE][+-]?[0-9]+)?{UNIT}")

FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as East Asian keyboards type

Row = tuple[int, str, float | None]


def read_millimetres(text: str, what: str, delimiter: str = ",") -> float:
    """A positive number, with a decimal point or comma, and perhaps "mm" after it."""
    match = NUMBER.fullmatch(text.strip().translate(FULL_WIDTH))
    if match and delimiter != ";" and re.fullmatch(r"\+?[1-9]\d{0,2},\d{3}", match[1]):
        raise ValueError(f"the comma in {text!r} may mark decimals or thousands. Use a point")
    value = float(match[1].replace(",", ".")) if match else 0
    low, high = MM_PER_PX_RANGE
    if not low <= value <= high:
        raise ValueError(
            f"{text[:40]!r} is no {what}. Give millimetres above 0 "
            f"(from {low:f} to {high:,.0f}), such as 0.25"
        )
    return value


def _cells(
    row: list[str], header: list[str], columns: tuple[str, str], delimiter: str
) -> tuple[str, str]:
    """A row's name and number, unless a comma may have split one of them."""
    cells = [cell.strip() for cell in row] + [""] * (len(header) + 1)
    name, number = (header.index(column) for column in columns)
    if any(cells[len(header) :]):
        raise ValueError(
            "there are more cells than columns. Write decimals with a point, not a comma, and put "
            "quotes round a name that has a comma"
        )
    whole, following = cells[number], cells[number + 1]
    split = whole.lstrip("+").isdecimal() and DECIMALS.fullmatch(following)
    if split and delimiter == "," and number + 1 != name:
        raise ValueError(
            f"the comma in '{whole},{following}' may mark decimals or the next column. "
            f"Write {whole}.{following}, or else {whole} mm"
        )
    return cells[name], whole


def _under_header(rows: Iterator[list[str]], columns: tuple[str, str]) -> list[str] | None:
    """Move past the header, and return its names."""
    for row in rows:
        names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in row]
        if set(columns) <= set(names):
            if any(names.count(column) > 1 for column in columns):
                raise ValueError("a column appears twice. Remove one")
            return names
    return None


def read_number_table(path: Path, columns: tuple[str, str], what: str) -> list[Row]:
    """The line, name and millimetres (None if blank) of each row; errors call them ``what``."""
    require_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise FGOSError(f"{path} is too large for a table: over {MAX_BYTES // 10**6} MB.")
    if path.suffix.lower() in WORKBOOKS:
        raise FGOSError(f"{path} is a workbook. Save its sheet as 'CSV UTF-8'.")
    text = read_text(path)
    for delimiter in DELIMITERS:
        # The empty line added at the end comes out as a row unless an open quote swallows it.
        reader = csv.reader(
            io.StringIO(text + "\n\n", newline=None), delimiter=delimiter, skipinitialspace=True
        )
        rows, line = [], 0
        try:
            header = _under_header(reader, columns)
            if header is None:
                continue
            start, row = reader.line_num + 1, header
            for row in reader:
                line, start = start, reader.line_num + 1
                if row and row[0].startswith("#") and not any(NUMBER.match(c.strip()) for c in row):
                    continue  # a comment, and no name such as "#3.jpg"
                name, number = _cells(row, header, columns, delimiter)
                if name or number:
                    value = read_millimetres(number, what, delimiter) if number else None
                    rows.append((line, name, value))
            if row:
                raise ValueError("a quote is opened and never closed")
        except (ValueError, csv.Error) as error:
            raise FGOSError(f"{path}, line {line or reader.line_num}: {error}.") from None
        return rows
    raise FGOSError(f"{path} needs a header row with the columns {' and '.join(columns)}.")
