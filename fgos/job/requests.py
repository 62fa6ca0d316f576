"""From what a person asks for, by number or by click, to an edit that can be stored."""

import inspect
import secrets
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ..errors import FGOSError
from ..measurement.plane import Plane, positive
from . import edits
from .edits import MAX_STROKE_PX, Edit, Review
from .pieces import closest_point, piece_at, regions_by_box
from .records import Layer, Piece, Polygon, plain
from .regions import Region
from .replay import CUT_WIDTH_PX, stroke
from .results import Result

MAX_POINTS = 100_000
MAX_NOTE, MAX_KIND = 10_000, 80
MIN_REACH_PX = 4
MARKED = (Layer.CRACKS, Layer.DOUBTFUL)


def make_edit(
    result: Result, layers: Callable[[], np.ndarray], kind: str, fields: dict[str, Any]
) -> Edit:
    """``layers`` gives the photograph's pixels as they are now, if they are needed."""
    kinds = [name for name in vars(_Requests) if not name.startswith("_")]
    if kind not in kinds:
        raise FGOSError(f"{kind!r} is no kind of edit. There are: {', '.join(kinds)}.")
    method = getattr(_Requests(result, layers), kind)
    try:
        inspect.signature(method).bind(**fields)
    except TypeError as error:
        raise FGOSError(f"An edit of kind {kind!r}: {error}.") from None
    return method(**fields)


def _checked(value: Any, kind: Any, complaint: str) -> Any:
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=plain), kind)
    except (msgspec.ValidationError, NotImplementedError, TypeError, UnicodeError):
        raise FGOSError(complaint) from None


def _text(text: Any, what: str, most: int = MAX_NOTE) -> str:
    if not isinstance(text, str) or len(text) > most:
        raise FGOSError(f"{what} is text of at most {most:,} characters.")
    return text.replace("\0", "").encode(errors="replace").decode()


def _priority(priority: Any) -> edits.Priority:
    return _checked(priority, edits.Priority, "A priority is urgent, high, medium, low or empty.")


