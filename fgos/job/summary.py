"""The figures and notes that follow from a photograph's pieces, its scale and its edits."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..io.listing import some
from ..measurement import Crack, millimetres
from ..measurement.plane import Plane
from .attachments import Attachments
from .edits import (
    Edit,
    Exclude,
    Outline,
    Painting,
    Remark,
    Review,
    SetScale,
    Verdict,
    describe_changes,
    of_kind,
    public,
    review_of,
    standing_verdict,
)
from .layout import FILES
from .pieces import rank, worth_checking
from .records import (
    Entry,
    Layer,
    Note,
    NoteKind,
    Piece,
    Polygon,
    Record,
    Run,
    fingerprint,
    picture_key,
)
from .shortest import Shortest

EDGE_PX = 4
ROW_FIELDS = [each.name for each in fields(Crack) if not each.name.startswith("station")]
SUMS = ("length", "area")
LARGEST = ("longest_path", "width_p95", "width_max")


@dataclass(kw_only=True)
class Summary:
    """All that a list of photographs needs of one, without its pieces."""

    run: Run = field(default_factory=Run)  # the one that made its mask
    marker: list[Polygon] = field(default_factory=list)  # the sheets, which are never crack
    plane: Plane | None = None
    scale_refused: bool = False  # its scales disagree, so no borrowed one may stand in
    review: Review = Review.UNREVIEWED
    note: str = ""  # a person's
    edits: list[dict[str, Any]] = field(default_factory=list)
    undone: list[dict[str, Any]] = field(default_factory=list)  # edits that were taken back
    changes: str = ""
    outline: Polygon | None = None
    excluded: list[Polygon] = field(default_factory=list)
    gauges: list[dict[str, Any]] = field(default_factory=list)
    crack_notes: dict[str, str] = field(default_factory=dict)  # by number
    crack_advice: dict[str, dict[str, str]] = field(default_factory=dict)
    shortest: Shortest = Shortest()  # the job's
    short: list[int] = field(default_factory=list)  # the cracks under that, by its own scale
    totals: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)  # warnings, for the user to read
    provisional: bool = False  # whether a crack was measured while the photograph was away
    geometry: str = ""  # changes with its mask
    revision: str = ""  # changes with anything

    def as_reported(
        self, pieces: list[Piece], plane: Plane | None, size: tuple[int, int]
    ) -> list[Piece]:
        """Its stored pieces, with those that are too short on this plane in their own layer."""
        short = set(self.short if plane is self.plane else _too_short(self, pieces, plane, size))
        return [replace(p, layer=Layer.SHORT) if p.crack.crack in short else p for p in pieces]

    @property
    def settings(self) -> dict[str, Any]:
        return self.run.settings

    @property
    def second_opinion(self) -> str | None:
        return self.run.second_opinion

    @property
    def mm_per_px(self) -> float | None:
        return self.plane.mm_per_px if self.plane else None

    @property
    def scale_source(self) -> str:
        return self.plane.source if self.plane else ""


def _in_mm(crack: Crack, plane: Plane) -> dict[str, Any]:
    """Nothing, if a stored crack has no length or width to take a mean over."""
    with suppress(ZeroDivisionError), np.errstate(all="ignore"):
        figures = millimetres(crack, plane)
        if all(math.isfinite(value or 0) for value in figures.values()):
            return figures
    return {}


def piece_row(summary: Summary, piece: Piece, size: tuple[int, int]) -> dict[str, Any]:
    crack = piece.crack
    readings = [gauge["width_mm"] for gauge in summary.gauges if gauge["crack"] == crack.crack]
    in_mm = _in_mm(crack, summary.plane) if summary.plane else {}
    row = {
        **{name: getattr(crack, name) for name in ROW_FIELDS},
        **in_mm,
        "scale_source": summary.scale_source if in_mm else "",
        "gauge_width_mm": max(readings, default=None),
        "edited": piece.edited,
        "note": summary.crack_notes.get(str(crack.crack), ""),
    }
    if piece.layer == Layer.DOUBTFUL:
        row["check"], row["belief"] = worth_checking(crack, size), piece.belief
    return row


def summarise(
    entry: Entry, record: Record, edits: Sequence[Edit], notes: list[Note], shortest: Shortest
) -> Summary:
    """``notes`` are those that come from neither the record nor the edits."""
    assert entry.size
    pieces, run = record.contents.pieces, record.run
    scales, outlines = of_kind(edits, SetScale), of_kind(edits, Outline)
    own_scale = scales[-1].plane if scales else None
    remarks = [edit.text for edit in of_kind(edits, Remark) if not edit.points]
    attachments = Attachments(record, edits)
    gauges = attachments.gauges()
    summary = Summary(
        run=run,
        marker=record.sheets,
        plane=own_scale or entry.scales.chosen.plane,
        scale_refused=entry.scales.chosen.refused and not own_scale,
        review=review_of(edits),
        note=remarks[-1] if remarks else "",
        edits=[public(edit) for edit in edits],
        changes=describe_changes(edits, len(gauges), bool(own_scale), bool(pieces)),
        outline=outlines[-1].points if outlines and outlines[-1].points else None,
        excluded=[edit.points for edit in of_kind(edits, Exclude)],
        gauges=gauges,
        crack_notes=attachments.crack_notes(),
        crack_advice=attachments.crack_advice(),
        shortest=shortest,
        provisional=record.provisional,
        geometry=record.geometry,
    )
    summary.short = _too_short(summary, pieces, summary.plane, entry.size)
    pieces = summary.as_reported(pieces, summary.plane, entry.size)
    summary.totals = totals_of(summary, pieces, entry.size)
    summary.notes = [Note(NoteKind.RUN, text) for text in run.notes]
    if not own_scale:
        summary.notes += [Note(NoteKind.SCALE, text) for text in entry.scales.chosen.notes]
    summary.notes += notes + _review_notes(entry, edits) + _piece_notes(summary, pieces, entry.size)
    if loose := [edit.text for edit in attachments.remarks.get(None, [])]:
        text = f"Notes on cracks that are no longer there: {' / '.join(loose)}"
        summary.notes.append(Note(NoteKind.REMARK, text))
    if summary.short:
        left_out = f"{len(summary.short)} under {shortest} left out"
        summary.changes = ", ".join(filter(None, (summary.changes, left_out)))
        if summary.review.signed_off:
            text = f"Accepted cracks that are under {shortest}, and so not reported: no. "
            summary.notes.append(Note(NoteKind.SHORT, f"{text}{some(summary.short)}."))
    numbers = [(piece.crack.crack, piece.box, piece.crack.width_median_px) for piece in pieces]
    shown = entry.id, entry.name, entry.image, entry.capture, entry.geo, picture_key(entry)
    summary.revision = fingerprint(shown, summary, numbers)
    return summary


def _crosses(crack: Crack, size: tuple[int, int]) -> bool:
    """Whether it runs from edge to edge, as in a close-up, and so is longer than it shows."""
    room = crack.left_px, crack.top_px, size[1] - 1 - crack.right_px, size[0] - 1 - crack.bottom_px
    return sum(px <= EDGE_PX for px in room) >= 2 and crack.longest_path_px >= min(size) / 2


def _too_short(
    summary: Summary, pieces: list[Piece], plane: Plane | None, size: tuple[int, int]
) -> list[int]:
    """What a person has restored, traced, gauged or written about counts at any length."""
    if summary.shortest == Shortest():
        return []
    heeded = {gauge["crack"] for gauge in summary.gauges}
    heeded.update(map(int, [*summary.crack_notes, *summary.crack_advice]))
    short = []
    for piece in pieces:
        crack, vouched = piece.crack, {"restored", "traced"} & set(piece.edited.split("; "))
        if piece.layer == Layer.CRACKS and not vouched and crack.crack not in heeded:
            in_mm = _in_mm(crack, plane) if plane else {}
            under = summary.shortest.leaves_out(crack.length_px, in_mm.get("length_mm"))
            if under and not _crosses(crack, size):
                short.append(crack.crack)
    return short


def totals_of(summary: Summary, pieces: list[Piece], size: tuple[int, int]) -> dict[str, Any]:
    """A photograph's sums, and the largest path and widths among its cracks."""
    cracks = [piece.crack for piece in pieces if piece.layer == Layer.CRACKS]
    doubtful = [piece.crack for piece in pieces if piece.layer == Layer.DOUBTFUL]
    readings = [gauge["width_mm"] for gauge in summary.gauges if gauge["crack"] is not None]
    totals: dict[str, Any] = {
        "cracks": len(cracks),
        "length_px": round(sum(crack.length_px for crack in cracks), 2),
        "area_px": sum(crack.area_px for crack in cracks),
        **{f"{n}_px": max((getattr(c, f"{n}_px") for c in cracks), default=None) for n in LARGEST},
        "doubtful": len(doubtful),
        "doubtful_length_px": round(sum(crack.length_px for crack in doubtful), 2),
        "doubtful_to_check": sum(worth_checking(crack, size) for crack in doubtful),
        "rejected": sum(piece.layer == Layer.REJECTED for piece in pieces),
        "short": sum(piece.layer == Layer.SHORT for piece in pieces),
        "gauge_width_mm": max(readings, default=None),
    }
    if plane := summary.plane:
        rows = [] if plane.uniform else [r for c in cracks if (r := _in_mm(c, plane))]
        for name in (*SUMS, *LARGEST):
            power, column = (2, "area_mm2") if name == "area" else (1, f"{name}_mm")
            values = [row[column] for row in rows]
            if plane.uniform and totals[f"{name}_px"] is not None:
                values = [totals[f"{name}_px"] * plane.mm_per_px**power]
            if values or not cracks and name in SUMS:
                totals[column] = float(f"{(sum if name in SUMS else max)(values):.7g}")
        totals["beyond_scale"] = 0 if plane.uniform else len(cracks) - len(rows)
    return totals


