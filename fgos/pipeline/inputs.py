"""Finding the pictures to inspect, and naming what is passed over."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..errors import FGOSError
from ..io.files import as_path, printable
from ..io.guard import is_listed
from ..io.kinds import why_left_out
from ..io.listing import OTHER_KIND, LeftOut, describe_left_out, find_files
from ..job.job import StoredJob
from ..job.layout import EDITS, FILES, FOLDERS, MARKER, TABLES, TILES, file_of, is_results

Paths = str | Path | Iterable[str | Path]

# Each gives the NAME of the result that such a file belongs to.
_OWNED = [
    *(re.compile(re.escape(file).replace(r"\{\}", "([^/]+)")) for file in FILES.values()),
    re.compile(f"{TILES}/([^/]+)/[^/]+"),
]
_OURS = FOLDERS | {EDITS, "survey", MARKER, *TABLES}


def find_inputs(
    paths: Paths, out: Path, *, masks: bool, table: Path | None = None
) -> tuple[dict[Path, int], list[str]]:
    """Each picture's absolute path, with how many of its last parts name it; and warnings.

    What an inspection wrote is no input, except for ``masks`` that are asked for by name and
    belong to another folder than ``out``. The ``table`` of scales does not count as left out.
    """
    names, real = cache(_names_in), cache(lambda folder: Path(os.path.realpath(folder)))
    jobs_above = cache(lambda folder: list(filter(is_results, (folder, *folder.parents))))

    def absolute_path(file: Path) -> Path:
        """A link to a picture keeps its own name."""
        return real(file.parent) / file.name

    def home(file: Path) -> tuple[Path, str] | None:
        """The folder of results among whose files this one lies, and its path there."""
        for folder in jobs_above(file.parent):
            if file.relative_to(folder).parts[0] in _OURS:
                return folder, file.relative_to(folder).as_posix()
        return None

    given_paths = [as_path(p) for p in ([paths] if isinstance(paths, str | Path) else paths)]
    where = ", ".join(map(str, given_paths))
    if not any(map(os.path.exists, given_paths)):
        links = " A link leads nowhere." if any(map(os.path.islink, given_paths)) else ""
        raise FGOSError(f"There is no file or folder at {where}.{links}")
    found: dict[Path, int] = {}
    left_out: list[LeftOut] = []
    outputs = 0
    for given in given_paths:
        is_folder, files = os.path.isdir(given), [given]
        if is_folder:
            listing = find_files(given)
            files = listing.files
            left_out += [
                entry
                for entry in listing.left_out
                if entry.reason != OTHER_KIND or not home(absolute_path(entry.path))
            ]
        for file in files:
            absolute = absolute_path(file)
            folder, inner = home(absolute) or (None, "")
            top = inner.partition("/")[0]
            asked = masks and top == "masks" and folder != out
            asked = asked and Path(os.path.realpath(given)).is_relative_to(f"{folder}/masks")
            if folder and not asked and _is_output(folder, inner, names(folder)):
                outputs += 1
            elif folder and not asked and top in ("masks", "overlays", "records"):
                left_out.append(LeftOut(file, "it lies among results; move it to be inspected"))
            elif (reason := why_left_out(file, masks=masks)) is not None:
                if reason:
                    left_out.append(LeftOut(file, reason))
            else:
                found.setdefault(absolute, len(file.parts) - len(given.parts) if is_folder else 1)
    used = table and absolute_path(table)
    warnings = describe_left_out(entry for entry in left_out if absolute_path(entry.path) != used)
    if not found and outputs:
        raise FGOSError(
            f"{where} holds only the results of an inspection. Give the photographs or, to "
            "measure its masks again, give its masks folder and another --out."
        )
    if not found:
        kinds = "JPEG, PNG, TIFF, BMP, WebP, AVIF or HEIC"
        raise FGOSError(" ".join([f"{where} holds no {kinds} pictures.", *warnings]))
    return found, warnings


def _names_in(folder: Path) -> dict[str, list[str]]:
    """The names of a job's photographs, each with the files that it has in geo/."""
    with suppress(FGOSError):
        listed = StoredJob(folder, read_only=True).store.listed()
        return {entry.name: entry.geo for entry, _ in listed}
    return {}


def _is_output(folder: Path, inner: str, known: dict[str, list[str]]) -> bool:
    """Whether a job wrote this file, or keeps it for a person."""
    if inner in (MARKER, *TABLES) or re.fullmatch(rf"{EDITS}/.+\.[0-9a-f]{{12}}\.\w+", inner):
        return True
    names = [printable(match[1]) for pattern in _OWNED if (match := pattern.fullmatch(inner))]
    if inner.startswith("geo/"):  # only some results have files there
        return any(known.get(name) for name in names) or is_listed(folder / inner)
    return any(name in known or is_listed(file_of(folder, "mask", name)) for name in names)
