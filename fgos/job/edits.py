"""A person's edits to one photograph. Each is a shape or a value, never a crack's number.

Edits are stored, so a new field needs a default under which stored edits do what they did.
"""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ..measurement.plane import MM_PER_PX_RANGE, Plane
from .records import Polygon, fingerprint, plain

MAX_STROKE_PX = 1000
MAX_COORDINATE = 10_000_000

Coordinate = Annotated[float, Meta(gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]
Point = Annotated[list[Coordinate], Meta(min_length=2, max_length=2)]
Index = Annotated[int, Meta(ge=0, lt=MAX_COORDINATE)]
Runs = list[tuple[Index, Index, Index]]  # the row, the first column, and the one after the last
Pixel = Annotated[list[Index], Meta(min_length=2, max_length=2)]
Bridge = Annotated[list[Pixel], Meta(min_length=2, max_length=2)]
Line = Annotated[list[Point], Meta(min_length=2)]
Stroke = Annotated[float, Meta(gt=0, le=MAX_STROKE_PX)]
Millimetres = Annotated[float, Meta(ge=MM_PER_PX_RANGE[0], le=MM_PER_PX_RANGE[1])]
Priority = Literal["urgent", "high", "medium", "low", ""]


class Review(StrEnum):
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    FREE = "free of cracks"
    RETAKE = "retake"

    @property
    def signed_off(self) -> bool:
        return self in (Review.ACCEPTED, Review.FREE)


def timestamp(time: datetime | None = None) -> str:
    return (time or datetime.now()).astimezone().isoformat(timespec="seconds")


class Edit(Struct, frozen=True, kw_only=True, tag_field="kind"):
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    time: str = field(default_factory=timestamp)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Choice(Edit, frozen=True, kw_only=True):
    """Pieces that a person chose."""

    runs: Annotated[Runs, Meta(min_length=1)]
    basis: str  # of the detection that they were chosen in
    reach_px: Stroke  # how far from them another detection's pixels are still theirs
    cracks: list[int]  # their numbers then, for people to read
    follows: str = ""  # the id of the edit that it repeats, made on another view of those cracks
    bridges: list[Bridge] = []  # within those that are to count, and to cracks that they continue


class Reject(Choice, frozen=True, tag="reject"):
    pass


class Restore(Choice, frozen=True, tag="restore"):
    pass


class Keep(Choice, frozen=True, tag="keep"):
    """These count, and all else is rejected."""


class Merge(Choice, frozen=True, kw_only=True, tag="merge"):
    gaps: list[Bridge]  # that make them one crack


class Split(Edit, frozen=True, tag="split"):
    bridges: list[Bridge]  # to take down
    basis: str  # of the detection that has them
    lines: list[Line]  # to cut along in any other, or if there are no bridges


class Cut(Edit, frozen=True, tag="cut"):
    points: Line


class Outline(Edit, frozen=True, tag="outline"):
    points: list[Point]  # none removes the outline
    sweeps: bool = False  # whether the crumbs that it leaves go too


class Exclude(Edit, frozen=True, tag="exclude"):
    points: Annotated[list[Point], Meta(min_length=3)]
    sweeps: bool = False


class Trace(Edit, frozen=True, tag="trace"):
    points: Line
    width_px: Stroke
    bridges: list[Bridge] = []  # to cracks that it continues


class Painting(Edit, frozen=True, tag="mask"):
    """A mask as it was saved from an image editor."""

    runs: Runs
    copy: str  # where that file is kept
    ends_verdict: bool = False


class Gauge(Edit, frozen=True, tag="gauge"):
    points: Annotated[list[Point], Meta(min_length=1)]
    width_mm: Millimetres | None  # None removes the reading
    anchor: Point | None = None  # on the centreline of the crack that was read


class SetScale(Edit, frozen=True, tag="scale"):
    plane: Plane | None  # None goes back to the run's
    description: str


class Verdict(Edit, frozen=True, tag="status"):
    status: Review
    lapsed: bool = False  # the mask that it was given on was lost, before masks were kept with it


class Remark(Edit, frozen=True, tag="note"):
    points: list[Point]  # one on the crack that it is about, or none
    text: str
    anchors: list[Point] = []  # all along that crack
    supersedes: list[str] | None = None  # the ids of its earlier notes; None for any at its point


class Advice(Edit, frozen=True, tag="advice"):
    points: Annotated[list[Point], Meta(min_length=1)]  # one on the crack
    priority: Priority
    recommendation: str
    anchors: list[Point] = []  # all along the crack
    supersedes: list[str] | None = None  # as for a note


class Damage(Edit, frozen=True, tag="defect"):
    """Something other than a crack, drawn by hand. The last with each ``key`` holds."""

    key: str
    points: list[Point]  # around it; none removes it
    defect: str  # its kind
    note: str
    priority: Priority
    recommendation: str


AnyEdit = (
    Reject
    | Restore
    | Keep
    | Merge
    | Split
    | Cut
    | Outline
    | Exclude
    | Trace
    | Painting
    | Gauge
    | SetScale
    | Verdict
    | Remark
    | Advice
    | Damage
)
ADDING = (Trace, Restore, Keep, Merge, Painting)
SHAPING = (*ADDING, Reject, Split, Cut, Outline, Exclude)
PRIVATE = (
    *("runs", "basis", "reach_px", "plane", "ends_verdict", "lapsed", "bridges", "gaps", "sweeps"),
    *("anchor", "anchors", "supersedes"),
)

Kind = TypeVar("Kind", bound=Edit)


def of_kind(edits: Sequence[Edit], kind: type[Kind]) -> list[Kind]:
    return [edit for edit in edits if isinstance(edit, kind)]


def public(edit: Edit) -> dict[str, Any]:
    """As ``Result.edits`` shows it."""
    shown = {key: getattr(edit, key) for key in edit.__struct_fields__ if key not in PRIVATE}
    if isinstance(edit, Choice) and not edit.follows:
        del shown["follows"]
    return {"kind": edit.kind, **msgspec.to_builtins(shown, enc_hook=plain)}


def standing_verdict(edits: Sequence[Edit]) -> Verdict | None:
    """The last verdict, unless what came after it has ended it."""
    verdict = None
    for edit in edits:
        if isinstance(edit, Verdict):
            verdict = None if edit.lapsed else edit
        elif verdict and _ends(verdict, edit):
            verdict = None
    return verdict


def _ends(verdict: Verdict, edit: Edit) -> bool:
    if verdict.status == Review.FREE:
        return isinstance(edit, ADDING)
    return verdict.status == Review.ACCEPTED and isinstance(edit, Painting) and edit.ends_verdict


def review_of(edits: Sequence[Edit]) -> Review:
    verdict = standing_verdict(edits)
    return verdict.status if verdict else Review.UNREVIEWED


def shaping(edits: Sequence[Edit]) -> list[Edit]:
    """Those that bear on the mask, in order.

    "Free of cracks" rejects all that there is. Another status takes that back, but a crack that
    is added first builds on the empty mask.
    """
    kept: list[Edit] = []
    outlined = overruled = False
    for edit in reversed(edits):
        if isinstance(edit, Verdict):
            if edit.status == Review.FREE and not overruled:
                kept.append(edit)
            overruled = True
        elif isinstance(edit, Outline):
            if edit.points and not outlined:
                kept.append(edit)
            outlined = True
        elif isinstance(edit, SHAPING):
            kept.append(edit)
            if isinstance(edit, ADDING):
                overruled = False
    return kept[::-1]


def geometry_key(basis: str, sheets: list[Polygon], edits: Sequence[Edit]) -> str:
    """Of all that a photograph's layers depend on."""
    return fingerprint(basis, sheets, [edit.id for edit in shaping(edits)])


def describe_changes(edits: Sequence[Edit], gauges: int, scaled: bool, detected: bool) -> str:
    """What a person changed, in a few words."""
    counts = Counter(gauge=gauges, scale=int(scaled))
    for edit in shaping(edits):
        counts[edit.kind] += len(edit.cracks) if isinstance(edit, Choice) else 1
    if not detected:
        counts["status"] = 0
    words = {
        "mask": "mask corrected in an image editor",
        "status": "all detections rejected",
        "reject": "{} rejected",
        "restore": "{} restored",
        "keep": "{} kept and the rest rejected",
        "merge": "{} merged",
        "split": "{} split",
        "cut": "{} cut",
        "trace": "{} traced",
        "outline": "surface outlined",
        "exclude": "{} area{s} left out",
        "gauge": "{} gauge reading{s}",
        "scale": "scale set",
    }
    return ", ".join(
        text.format(counts[kind], s="s" if counts[kind] > 1 else "")
        for kind, text in words.items()
        if counts[kind]
    )