def _review_notes(entry: Entry, edits: Sequence[Edit]) -> list[Note]:
    notes = []
    mask = FILES["mask"].format(entry.name)
    if of_kind(edits, Painting):
        text = (
            f"{mask} was corrected in an image editor. It is kept, and measured in place of what "
            "was detected."
        )
        notes.append(Note(NoteKind.PAINTED, text))
    verdicts = of_kind(edits, Verdict)
    if verdicts and verdicts[-1].status == Review.ACCEPTED and not standing_verdict(edits):
        why = "that has been lost" if verdicts[-1].lapsed else "that has been changed since"
        notes.append(Note(NoteKind.VERDICT, f"It was accepted with a mask {why}. Review it again."))
    return notes


def _piece_notes(summary: Summary, pieces: list[Piece], size: tuple[int, int]) -> list[Note]:
    notes = []
    if summary.totals["doubtful_to_check"] and not summary.review.signed_off:
        ranked = sorted(pieces, key=lambda piece: rank(piece, size))
        doubtful = (piece.crack for piece in ranked if piece.layer == Layer.DOUBTFUL)
        numbers = [crack.crack for crack in doubtful if worth_checking(crack, size)]
        text = f"Long or wide pieces that are doubtful, and so not counted: no. {some(numbers)}."
        notes.append(Note(NoteKind.DOUBTFUL, text))
    if beyond := summary.totals.get("beyond_scale"):
        text = f"Cracks too far from the scale's reference to have millimetres: {beyond}."
        notes.append(Note(NoteKind.SCALE, text))
    if loose := sum(gauge["crack"] is None for gauge in summary.gauges):
        text = f"Gauge readings that no longer lie on a crack: {loose}."
        notes.append(Note(NoteKind.GAUGE, text))
    return notes
