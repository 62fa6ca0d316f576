"""From what a person asks for, by number, click or lasso, to an edit that can be stored."""

import inspect
import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import FGOSError, Refused
from ..measurement.crack import Crack
from ..measurement.plane import Plane, positive
from ..measurement.regions import Region, spanning
from . import checks, edits
from .attachments import Attachments, superseded
from .bridging import bridges_to, crossed, gaps_between
from .choosing import CRACKS, MARKED, Chooser, Layers, noun
from .edits import MAX_STROKE_PX, Edit, Review
from .marks import CRACK, REACH_PX, closest_pixel
from .pieces import closest_point, course
from .records import Bridges, Layer, Piece, Polygon, Record
from .replay import CUT_WIDTH_PX, stroke
from .results import Result

MAX_KIND = 80
MIN_REACH_PX = 4
NOTE_ANCHORS = 100
UNCOUNTED: Layers = (Layer.DOUBTFUL, Layer.REJECTED, Layer.SHORT)
EVERY: Layers = tuple(Layer)


def _anchors(crack: Crack) -> Polygon:
    """Points all along it, by which what is said of it stays with it when it is trimmed."""
    along = course(crack)
    return along[:: 1 + len(along) // NOTE_ANCHORS].round(1).tolist()


class Requests:
    """A method for each kind of edit, for a photograph as it is now."""

    def __init__(self, result: Result, record: Record, earlier: Sequence[Edit]) -> None:
        self.result, self.record = result, record
        self.attachments = Attachments(record, earlier)
        self.chooser = Chooser(result, record)
        self.marks = self.chooser.marks

    def make(self, kind: str, fields: dict[str, Any]) -> Edit:
        kinds = [name for name in vars(Requests) if name[0] != "_" and name not in ("make", "find")]
        if kind not in kinds:
            raise Refused(f"{kind!r} is no kind of edit. There are: {', '.join(kinds)}.")
        method = getattr(self, kind)
        try:
            inspect.signature(method).bind(**fields)
        except TypeError as error:
            raise Refused(f"An edit of kind {kind!r}: {error}.") from None
        return method(**fields)

    def find(self, points: Any, within: Any, layers: Layers = MARKED) -> list[Piece]:
        """What lies at a click, or inside a lasso."""
        if within is None:
            return self.chooser.at(layers, self._points(points, 1)[0])
        return self.chooser.within(layers, self._polygon(within))

    def reject(
        self, crack: Any = None, points: Any = None, within: Any = None, follows: Any = ""
    ) -> Edit:
        return edits.Reject(**self._choice(self._chosen(MARKED, crack, points, within), follows))

    def restore(
        self, crack: Any = None, points: Any = None, within: Any = None, follows: Any = ""
    ) -> Edit:
        # A crack may be too short by a scale that only the other photographs of its surface give.
        unsure = self.result.shortest.length_mm and not self.result.plane and crack is not None
        layers = EVERY if unsure else UNCOUNTED
        pieces = self._chosen(layers, crack, points, within, [(Layer.DOUBTFUL, Layer.SHORT)])
        return edits.Restore(**self._choice(pieces, follows), bridges=self._bridges(pieces))

    def keep(self, crack: Any = None, points: Any = None, within: Any = None) -> Edit:
        pieces = self._chosen(EVERY, crack, points, within, [CRACKS, MARKED])
        return edits.Keep(**self._choice(pieces), bridges=self._bridges(pieces, alone=True))

    def merge(self, crack: Any = None, points: Any = None, within: Any = None) -> Edit:
        pieces = self._chosen(EVERY, crack, points, within, [CRACKS, MARKED], least=2)
        gaps = gaps_between(pieces, [self.chooser.pixels([piece]) for piece in pieces])
        bridges = self.marks.bridges_of(self.chooser.groups(pieces)).tolist()
        return edits.Merge(**self._choice(pieces), bridges=bridges, gaps=gaps.tolist())

    def split(self, crack: Any = None, points: Any = None) -> Edit:
        """At the bridge or the place that is clicked; by number, at all its bridges."""
        if crack is None and points is not None and len(self._points(points, 1)) > 1:
            return edits.Split([], self.result.run.basis, [self._cutting(points)])
        pieces = self._chosen(MARKED, crack, points)
        bridges = self.marks.bridges_of(self.chooser.groups(pieces))
        if crack is None:
            click = self._points(points, 1)[0]
            needed = spanning(self.marks.parts_of(bridges))
            apart = [np.hypot(*(closest_point([b], click)[0] - click)) for b in bridges[needed]]
            if min(apart, default=np.inf) > REACH_PX:
                return edits.Split([], self.result.run.basis, [self._across(pieces[0], click)])
            needed[np.flatnonzero(needed)[np.argmin(apart)]] = False
            bridges = bridges[~needed]
        elif not len(bridges):
            raise Refused("That crack is all in one piece. Click where it is to be split.")
        # Another model may draw the crack through a gap, or bridge it a little to one side.
        chord = (bridges[:, 1] - bridges[:, 0]).astype(float)
        gap = np.hypot(*chord.T)[:, None].clip(min=1)
        half = chord[:, ::-1] * (1, -1) / gap * (REACH_PX + gap / 4)
        lines = bridges.mean(axis=1)[:, None] + half[:, None] * [[-1], [1]]
        return edits.Split(bridges.tolist(), self.result.run.basis, lines.round(2).tolist())

    def cut(self, points: Any) -> Edit:
        return edits.Cut(self._cutting(points))

    def outline(self, points: Any = None) -> Edit:
        removed = points is None or (isinstance(points, list) and not points)
        return edits.Outline([] if removed else self._polygon(points), sweeps=True)

    def exclude(self, points: Any) -> Edit:
        return edits.Exclude(self._polygon(points), sweeps=True)

    def trace(self, points: Any, width_px: Any = 3) -> Edit:
        line = self._points(points, 2)
        complaint = f"A traced crack's width is above 0 and at most {MAX_STROKE_PX} px."
        width_px = checks.typed(width_px, edits.Stroke, complaint)
        y, x = stroke(self.result.size, line, width_px)
        if not np.ptp(line, axis=0).any() or not y.size:
            raise Refused("A traced crack needs two different ends, on the photograph.")
        traced = Region.from_runs(np.column_stack([y, x, x + 1]))
        return edits.Trace(line, width_px, self._bridges_to(traced))

    def gauge(self, points: Any, width_mm: Any) -> Edit:
        point = self._points(points, 1)[:1]
        if width_mm is None:
            return edits.Gauge(point, None)
        pieces = self._chosen(CRACKS, None, point)
        foot, _ = closest_point(pieces[0].crack.centrelines, point[0])
        anchor = closest_pixel(self.chooser.pixels(pieces), foot)
        return edits.Gauge(point, positive(width_mm, "A gauge reading"), anchor.tolist())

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
                raise Refused("A scale can only be like another photograph's plane.")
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
                raise Refused(
                    "A scale is two points with length_mm, four corners with width_mm and "
                    "height_mm, or mm_per_px."
                )
        return edits.SetScale(plane, plane.description)

    def status(self, status: Any) -> Edit:
        complaint = f"A photograph's status is one of: {', '.join(Review)}."
        status = checks.typed(status, Review, complaint)
        if (status, self.result.review) == (Review.ACCEPTED, Review.FREE):
            status = Review.FREE  # what is accepted is what is shown: no cracks
        return edits.Verdict(status)

    def note(self, text: Any, crack: Any = None) -> Edit:
        text = checks.text(text, "A note")
        if crack is None:
            return edits.Remark([], text)
        subject = self.chooser.numbered(EVERY, [crack])[0].crack
        ids = superseded(self.attachments.remarks.get(subject.crack, []))
        return edits.Remark([[subject.x_px, subject.y_px]], text, _anchors(subject), ids)

    def advice(
        self, crack: Any = None, points: Any = None, priority: Any = "", recommendation: Any = ""
    ) -> Edit:
        subject = self._chosen(CRACKS, crack, points)[0].crack
        point = [[subject.x_px, subject.y_px]]
        ids = superseded(self.attachments.advice.get(subject.crack, []))
        recommendation = checks.text(recommendation, "A recommendation")
        return edits.Advice(
            point, checks.priority(priority), recommendation, _anchors(subject), ids
        )

    def defect(self, key: Any = None, **changes: Any) -> Edit:
        """A new drawing or, with its ``key``, one with these fields changed."""
        fields = {"points": None, "defect": "", "note": "", "priority": "", "recommendation": ""}
        if unknown := changes.keys() - fields.keys():
            raise Refused(f"A defect has {', '.join(fields)}, but no {min(unknown)}.")
        if key is not None:
            drawn = [e for e in self.result.edits if e["kind"] == "defect" and e["key"] == key]
            if not (drawn and drawn[-1]["points"]):
                raise Refused(f"{self.result.image} has no such defect.")
            fields = drawn[-1]
        fields = fields | changes
        kind = " ".join(checks.text(fields["defect"], "A defect's kind", MAX_KIND).split())
        if not kind:
            raise Refused("Say what kind of defect it is.")
        removed = key is not None and isinstance(fields["points"], list) and not fields["points"]
        return edits.Damage(
            key or secrets.token_hex(6),
            [] if removed else self._polygon(fields["points"]),
            kind,
            checks.text(fields["note"], "A note"),
            checks.priority(fields["priority"]),
            checks.text(fields["recommendation"], "A recommendation"),
        )

    def _points(self, points: Any, least: int) -> Polygon:
        return checks.points(points, least, self.result.size)

    def _polygon(self, points: Any) -> Polygon:
        return checks.polygon(points, self.result.size)

    def _chosen(
        self,
        layers: Layers,
        crack: Any,
        points: Any,
        within: Any = None,
        rather: Sequence[Layers] = (),
        least: int = 1,
    ) -> list[Piece]:
        """A lasso takes the first of the layers ``rather`` that have enough there.

        So one that is drawn round a crack does not take the doubtful marks beside it too.
        """
        if self.record.layers is None:
            raise FGOSError(f"The mask of {self.result.image} is lost. Inspect it again.")
        if sum(way is not None for way in (crack, points, within)) != 1:
            raise Refused(f"Choose a {noun(layers)} by its number, by a point or by a lasso.")
        if crack is not None:
            pieces = self.chooser.numbered(layers, crack)
        else:
            pieces = self.find(points, within, layers)
            for some in rather:
                if len(fewer := [piece for piece in pieces if piece.layer in some]) >= least:
                    return fewer
            if not pieces:
                where = "at that point" if within is None else "inside that lasso"
                raise Refused(f"There is no {noun(layers)} {where}.")
        if len(pieces) < least:
            raise Refused(
                "Choose two or more cracks." if least > 1 else f"Choose a {noun(layers)}."
            )
        return pieces

    def _choice(self, pieces: list[Piece], follows: Any = "") -> dict[str, Any]:
        width = max(piece.crack.width_median_px for piece in pieces)
        return {
            "cracks": [piece.crack.crack for piece in pieces],
            "follows": checks.text(follows, "An edit's id"),
            "basis": self.result.run.basis,
            "reach_px": min(MIN_REACH_PX + round(max(width, 0) / 2), MAX_STROKE_PX),
            "runs": self.chooser.pixels(pieces).runs.tolist(),
        }

    def _bridges(self, pieces: list[Piece], alone: bool = False) -> Bridges:
        """Their own, and those from doubtful ones to the cracks that they continue."""
        own = self.marks.bridges_of(self.chooser.groups(pieces)).tolist()
        doubtful = self.chooser.pixels([p for p in pieces if p.layer == Layer.DOUBTFUL])
        return own + self._bridges_to(doubtful, self.chooser.pixels(pieces) if alone else None)

    def _bridges_to(self, new: Region, others: Region | None = None) -> Bridges:
        if self.record.bridges is None or not new.area:
            return []
        cracks = (others or self.marks.region).having(CRACK)
        return bridges_to(new, cracks, self.result.size).tolist()

    def _cutting(self, points: Any) -> Polygon:
        """A line that crosses a crack or a bridge, from itself or from a click."""
        line = self._points(points, 1)
        if len(line) == 1:
            line = self._across(self._chosen(MARKED, None, line)[0], line[0])
        y, x = stroke(self.result.size, line, CUT_WIDTH_PX)
        on_pixels = self.marks.region.holds(np.column_stack([x, y])).any()
        if not (on_pixels or crossed(self.marks.holding, line).any()):
            raise Refused("That cut crosses no crack.")
        return line

    def _across(self, piece: Piece, point: list[float]) -> Polygon:
        """A stroke at right angles to the piece, which clears both its edges."""
        foot, (dx, dy) = closest_point(piece.crack.centrelines + piece.crack.bridges, point)
        widest = max(piece.crack.width_max_px, piece.crack.mask_width_px or 0)
        steps = np.arange(1, 2 + min(2 * widest, MAX_STROKE_PX))[:, None]
        ends = []
        for normal in np.array([[-dy, dx], [dy, -dx]]):
            inside = self.marks.region.holds(foot + steps * normal)
            reach = inside.size if inside.all() else inside.argmin()
            ends.append(foot + (reach + MIN_REACH_PX) * normal)
        return np.round(ends, 2).tolist()
