"""Values from a person or a page, checked before they go into an edit."""

from typing import Annotated, Any

import msgspec
import numpy as np

from ..errors import Refused
from .edits import MAX_COORDINATE, Point, Priority
from .records import Polygon, plain

MAX_POINTS = 100_000
MAX_NOTE = 10_000


def typed(value: Any, kind: Any, complaint: str) -> Any:
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=plain), kind)
    except (msgspec.ValidationError, NotImplementedError, TypeError, UnicodeError):
        raise Refused(complaint) from None


def text(value: Any, what: str, most: int = MAX_NOTE) -> str:
    if not isinstance(value, str) or len(value) > most:
        raise Refused(f"{what} is text of at most {most:,} characters.")
    return value.replace("\0", "").encode(errors="replace").decode()


def priority(value: Any) -> Priority:
    return typed(value, Priority, "A priority is urgent, high, medium, low or empty.")


def shortest_length(value: Any) -> float | None:
    kind = Annotated[float, msgspec.Meta(ge=0, lt=MAX_COORDINATE)] | None
    return typed(value, kind, "The shortest length is a number from 0, or none.") or None


def points(value: Any, least: int, size: tuple[int, int]) -> Polygon:
    """At least so many, on or near a picture of (H, W)."""
    complaint = f"This edit needs {least or 1} to {MAX_POINTS:,} points, each [x, y]."
    array = np.array(typed(value, list[Point], complaint), float).reshape(-1, 2)
    if not least <= len(array) <= MAX_POINTS:
        raise Refused(complaint)
    if (np.abs(array) > 10 * max(size)).any():
        raise Refused("A point lies far outside the photograph.")
    return array.round(2).tolist()


def polygon(value: Any, size: tuple[int, int]) -> Polygon:
    corners = np.array(points(value, 3, size))
    missed = (corners < 0).all(axis=0) | (corners >= size[::-1]).all(axis=0)
    if missed.any() or np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise Refused("These points enclose no part of the photograph.")
    return corners.tolist()
