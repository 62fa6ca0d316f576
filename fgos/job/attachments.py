"""Which crack each gauge reading, note and advice belongs to, however edits reshape it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar, get_args

import numpy as np

from .edits import Advice, Edit, Gauge, Priority, Remark, of_kind
from .marks import CRACK, REACH_PX, REJECTED, Marks
from .records import Layer, Piece, Record

SAME_PLACE_PX = 5
# How far a point on a centreline may lie from that crack, as another model draws it
ANCHOR_PX = 4

Said = TypeVar("Said", Remark, Advice)


class Attachments:
    def __init__(self, record: Record, edits: Sequence[Edit]) -> None:
        self.record, self.edits = record, edits

    @cached_property
    def _marks(self) -> Marks:
        return Marks.of(self.record)

    @cached_property
    def _pieces(self) -> dict[Any, Piece]:
        return self._marks.match(self.record.contents.pieces)

    def gauges(self) -> list[dict[str, Any]]:
        """Readings, each with its crack's number, or None if that no longer counts."""
        readings: list[Gauge] = []
        for edit in of_kind(self.edits, Gauge):
            readings = [reading for reading in readings if not _same_place(reading, edit)]
            if edit.width_mm is not None:
                readings.append(edit)
        gauges = []
        for edit in readings:
            if edit.anchor:
                group = self._marks.group_near(edit.anchor, ANCHOR_PX)
            else:
                group = self._marks.group_near(edit.points[0], REACH_PX, CRACK | REJECTED)
            piece, (x, y) = self._pieces.get(group), edit.points[0]
            number = piece.crack.crack if piece and piece.layer == Layer.CRACKS else None
            gauges.append({"x_px": x, "y_px": y, "width_mm": edit.width_mm, "crack": number})
        return gauges

    @cached_property
    def remarks(self) -> dict[int | None, list[Remark]]:
        remarks = [edit for edit in of_kind(self.edits, Remark) if edit.points]
        return self._by_crack([edit for edit in _standing(remarks) if edit.text])

    @cached_property
    def advice(self) -> dict[int | None, list[Advice]]:
        standing = _standing(of_kind(self.edits, Advice))
        return self._by_crack([edit for edit in standing if edit.priority or edit.recommendation])

    def crack_notes(self) -> dict[str, str]:
        """By number. Cracks that have become one keep all their notes, a line each."""
        return {
            str(number): _lines(edit.text for edit in edits)
            for number, edits in self.remarks.items()
            if number is not None
        }

    def crack_advice(self) -> dict[str, dict[str, str]]:
        """The same for their recommendations, with the most pressing of their priorities."""
        return {
            str(number): {
                "priority": min((edit.priority for edit in edits), key=get_args(Priority).index),
                "recommendation": _lines(edit.recommendation for edit in edits),
            }
            for number, edits in self.advice.items()
            if number is not None
        }

    def _by_crack(self, edits: list[Said]) -> dict[int | None, list[Said]]:
        """By number. Those under None have lost their crack."""
        found: dict[int | None, list[Said]] = {}
        for edit in edits:
            found.setdefault(self._subject(edit), []).append(edit)
        return found

    def _subject(self, edit: Remark | Advice) -> int | None:
        """The piece that has most of the crack that this was said of."""
        groups = self._marks.group_on(np.array(edit.anchors).reshape(-1, 2))
        votes = Counter(groups[groups >= 0].tolist())
        if not votes:
            reach = ANCHOR_PX if edit.anchors else REACH_PX
            near = (self._marks.group_near(point, reach) for point in edit.anchors or edit.points)
            votes = Counter(group for group in near if group is not None)
        piece = self._pieces.get(votes.most_common(1)[0][0]) if votes else None
        return piece.crack.crack if piece else None


def superseded(shown: Sequence[Remark | Advice]) -> list[str]:
    """Their ids and those that they superseded, so that taking one back brings up no older."""
    return [key for old in shown for key in (old.id, *(old.supersedes or ()))]


def _standing(edits: list[Said]) -> list[Said]:
    standing: list[Said] = []
    for edit in edits:
        if edit.supersedes is None:
            standing = [old for old in standing if not _same_place(edit, old)]
        else:
            standing = [old for old in standing if old.id not in edit.supersedes]
        standing.append(edit)
    return standing


def _same_place(one: Gauge | Remark | Advice, other: Gauge | Remark | Advice) -> bool:
    return math.dist(one.points[0], other.points[0]) <= SAME_PLACE_PX


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, texts)))
