"""One meaning for a value across a set of masks, which no single file can show."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FGOSError
from .listing import some
from .marks import (
    IGNORE_OPTION,
    MARGIN,
    VALUE_OPTION,
    AmbiguousMask,
    Mark,
    listed,
    parse_crack_value,
)
from .masks import Mask, load_mask


def check_mask_values(paths: Iterable[Path], **options: Any) -> list[str]:
    """Raise FGOSError if these masks hold several classes and none is named; else give warnings.

    ``options`` are those of ``read_mask``. A file that is unreadable is left to its reader.
    """
    census = Census(options)
    for path in paths:
        try:
            census.add(path, load_mask(path, **options))
        except FGOSError as error:
            census.add(path, error)
    return census.judge()


class Census:
    """The marks met so far, each with the files that hold it."""

    def __init__(self, options: dict[str, Any]) -> None:
        context = {key: options[key] for key in ("invert", "num_classes") if key in options}
        self.chosen = parse_crack_value(options.get("crack_value"), **context)
        self.marks: dict[Mark, list[Path]] = {}
        self.classes: dict[Mark, list[Path]] = {}  # of files that hold several
        self.any_crack = False

    def add(self, path: Path, mask: Mask | FGOSError) -> None:
        if isinstance(mask, Mask):
            self.any_crack = self.any_crack or bool((mask.labels == 1).any())
        if isinstance(mask, Mask | AmbiguousMask):
            files = self.marks if isinstance(mask, Mask) else self.classes
            for mark in mask.marks:
                files.setdefault(mark, []).append(path)

    def judge(self) -> list[str]:
        if self.chosen and self.marks and not self.any_crack:
            raise FGOSError(
                f"No mask holds {listed(self.chosen)}. They hold {_where(self.marks)}. "
                f"Set {VALUE_OPTION} to the one that is crack."
            )
        if self.chosen:
            return [f"Left out, as not crack: {_where(self.marks)}."] if self.marks else []
        rivals = any(_are_rivals(*pair) for pair in combinations(self.marks, 2))
        if rivals or {*map(_family, self.marks)} & {*map(_family, self.classes)}:
            message = (
                f"The masks hold several classes: {_where(self.classes | self.marks)}. Which is "
                f"crack? Name it with {VALUE_OPTION}; for several, put commas between them."
            )
            if Mark(255) in self.classes:
                message += f" If 255 is unlabelled, set {IGNORE_OPTION}."
            raise FGOSError(message)
        # 0/1 and 0/255 are two spellings of one mask. Other mixtures may be, too.
        if len({"white" if _is_full(mark) else _family(mark) for mark in self.marks}) > 1:
            return [
                f"All of these were taken for crack: {_where(self.marks)}. If some are not, name "
                f"the crack with {VALUE_OPTION}."
            ]
        return []


def _where(files: dict[Mark, list[Path]]) -> str:
    marks = sorted(files, key=lambda mark: (mark.value or 0, mark.colour or ()))
    return listed([f"{mark} in {some([path.name for path in files[mark]], 1)}" for mark in marks])


def _family(mark: Mark) -> str:
    """Classes are told apart by index, by grey or by colour, but not by a mixture."""
    return "colour" if mark.colour else "index" if (mark.value or 0) < MARGIN else "grey"


def _is_full(mark: Mark) -> bool:
    value = mark.value or 0
    return not mark.colour and (
        value in (1, 1023, 4095, 16383) or 250 <= value <= 255 or value > 65e3
    )


def _are_rivals(first: Mark, second: Mark) -> bool:
    if _family(first) != _family(second) or (_is_full(first) and _is_full(second)):
        return False
    if first.colour and second.colour:  # compression moves a colour a little
        return bool(np.abs(np.subtract(first.colour, second.colour)).max() >= 2 * MARGIN)
    return True