class _Requests:
    """A method for each kind of edit."""

    def __init__(self, result: Result, layers: Callable[[], np.ndarray]) -> None:
        self.result, self.layers = result, layers

    def reject(self, crack: Any = None, points: Any = None, follows: Any = "") -> Edit:
        return self._choice(edits.Reject, self._chosen(MARKED, crack, points), follows)

    def restore(self, crack: Any = None, points: Any = None, follows: Any = "") -> Edit:
        layers = (Layer.DOUBTFUL, Layer.REJECTED)
        return self._choice(edits.Restore, self._chosen(layers, crack, points), follows)

    def cut(self, points: Any) -> Edit:
        line = self._points(points, 1)
        if len(line) == 1:
            line = self._across(self._chosen(MARKED, None, line)[0], line[0])
        if not self.layers()[stroke(self.layers(), line, CUT_WIDTH_PX)].any():
            raise FGOSError("That cut crosses no crack.")
        return edits.Cut(line)

    def outline(self, points: Any = None) -> Edit:
        removed = points is None or (isinstance(points, list) and not points)
        return edits.Outline([] if removed else self._polygon(points))

    def exclude(self, points: Any) -> Edit:
        return edits.Exclude(self._polygon(points))

    def trace(self, points: Any, width_px: Any = 3) -> Edit:
        line = self._points(points, 2)
        complaint = f"A traced crack's width is above 0 and at most {MAX_STROKE_PX} px."
        width_px = _checked(width_px, edits.Stroke, complaint)
        if not np.ptp(line, axis=0).any() or not stroke(self.layers(), line, width_px)[0].size:
            raise FGOSError("A traced crack needs two different ends, on the photograph.")
        return edits.Trace(line, width_px)

    def gauge(self, points: Any, width_mm: Any) -> Edit:
        point = self._points(points, 1)[:1]
        if width_mm is not None:
            self._chosen((Layer.CRACKS,), None, point)
            width_mm = positive(width_mm, "A gauge reading")
        return edits.Gauge(point, width_mm)

    def scale(
        self,
        points: Any = None,
        length_mm: Any = None,
        width_mm: Any = None,
        height_mm: Any = None,
        mm_per_px: Any = None,
        like: Any = None,
    ) -> Edit:
        if like is not None:
            if not isinstance(like, Plane):
                raise FGOSError("A scale can only be like another photograph's plane.")
            return edits.SetScale(like, like.description)
        clicks = [] if points is None else self._points(points, 0)
        given = [value is not None for value in (length_mm, width_mm, height_mm, mm_per_px)]
        match len(clicks), *given:
            case 0, False, False, False, False:
                return edits.SetScale(None, "Back to the run's scale")
            case 0, False, False, False, True:
                plane = Plane.from_scale(mm_per_px, detail="typed in the review")
            case 2, True, False, False, False:
                plane = Plane.from_points(clicks[0], clicks[1], length_mm, self.result.size)
            case 4, False, True, True, False:
                plane = Plane.from_rectangle(clicks, width_mm, height_mm)
            case _:
                raise FGOSError(
                    "A scale is two points with length_mm, four corners with width_mm and "
                    "height_mm, or mm_per_px."
                )
        return edits.SetScale(plane, plane.description)

    def status(self, status: Any) -> Edit:
        complaint = f"A photograph's status is one of: {', '.join(Review)}."
        return edits.Verdict(_checked(status, Review, complaint))

    def note(self, text: Any, crack: Any = None) -> Edit:
        pieces = [] if crack is None else self._chosen(tuple(Layer), [crack], None)
        points = [[piece.crack.x_px, piece.crack.y_px] for piece in pieces]
        return edits.Remark(points, _text(text, "A note"))

    def advice(self, points: Any, priority: Any = "", recommendation: Any = "") -> Edit:
        point = self._points(points, 1)[:1]
        self._chosen((Layer.CRACKS,), None, point)
        return edits.Advice(point, _priority(priority), _text(recommendation, "A recommendation"))

    def defect(self, key: Any = None, **changes: Any) -> Edit:
        """A new drawing or, with its ``key``, one with these fields changed."""
        fields = {"points": None, "defect": "", "note": "", "priority": "", "recommendation": ""}
        if unknown := changes.keys() - fields.keys():
            raise FGOSError(f"A defect has {', '.join(fields)}, but no {min(unknown)}.")
        if key is not None:
            drawn = [e for e in self.result.edits if e["kind"] == "defect" and e["key"] == key]
            if not (drawn and drawn[-1]["points"]):
                raise FGOSError(f"{self.result.image} has no such defect.")
            fields = drawn[-1]
        fields = fields | changes
        kind = " ".join(_text(fields["defect"], "A defect's kind", MAX_KIND).split())
        if not kind:
            raise FGOSError("Say what kind of defect it is.")
        removed = key is not None and isinstance(fields["points"], list) and not fields["points"]
        return edits.Damage(
            key or secrets.token_hex(6),
            [] if removed else self._polygon(fields["points"]),
            kind,
            _text(fields["note"], "A note"),
            _priority(fields["priority"]),
            _text(fields["recommendation"], "A recommendation"),
        )

    def _points(self, points: Any, least: int) -> Polygon:
        complaint = f"This edit needs {least or 1} to {MAX_POINTS:,} points, each [x, y]."
        points = _checked(points, list[edits.Point], complaint)
        if not least <= len(points) <= MAX_POINTS:
            raise FGOSError(complaint)
        array = np.array(points, float).reshape(-1, 2)
        if (np.abs(array) > 10 * max(self.result.size)).any():
            raise FGOSError("A point lies far outside the photograph.")
        return array.round(2).tolist()

    def _polygon(self, points: Any) -> Polygon:
        polygon = self._points(points, 3)
        corners = np.array(polygon)
        missed = (corners < 0).all(axis=0) | (corners >= self.result.size[::-1]).all(axis=0)
        if missed.any() or np.linalg.matrix_rank(corners - corners[0]) < 2:
            raise FGOSError("These points enclose no part of the photograph.")
        return polygon

    def _chosen(self, layers: tuple[Layer, ...], crack: Any, points: Any) -> list[Piece]:
        pieces = [piece for piece in self.result.pieces if piece.layer in layers]
        what = "crack" if Layer.CRACKS in layers else "doubtful or rejected piece"
        if (crack is None) == (points is None) or (isinstance(crack, list) and not crack):
            raise FGOSError(f"Choose a {what} by its number, or by a point.")
        if crack is None:
            if piece := piece_at(pieces, self._points(points, 1)):
                return [piece]
            raise FGOSError(f"There is no {what} at that point.")
        numbered = {piece.crack.crack: piece for piece in pieces}
        numbers = crack if isinstance(crack, list | tuple) else [crack]
        for number in numbers:
            if not isinstance(number, int | np.integer) or number not in numbered:
                raise FGOSError(f"{self.result.image} has no {what} {number!r}.")
        return [numbered[number] for number in dict.fromkeys(numbers)]

    def _choice(self, kind: type[edits.Choice], pieces: list[Piece], follows: Any) -> Edit:
        marked = Region.of(self.layers())
        runs = []
        for layer in sorted({piece.layer for piece in pieces}):
            regions = regions_by_box(marked, layer)
            runs += [regions[piece.box].runs for piece in pieces if piece.layer == layer]
        width = max(piece.crack.width_median_px for piece in pieces)
        return kind(
            cracks=[piece.crack.crack for piece in pieces],
            follows=_text(follows, "An edit's id"),
            basis=self.result.run.basis,
            reach_px=min(MIN_REACH_PX + round(max(width, 0) / 2), MAX_STROKE_PX),
            runs=np.concatenate(runs).tolist(),
        )

    def _across(self, piece: Piece, point: list[float]) -> Polygon:
        """A stroke at right angles to the piece, which clears both its edges."""
        foot, (dx, dy) = closest_point(piece.crack, point)
        widest = max(piece.crack.width_max_px, piece.crack.mask_width_px or 0)
        steps = np.arange(1, 2 + min(2 * widest, MAX_STROKE_PX))[:, None]
        ends = []
        for normal in np.array([[-dy, dx], [dy, -dx]]):
            x, y = np.rint(foot + steps * normal).clip(0, np.array(self.result.size[::-1]) - 1).T
            inside = self.layers()[y.astype(int), x.astype(int)] > 0
            reach = inside.size if inside.all() else inside.argmin()
            ends.append(foot + (reach + MIN_REACH_PX) * normal)
        return np.round(ends, 2).tolist()
