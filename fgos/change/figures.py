"""A verdict's lengths and widths, in pixels of the earlier photograph and in millimetres."""

from dataclasses import dataclass

import numpy as np

from ..alignment.warp import Warp
from ..measurement import widths_along
from ..measurement.plane import Plane
from .evidence import Evidence, State
from .pieces import STATIONS, Pieces
from .verdicts import GONE, GROWN, NARROWED, NEW, NOT_SEEN, Verdict
from .views import Views

FIGURES = (
    *("length_before", "length_after", "length_change", "length_detectable"),
    *("width_before", "width_after", "width_change", "width_detectable"),
    *("length_added", "length_lost", "length_wider", "length_narrower"),
)
LINES_GAUGED = 4


@dataclass(frozen=True)
class Scale:
    """The plane of either photograph, and the way to it from the earlier one."""

    plane: Plane
    warp: Warp


def _gauge(grey: np.ndarray, pieces: Pieces) -> float:
    """The median width of these pieces in px, from their longest unbroken stretches."""
    gaps = np.linalg.norm(np.diff(pieces.centre, axis=0), axis=1) > 3 * pieces.length[1:]
    cuts = np.flatnonzero(gaps | (np.diff(pieces.line) != 0)) + 1
    stretches = sorted(np.split(np.arange(len(pieces.line)), cuts), key=len)[-LINES_GAUGED:]
    widths = [
        widths_along(grey, pieces.xy[each].reshape(-1, 2), np.median(pieces.radius[each])).width
        for each in stretches
    ]
    return float(np.median(np.concatenate(widths)))


def _widths(
    change: str, pieces: Pieces, evidence: Evidence, views: Views
) -> tuple[np.ndarray, np.ndarray]:
    """Before, after and the smallest detectable change in px, and the pieces they are of."""
    if change in (NEW, GONE):
        which = evidence.state == (State.ADDED if change == NEW else State.LOST)
        width = _gauge(views.greys[change == NEW], pieces[which])
        shares = change == GONE, change == NEW, np.median(evidence.faintest[which])
        return width * np.array(shares), which

    changed = {GROWN: State.WIDER, NARROWED: State.NARROWER}.get(change, -1)
    which = evidence.state == changed
    which = which if which.any() else np.isfinite(evidence.ratio)
    if not which.any():
        return np.full(3, np.nan), ~which
    ratio, limit = np.median(evidence.ratio[which]), np.median(evidence.limit[which])
    # One photograph gives the width, and the pair its ratio, which is known far better.
    wider_later = bool(ratio > limit)
    before = _gauge(views.greys[wider_later], pieces[which]) / np.exp(ratio * wider_later)
    least = -np.expm1(-limit) if ratio < 0 else np.expm1(limit)
    return before * np.array([1, np.exp(ratio), least]), which


def _millimetres(
    pieces: Pieces, views: Views, scale: Scale
) -> tuple[np.ndarray, np.ndarray] | None:
    """(N,) mm to a px of the frame along the pieces and across them, if the plane reaches there."""
    normal = pieces.normal[:, STATIONS // 2]
    points = pieces.centre + np.array([0 * normal, normal[:, ::-1] * (1, -1), normal])
    points = scale.warp.forward(views.frame.to_photograph(points))
    if not scale.plane.covers(points[0]).all():
        return None
    here, ahead, aside = scale.plane.to_mm(points)
    along = np.linalg.norm(ahead - here, axis=1)
    return along, abs(np.linalg.det(np.stack([ahead - here, aside - here], axis=1))) / along


def figures(verdict: Verdict, views: Views, scale: Scale | None) -> dict[str, float]:
    """The ``FIGURES`` that are known, with _px and perhaps _mm after their names."""
    pieces, evidence = verdict.pieces, verdict.evidence
    if verdict.change == NOT_SEEN or pieces is None or evidence is None:
        return {}
    (before, after, least), gauged = _widths(verdict.change, pieces, evidence, views)
    pixel = np.full(len(pieces.line), 1 / views.frame.scale)
    units = {"px": (pixel, pixel), "mm": _millimetres(pieces, views, scale) if scale else None}
    row: dict[str, float] = {}
    for unit, factors in units.items():
        if not factors:
            continue
        along, across = factors[0], np.median(factors[1][gauged])
        length = np.bincount(evidence.state, pieces.length * along, len(State))
        seen = length.sum() - length[State.UNSEEN]
        added, lost = length[[State.ADDED, State.LOST]]
        added, lost = {NEW: (seen, 0), GONE: (0, seen)}.get(verdict.change, (added, lost))
        values = (
            *(seen - added, seen - lost, added - lost, verdict.least_length * along.mean()),
            *(across * np.array([before, after, after - before, least])),
            *(added, lost, length[State.WIDER], length[State.NARROWER]),
        )
        digits = 2 if unit == "px" else 4
        row |= {
            f"{name}_{unit}": round(float(value), digits) + 0.0
            for name, value in zip(FIGURES, values, strict=True)
            if np.isfinite(value)
        }
    return row
