"""Finding the pictures to inspect, and telling them apart."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..errors import FGOSError
from ..io.images import list_images
from .results import FOLDERS, MARKER, TABLES


def printable(text: str) -> str:
    """File names need not be valid text; what goes into tables and pages must be."""
    return os.fsencode(text).decode("utf-8", "replace")


def find_inputs(paths: Iterable[str | Path], out: Path, *, masks: bool) -> dict[Path, int]:
    """Each picture's absolute path, and how many of its last parts name it as it was given.

    What an inspection wrote is no input, except for ``masks`` that are asked for by name and
    belong to another folder than ``out``.
    """

    @cache
    def holds_results(folder: Path) -> bool:
        return (folder / MARKER).is_file()

    def is_output(file: Path, given: Path) -> bool:
        if file.name in (*TABLES, MARKER) and holds_results(file.parent):
            return True
        for folder in file.parents:
            if folder.name in FOLDERS and holds_results(folder.parent):
                named = masks and given.is_relative_to(folder) and folder.parent != out
                return not named
        return False

    given_paths = [Path(path).expanduser() for path in paths]
    if not any(path.exists() for path in given_paths):
        raise FGOSError(f"There is no file or folder at {', '.join(map(str, given_paths))}.")
    found: dict[Path, int] = {}
    outputs = 0
    for given in given_paths:
        is_folder = given.is_dir()
        for file in list_images(given, recursive=True) if is_folder else [given]:
            absolute = file.parent.resolve() / file.name
            if is_output(absolute, given.resolve()):
                outputs += 1
            else:
                found.setdefault(absolute, len(file.relative_to(given).parts) if is_folder else 1)
    if not found:
        where = ", ".join(map(str, given_paths))
        if outputs:
            raise FGOSError(
                f"{where} holds only the results of an inspection. Give the photographs or, to "
                "measure its masks again, give its masks folder and another --out."
            )
        raise FGOSError(f"{where} holds no JPEG, PNG, TIFF, BMP, WebP or HEIC pictures.")
    return found
