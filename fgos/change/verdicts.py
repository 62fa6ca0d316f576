"""From the evidence of its pieces to one verdict on each crack."""

from dataclasses import dataclass, field

import numpy as np

from .cover import Cover
from .evidence import Evidence, State, examine
from .pieces import Pieces, arc, cut_pieces, find_twins, identify, merge_twins
from .views import Sighting, Views

NEW, GROWN, NARROWED, GONE = "new", "grown", "narrowed", "gone"
UNCHANGED, NOT_SEEN = "no detectable change", "not seen"
CHANGES = (NEW, GROWN, NARROWED, GONE, UNCHANGED, NOT_SEEN)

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
    """On one crack. Lengths are in px of the frame."""

    numbers: tuple[list[int], list[int]]  # what each visit calls it
    change: str
    note: str = ""
    judged: float = 0  # the share of its length
    least_length: float = 0  # the smallest change of length that counts
    pieces: Pieces | None = field(default=None, repr=False)
    evidence: Evidence | None = field(default=None, repr=False)


def _decide(
    pieces: Pieces, evidence: Evidence, found: tuple[bool, bool], whole: float, side: int
) -> tuple[str, str, float, float]:
    """The change, a note, the share judged and the least length, for a crack ``whole`` px long.

    ``found`` says which visits' masks have it. ``side`` is the frame's longer one.
    """
    length = np.bincount(evidence.state, pieces.length, len(State))
    shared = length[[State.SAME, State.WIDER, State.NARROWER]].sum()
    added, lost = length[State.ADDED], length[State.LOST]
    judged = shared + added + lost
    share = min(1, judged / max(whole, length.sum(), 1))
    shortest = float(np.median(evidence.shortest))
    least = max(shortest, min(LENGTH_SHARE * shared, PICTURE_SHARE * side))
    altered = pieces.length[evidence.cover == Cover.ALTERED].sum() > length.sum() / 4

    unseen = evidence.state == State.UNSEEN
    why = np.bincount(evidence.cover[unseen], pieces.length[unseen], len(Cover))
    why[Cover.OUTSIDE] += max(0, whole - length.sum())
    reason = REASONS[Cover(int(why.argmax()))] if why.max() > length[State.UNCLEAR] else FAINT
    partly = f"In part: {reason[0].lower()}{reason[1:]}" if share < 0.85 else ""

    enough = judged >= MIN_JUDGED * length.sum()
    for change, moved in ((NEW, added), (GONE, lost)):
        # A short crack that has run on is no new one, if the earlier visit found it.
        if moved > WHOLE * judged and not (change == NEW and found[0] and shared >= shortest):
            least = 2 * shortest
            if not enough or moved < least:
                return NOT_SEEN, reason, share, least
            resurfaced = "The surface there looks repaired or painted." if altered else ""
            return change, resurfaced or partly, share, least

    signs = [
        (GROWN, "Longer.", added >= least),
        (GROWN, "Wider.", length[State.WIDER] > 0),
        (
            NARROWED,
            "Narrower in part." if length[State.WIDER] else "Narrower.",
            length[State.NARROWER] > 0,
        ),
        (NARROWED, "Closed or sealed in part.", lost >= least),
    ]
    if changes := [(change, words) for change, words, holds in signs if holds]:
        note = " ".join(words for _, words in changes)
        return changes[0][0], f"{note} {partly}".strip(), share, least
    if share < MIN_JUDGED and not (all(found) and reason == FAINT):
        return NOT_SEEN, reason, share, least
    if np.isnan(evidence.limit).all():
        partly = "Too faint or too short to compare its width."
    return UNCHANGED, partly, share, least


def judge(before: Sighting, after: Sighting, views: Views) -> list[Verdict]:
    """A verdict for every crack of either photograph."""
    every = cut_pieces(before, after, views)
    sightings, verdicts = (before, after), []

    def whole_length(visit: int, numbers: list[int]) -> float:
        lines = (line for number in numbers for line in sightings[visit].cracks[number])
        return sum(arc(line)[-1] for line in lines) * views.frame.scale / views.zoom**visit

    if len(every.visit):
        twins = find_twins(every)
        identity = identify(every, twins)
        pieces, kept = merge_twins(every, twins)
        evidence = examine(views, pieces, identity[kept])
        for crack in np.unique(identity):
            first, second = (
                np.unique(every.crack[(identity == crack) & (every.visit == visit)]).tolist()
                for visit in (0, 1)
            )
            own = identity[kept] == crack
            if not own.any():  # it lies wholly on several earlier cracks, and mainly on none
                own = np.isin(np.flatnonzero(kept), twins[identity == crack])
            whole = whole_length(0, first) if first else whole_length(1, second)
            part = pieces[own], evidence[own]
            decided = _decide(*part, (bool(first), bool(second)), whole, max(views.frame.shape))
            verdicts.append(Verdict((first, second), *decided, *part))

    for visit, sighting in enumerate(sightings):
        for number in sorted(sighting.cracks.keys() - set(every.crack[every.visit == visit])):
            verdicts.append(Verdict(([], [number]) if visit else ([number], []), NOT_SEEN, OUTSIDE))
    return verdicts
