"""The size of a pixel: one number for all photographs, or a CSV file with a row for each."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ..errors import FGOSError
from .number_table import read_millimetres, read_number_table

COLUMNS = ("image", "mm_per_px")
WHAT = "size of a pixel"


class Named(Protocol):
    """A photograph's name in the tables, and its file."""

    image: str
    source: Path


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).replace("\\", "/").removeprefix("./").casefold()


def _hint(names: str) -> str:
    """A plain CSV file from a machine in another language has its letters in another code page."""
    return "" if names.isascii() else " If its letters look wrong, save it as 'CSV UTF-8'."


class Calibration:
    def __init__(self, given: float | str | Path | None) -> None:
        self.for_all: float | None = None
        self.table: Path | None = None
        if given is None:
            return
        try:
            if os.path.isfile(path := os.path.expanduser(str(given))):
                self.table = Path(path)
                self.rows = read_number_table(self.table, COLUMNS, WHAT)
            else:
                self.for_all = read_millimetres(str(given), WHAT)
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
                warnings.append(f"{where}: {image!r} is none of the pictures given.{_hint(image)}")
            if scale is None:
                continue
            for index in found:
                if scales[index] not in (None, scale):
                    raise FGOSError(f"{where}: {image} has another scale above. Keep one row.")
                scales[index] = scale
        if not any(scales):
            raise FGOSError(
                f"{self.table} gives a scale for none of the pictures. In its image column, "
                f"name them as in {results[0].image}.{_hint(''.join(row[1] for row in self.rows))}"
            )
        return scales, warnings
