"""A verdict's lengths and widths, in pixels and in millimetres."""

import numpy as np

from .evidence import State
from .readings import Readings
from .verdicts import GONE, GROWN, NARROWED, NEW, NOT_SEEN, Verdict

LENGTHS = ("length_before", "length_after", "length_change", "length_detectable")
WIDTHS = ("width_before", "width_after", "width_change", "width_detectable")
STRETCHES = ("length_added", "length_lost", "length_wider", "length_narrower")
AMOUNTS = (*LENGTHS, *WIDTHS, *STRETCHES)


def _widths(change: str, readings: Readings, across: np.ndarray) -> tuple[float, float, float]:
    """Before, after and the smallest detectable change, with (N,) units to a px."""
    widths = readings.width * across
    if change in (NEW, GONE):
        which = readings.state == (State.ADDED if change == NEW else State.LOST)
        width = np.median(widths[which])
        least = width * np.median(readings.faintest[which])
        return (0, width, least) if change == NEW else (width, 0, least)

    changed = {GROWN: State.WIDER, NARROWED: State.NARROWER}.get(change, -1)
    which = readings.state == changed
    if not which.any():
        which = np.isfinite(readings.ratio)
    if not which.any():
        return np.nan, np.nan, np.nan
    # One photograph gives the width, and the pair its ratio, which is known far better.
    width = np.median(widths[which])
    ratio, limit = np.median(readings.ratio[which]), np.median(readings.limit[which])
    read_later = (readings.state[which] == State.WIDER).all()
    before = width / np.exp(ratio) if read_later else width
    least = -np.expm1(-limit) if ratio < 0 else np.expm1(limit)
    return before, before * np.exp(ratio), before * least


def _in_unit(verdict: Verdict, readings: Readings, sizes: np.ndarray) -> tuple[float, ...]:
    """The ``AMOUNTS``, with (N, 2) units to a px along the segments and across them."""
    along, across = sizes.T
    length = np.bincount(readings.state, readings.length * along, len(State))
    seen = length.sum() - length[State.UNSEEN]
    added, lost = length[[State.ADDED, State.LOST]]
    added, lost = {NEW: (seen, 0), GONE: (0, seen)}.get(verdict.change, (added, lost))
    before, after, least = _widths(verdict.change, readings, across)
    return (
        *(seen - added, seen - lost, added - lost, verdict.least_length * along.mean()),
        *(before, after, after - before, least),
        *(added, lost, length[State.WIDER], length[State.NARROWER]),
    )


def amounts(verdict: Verdict, readings: Readings, pixel: float = 1) -> dict[str, float]:
    """The ``AMOUNTS`` that are known, as _px of this size and perhaps as _mm."""
    if verdict.change == NOT_SEEN:
        return {}
    units = [("px", np.full((len(readings), 2), 1 / pixel), 2)]
    if np.isfinite(readings.mm_per_px).all():
        units.append(("mm", readings.mm_per_px, 4))
    return {
        f"{name}_{unit}": round(float(value), digits) + 0.0
        for unit, sizes, digits in units
        for name, value in zip(AMOUNTS, _in_unit(verdict, readings, sizes), strict=True)
        if np.isfinite(value)
    }
