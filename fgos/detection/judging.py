"""From a score for each pixel of a mask to its cracks, and to what is only doubtful."""

import math
from typing import NamedTuple

import numpy as np

from ..io.sources import Source
from ..measurement.grouping import group_pieces
from ..measurement.pieces import remove_specks

# Lengths are shares of the picture's diagonal, which counts as no less or more than this.
DIAGONAL_PX = (320, 8000)
SHORT_SHARE = 0.05  # a lone mark below it is doubtful
# However short, a gap this wide is no scratch, unless it is nearly as wide as it is long.
WIDE_PX, MIN_SLENDERNESS = 10, 2
SUREST = 4  # logits; no place gives more evidence than this


class Limits(NamedTuple):
    cut: float  # the logit under which a stretch is no crack
    credit: float  # the logit above which it is evidence of one
    evidence: float  # how much a crack needs: logits above ``credit``, times the diagonal's share


class Scores(NamedTuple):
    """(M,) pixels of a mask, and the logit that each belongs to a crack."""

    y: np.ndarray
    x: np.ndarray
    logit: np.ndarray


class Verdict(NamedTuple):
    cracks: np.ndarray  # bool (H, W)
    bridges: np.ndarray  # as in ``Groups``


def diagonal(size: tuple[int, ...]) -> float:
    return float(np.clip(math.hypot(*size), *DIAGONAL_PX))


def judge(
    mask: np.ndarray, scores: Scores, source: Source, limits: Limits, min_area: int
) -> Verdict:
    """The cracks in a bool (H, W) mask.

    What is surely no crack is cut away first, since a crack often runs into a joint. The rest is
    grouped. A group stays if it is no short lone mark, and gathers enough evidence along its way.
    """
    rejected = mask.copy()
    rejected[scores.y, scores.x] = scores.logit < limits.cut
    # The crumbs that a cut leaves on either side go to the other.
    cracks = remove_specks(mask ^ remove_specks(rejected, min_area), min_area)
    groups = group_pieces(cracks, source)
    length, width = groups.length_px, groups.width_px

    counted = cracks[scores.y, scores.x]
    y, x, logit = (values[counted] for values in scores)
    group = groups.group[
        np.searchsorted(groups.y * mask.shape[1] + groups.x, y * mask.shape[1] + x)
    ]
    evidence = np.bincount(group, (logit - limits.credit).clip(0, SUREST), length.size)
    evidence = evidence / np.minimum(width, WIDE_PX)  # by length, but a wide gap counts for more

    shortest, least = np.multiply((SHORT_SHARE, limits.evidence), diagonal(mask.shape))
    wide = (width >= WIDE_PX) & (length >= MIN_SLENDERNESS * width)
    stays = (wide | (length >= shortest)) & (evidence >= least)
    cracks[groups.y, groups.x] = stays[groups.group]
    x, y = groups.bridges[:, 0].T
    return Verdict(cracks, groups.bridges[cracks[y, x]])
