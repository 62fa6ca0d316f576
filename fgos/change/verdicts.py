"""From the readings of its segments to one verdict on a crack."""

from dataclasses import dataclass

import numpy as np

from .cover import Cover
from .evidence import State
from .readings import Readings

NEW, GROWN, NARROWED, GONE = "new", "grown", "narrowed", "gone"
UNCHANGED, NOT_SEEN = "no detectable change", "not seen"
CHANGED = (NEW, GROWN, NARROWED, GONE)
CHANGES = (*CHANGED, UNCHANGED, NOT_SEEN)

# A crack has come or gone as a whole if this share of what could be judged has.
WHOLE = 0.7
# It is not seen if less than this share of it could be judged.
MIN_JUDGED = 0.25
# A long crack collects stray stretches, so its length must change by this share, or of the picture.
LENGTH_SHARE, PICTURE_SHARE = 0.05, 0.025

OUTSIDE = "Outside the other photograph."
REASONS = {
    Cover.HIDDEN: "Hidden in one photograph.",
    Cover.UNALIGNED: "Beyond the surface that could be aligned.",
    Cover.OUTSIDE: OUTSIDE,
}
FAINT = "Too faint or too short to judge."


@dataclass(frozen=True)
class Verdict:
    change: str
    note: str = ""
    judged: float = 0  # the share of its length
    least_length: float = 0  # the smallest change of length that counts, in the readings' px


def _why_unjudged(readings: Readings, whole: float) -> str:
    unseen = readings.state == State.UNSEEN
    why = np.bincount(readings.cover[unseen], readings.length[unseen], len(Cover))
    why[Cover.OUTSIDE] += max(0, whole - readings.length.sum())
    unclear = readings.length[readings.state == State.UNCLEAR].sum()
    return REASONS[Cover(int(why.argmax()))] if why.max() > unclear else FAINT


def decide(readings: Readings, found: tuple[bool, bool], whole: float) -> Verdict:
    """On a crack ``whole`` px long. ``found`` says which visits' masks have it."""
    length = np.bincount(readings.state, readings.length, len(State))
    shared = length[[State.SAME, State.WIDER, State.NARROWER]].sum()
    added, lost = length[State.ADDED], length[State.LOST]
    judged = shared + added + lost
    share = min(1, judged / max(whole, length.sum(), 1e-9))
    # A close-up sees a shorter stretch come or go than an overview does.
    came_or_went = np.isin(readings.state, (State.ADDED, State.LOST))
    telling = readings[came_or_went] if came_or_went.any() else readings
    shortest = float(np.median(telling.shortest))
    least = max(shortest, min(LENGTH_SHARE * shared, PICTURE_SHARE * np.median(telling.side)))
    altered = readings.length[readings.cover == Cover.ALTERED].sum() > length.sum() / 4

    reason = _why_unjudged(readings, whole)
    partly = f"In part: {reason[0].lower()}{reason[1:]}" if share < 0.85 else ""

    enough = judged >= MIN_JUDGED * length.sum()
    for change, moved in ((NEW, added), (GONE, lost)):
        # A short crack that has run on is no new one, if the earlier visit found it.
        if moved > WHOLE * judged and not (change == NEW and found[0] and shared >= shortest):
            least = 2 * shortest
            if not enough or moved < least:
                return Verdict(NOT_SEEN, reason, share, least)
            resurfaced = "The surface there looks repaired or painted." if altered else ""
            return Verdict(change, resurfaced or partly, share, least)

    wider, narrower = length[State.WIDER] > 0, length[State.NARROWER] > 0
    signs = [
        (GROWN, "Longer.", added >= least),
        (GROWN, "Wider.", wider),
        (NARROWED, "Narrower in part." if wider else "Narrower.", narrower),
        (NARROWED, "Closed or sealed in part.", lost >= least),
    ]
    if changes := [(change, words) for change, words, holds in signs if holds]:
        note = " ".join(words for _, words in changes)
        return Verdict(changes[0][0], f"{note} {partly}".strip(), share, least)
    if share < MIN_JUDGED and not (all(found) and reason == FAINT):
        return Verdict(NOT_SEEN, reason, share, least)
    if np.isnan(readings.limit).all():
        partly = "Too faint, too short or too differently lit to compare its width."
    return Verdict(UNCHANGED, partly, share, least)
