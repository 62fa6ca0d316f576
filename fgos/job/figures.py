"""The figures and warnings that follow from a photograph's pieces, its scale and its edits."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..io.listing import some
from ..measurement import Crack, millimetres
from ..measurement.plane import Plane
from .edits import Edit, describe_changes, edits_digest, public, review_of, shaping
from .pieces import piece_at
from .records import revision_of
from .results import Contents, Piece, Result

# A doubtful piece is long from a fifth of the picture's shorter side, kept within these bounds.
LONG_SHARE, LONG_PX = 0.2, (60, 300)
WIDE_PX, WIDE_ASPECT = 10, 3
SAME_GAUGE_PX = 5
SUMS = ("length", "area")
LARGEST = ("longest_path", "width_p95", "width_max")


def worth_checking(crack: Crack, size: tuple[int, int]) -> bool:
    """Whether a doubtful piece would matter too much to lose, were it a crack."""
    long = min(max(LONG_SHARE * min(size), LONG_PX[0]), LONG_PX[1])
    wide = WIDE_PX <= crack.width_median_px <= crack.longest_path_px / WIDE_ASPECT
    return crack.longest_path_px >= long or wide


def _in_mm(crack: Crack, plane: Plane) -> dict[str, Any]:
    """Nothing, if a stored crack has no length or width to take a mean over."""
    with suppress(ZeroDivisionError), np.errstate(all="ignore"):
        figures = millimetres(crack, plane)
        if all(math.isfinite(value or 0) for value in figures.values()):
            return figures
    return {}


def piece_row(result: Result, piece: Piece) -> dict[str, Any]:
    crack = piece.crack
    readings = [gauge["width_mm"] for gauge in result.gauges if gauge["crack"] == crack.crack]
    in_mm = _in_mm(crack, result.plane) if result.plane else {}
    row = {
        "image": result.image,
        **{key: value for key, value in vars(crack).items() if not key.startswith("station")},
        **in_mm,
        "scale_source": result.scale_source if in_mm else "",
        "gauge_width_mm": max(readings, default=None),
        "edited": piece.edited,
        "note": result.crack_notes.get(str(crack.crack), ""),
    }
    if piece.layer == "doubtful":
        row["check"] = worth_checking(crack, result.size)
    return row


def conclude(result: Result, contents: Contents, stored: list[Edit]) -> Result:
    """The result with all that follows from its pieces and from the file of edits."""
    edits = [edit for edit in stored if edit["photograph"] == result.identity]
    last = {edit["kind"]: edit for edit in edits if edit["kind"] != "note" or not edit["points"]}
    own_scale = last.get("scale", {}).get("plane")
    plane = Plane.from_json(own_scale) if own_scale else result.run_plane
    gauges = _gauges(edits, [piece for piece in contents.pieces if piece.layer == "cracks"])
    result = replace(
        result,
        contents=contents,
        plane=plane,
        mm_per_px=plane.mm_per_px if plane else None,
        review=review_of(edits),
        note=last.get("note", {}).get("text", ""),
        edits=list(map(public, edits)),
        changes=describe_changes(edits, len(gauges), bool(own_scale), bool(contents.pieces)),
        outline=last.get("outline", {}).get("points") or None,
        excluded=[edit["points"] for edit in edits if edit["kind"] == "exclude"],
        gauges=gauges,
        crack_notes=_crack_notes(edits, contents.pieces),
        applied=edits_digest(stored),
    )
    result.totals = _totals(result)
    result.notes = [
        *result.run_notes,
        *([] if own_scale else result.marker_notes),
        *_notes(result, edits, stored),
    ]
    result.revision = revision_of(result)
    return result


def _gauges(edits: list[Edit], cracks: list[Piece]) -> list[dict[str, Any]]:
    readings: list[Edit] = []
    for edit in (edit for edit in edits if edit["kind"] == "gauge"):
        point = edit["points"][0]
        readings = [r for r in readings if math.dist(r["points"][0], point) > SAME_GAUGE_PX]
        readings += [edit] * (edit["width_mm"] is not None)
    gauges = []
    for edit in readings:
        (x, y), piece = edit["points"][0], piece_at(cracks, edit["points"])
        number = piece.crack.crack if piece else None
        gauges.append({"x_px": x, "y_px": y, "width_mm": edit["width_mm"], "crack": number})
    return gauges


def _crack_notes(edits: list[Edit], pieces: list[Piece]) -> dict[str, str]:
    notes = {}
    for edit in edits:
        about_a_crack = edit["kind"] == "note" and edit["points"]
        if about_a_crack and (piece := piece_at(pieces, edit["points"])):
            notes[str(piece.crack.crack)] = edit["text"]
    return {number: text for number, text in notes.items() if text}


def _totals(result: Result) -> dict[str, Any]:
    """A photograph's sums, and the largest path and widths among its cracks."""
    cracks = result.cracks
    doubtful = [piece.crack for piece in result.pieces if piece.layer == "doubtful"]
    readings = [gauge["width_mm"] for gauge in result.gauges if gauge["crack"] is not None]
    totals: dict[str, Any] = {
        "cracks": len(cracks),
        "length_px": round(sum(crack.length_px for crack in cracks), 2),
        "area_px": sum(crack.area_px for crack in cracks),
        **{f"{n}_px": max((getattr(c, f"{n}_px") for c in cracks), default=None) for n in LARGEST},
        "doubtful": len(doubtful),
        "doubtful_length_px": round(sum(crack.length_px for crack in doubtful), 2),
        "doubtful_to_check": sum(worth_checking(crack, result.size) for crack in doubtful),
        "rejected": len(result.pieces) - len(cracks) - len(doubtful),
        "gauge_width_mm": max(readings, default=None),
    }
    if plane := result.plane:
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


def _notes(result: Result, edits: list[Edit], stored: list[Edit]) -> list[str]:
    notes = [result.mask_problem] if result.mask_problem else []
    if any(edit["kind"] == "mask" for edit in shaping(edits)):
        notes.append(
            f"{result.relative('mask')} was corrected in an image editor. It is kept, and "
            "measured in place of what was detected."
        )
    if earlier := [edit for edit in stored if edit["photograph"] != result.identity]:
        kept = [result.relative("edits"), *(e["copy"] for e in earlier if e["kind"] == "mask")]
        notes += [
            "The picture has changed since it was edited, so those edits do not apply. They are "
            f"kept in {some(kept)}."
        ] * (not edits)
    if result.totals["doubtful_to_check"] and not result.signed_off:
        numbers = [row["crack"] for row in result.rows("doubtful") if row["check"]]
        notes.append(
            f"Long or wide pieces that are doubtful, and so not counted: no. {some(numbers)}. "
            "Look at them in the report."
        )
    if beyond := result.totals.get("beyond_scale"):
        notes.append(f"Cracks too far from the scale's reference to have millimetres: {beyond}.")
    if loose := sum(gauge["crack"] is None for gauge in result.gauges):
        notes.append(f"Gauge readings that no longer lie on a crack: {loose}.")
    return notes
