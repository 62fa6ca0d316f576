"""The size of a pixel: one number for all photographs, or a CSV file with a row for each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ..errors import FGOSError

COLUMNS = ("image", "mm_per_px")
DELIMITERS = ",;\t"


class Named(Protocol):
    """A photograph's name in the tables, and its file."""

    image: str
    source: Path


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).replace("\\", "/").removeprefix("./").casefold()


def _number(text: str, delimiter: str = ",") -> float:
    """A positive number, with a decimal point or comma, and perhaps "mm" after it."""
    digits = re.sub(r"\s*mm(/px)?$", "", text.strip())
    if delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma in {text!r} may mark decimals or thousands. Use a point")
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError(f"{text!r} is no size of a pixel. Give millimetres above 0, such as 0.25")
    return value


def _rows(path: Path) -> list[tuple[int, str, float | None]]:
    """The line, image and scale of each row under the header."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise FGOSError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        headers = ([re.sub(r"[\s-]+", "_", c.strip().lower()) for c in row] for row in reader)
        rows = []
        try:
            header = next((names for names in headers if set(COLUMNS) <= set(names)), None)
            if header is None:
                continue
            if any(header.count(column) > 1 for column in COLUMNS):
                raise ValueError("a column appears twice. Remove one")
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * (len(header) + 1)
                image, value = (cells[header.index(column)] for column in COLUMNS)
                following = header.index("mm_per_px") + 1
                unnamed = not any(header[following : following + 1])
                if any(cells[len(header) :]) or (unnamed and cells[following].isdigit()):
                    raise ValueError(
                        "there are more cells than columns. Write decimals with a point, and put "
                        "quotes round a name that has a comma"
                    )
                if image and not image.startswith("#") or value:
                    scale = _number(value, delimiter) if value else None
                    rows.append((reader.line_num, image, scale))
        except (ValueError, csv.Error) as error:
            raise FGOSError(f"{path}, line {reader.line_num}: {error}.") from None
        return rows
    raise FGOSError(f"{path} needs a header row with the columns image and mm_per_px.")


class Calibration:
    def __init__(self, given: float | str | Path | None) -> None:
        self.for_all: float | None = None
        self.table: Path | None = None
        if given is None:
            return
        if isinstance(given, str | Path) and Path(given).expanduser().is_file():
            self.table = Path(given).expanduser()
            self.rows = _rows(self.table)
            return
        try:
            self.for_all = _number(str(given))
        except ValueError as error:
            raise FGOSError(f"--mm-per-px: {error}, or a CSV file that exists.") from None

    def match(self, results: Sequence[Named]) -> tuple[list[float | None], list[str]]:
        """The scale given for each photograph, and warnings of rows that fit none."""
        if self.table is None:
            return [self.for_all] * len(results), []
        # A row names a photograph as the tables do, or else by the end of its path or its stem.
        exact: dict[str, set[int]] = {}
        loose: dict[str, set[int]] = {}
        for index, result in enumerate(results):
            exact.setdefault(result.image, set()).add(index)
            for path in (result.source, result.source.with_suffix("")):
                for start in range(len(path.parts)):
                    loose.setdefault(_key(Path(*path.parts[start:]).as_posix()), set()).add(index)

        scales: list[float | None] = [None] * len(results)
        warnings = []
        for line, image, scale in self.rows:
            where = f"{self.table}, line {line}"
            names = (image, image.removeprefix("'"))  # as summary.csv guards a formula's name
            found = next(filter(None, (exact.get(n) or loose.get(_key(n)) for n in names)), set())
            if len(found) > 1:
                options = " or ".join(results[index].image for index in sorted(found)[:3])
                raise FGOSError(f"{where}: {image} could be {options}. Write it as one of those.")
            if not found:
                warnings.append(f"{where}: {image!r} is none of the pictures given.")
            for index in found if scale else ():
                if scales[index] not in (None, scale):
                    raise FGOSError(f"{where}: {image} has another scale above. Keep one row.")
                scales[index] = scale
        if not any(scales):
            raise FGOSError(
                f"{self.table} gives a scale for none of the pictures. In its image column, "
                f"name them as in {results[0].image}."
            )
        return scales, warnings
