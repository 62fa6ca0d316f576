"""Joining the fragments of one crack across short gaps, where the photograph shows it go on."""

from itertools import pairwise

import cv2
import numpy as np

from ..io.sources import Source
from ..measurement.pieces import framed, pixels_by_piece
from ..measurement.skeleton import trace
from ..measurement.tracing import draw_centreline

HEADING_PX = 10  # an end points the way of this much of its branch
MIN_ALIGNMENT = 0.7  # the cosine between that way and the gap
ASIDE_PX = 8  # the surface beside a gap is sampled this far out
# A bridge must be this dark against the fragments' own ends, and against the darkest way
# through the plain surface beside it, which any texture offers.
MIN_DEPTH, MIN_LEAD = 0.35, 1.6


def _ends(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The free ends of the skeleton: (N, 2) points, (N, 2) unit headings and (N,) radii."""
    box, corner = framed(mask)
    lines = trace(box)
    if not lines.branch.size:
        return np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0)
    inward = np.minimum(lines.last - lines.first, HEADING_PX)
    tips, roots = np.r_[lines.first, lines.last], np.r_[lines.first + inward, lines.last - inward]
    free = lines.degree[tips] == 1
    tips, roots = tips[free], roots[free]
    heading = lines.xy[tips] - lines.xy[roots]
    heading /= np.maximum(np.hypot(*heading.T), 1e-6)[:, None]
    return lines.xy[tips] + corner, heading, lines.radius[roots]


def _scores(strip: np.ndarray, pinned: bool) -> np.ndarray:
    """(steps, side + 2): the most darkness on a way down to each place, by single sidesteps."""
    steps, side = strip.shape
    score = np.full((steps, side + 2), -np.inf)
    score[:, 1:-1] = strip
    if pinned:
        score[0, abs(np.arange(side + 2) - side // 2 - 1) > 1] = -np.inf
    for before, row in pairwise(score):
        row[1:-1] += np.maximum(np.maximum(before[:-2], before[2:]), before[1:-1])
    return score


def _darkest_way(strip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column in each row of a strip, from middle to middle, and the darkness there."""
    way = [strip.shape[1] // 2 + 1]
    for row in _scores(strip, pinned=True)[-2::-1].tolist():
        way.append(max(range(way[-1] - 1, way[-1] + 2), key=row.__getitem__))
    columns = np.array(way[::-1]) - 1
    return columns, strip[np.arange(len(strip)), columns]


def _bridge(
    rows: np.ndarray, start: np.ndarray, end: np.ndarray, heading: np.ndarray
) -> np.ndarray | None:
    """(N, 2) points between two places in uint8 (h, W, 3) rows, if a dark line runs there."""
    length = np.hypot(*(end - start))
    normal = (end - start)[::-1] * (1, -1) / length
    behind = start - np.outer(np.arange(HEADING_PX, 0, -1), heading)
    spine = np.concatenate([behind, np.linspace(start, end, int(length) + 2)])
    places = spine[:, None] + np.outer(np.arange(-3 * ASIDE_PX, 3 * ASIDE_PX + 1), normal)
    low = np.floor(places.min(axis=(0, 1))).clip(0).astype(int)
    high = np.ceil(places.max(axis=(0, 1))).astype(int) + 2
    grey = cv2.cvtColor(rows[low[1] : high[1], low[0] : high[0]], cv2.COLOR_RGB2GRAY)
    x, y = (places - low).astype(np.float32).transpose(2, 0, 1)
    strip = cv2.remap(grey.astype("f"), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Dark against both sides, so that the edge of a shadow is no line.
    darkness = cv2.morphologyEx(strip, cv2.MORPH_BLACKHAT, np.ones((1, 11), np.uint8))
    left, middle, right = (
        darkness[:, centre - ASIDE_PX // 2 : centre + ASIDE_PX // 2 + 1]
        for centre in (ASIDE_PX, 3 * ASIDE_PX, 5 * ASIDE_PX)
    )
    columns, found = _darkest_way(middle[HEADING_PX:])
    crack = np.median(middle[:HEADING_PX].max(axis=1))
    if np.quantile(found, 0.3) <= MIN_DEPTH * crack:
        return None
    beside = np.mean([_scores(part[HEADING_PX:], False)[-1].max() for part in (left, right)])
    if found.sum() <= MIN_LEAD * beside:
        return None
    return spine[HEADING_PX:] + np.outer(columns - ASIDE_PX // 2, normal)


def join_fragments(mask: np.ndarray, source: Source, max_gap_px: float) -> np.ndarray:
    """A bool (H, W) mask with bridges from each free end to another piece ahead of it."""
    y, x, piece = pixels_by_piece(mask)
    if not piece.any():
        return mask
    joined, read_rows = mask.copy(), source.reader(source.size)
    pixels, flat, bridged = np.column_stack([x, y]), y * mask.shape[1] + x, set()
    for tip, heading, radius in zip(*_ends(mask), strict=True):
        own = piece[np.searchsorted(flat, int(tip[1] * mask.shape[1] + tip[0]))]
        band = slice(
            *np.searchsorted(y, np.ceil([tip[1] - max_gap_px, tip[1] + max_gap_px]).astype(int))
        )
        near = band.start + np.flatnonzero(
            (abs(x[band] - tip[0]) <= max_gap_px) & (piece[band] != own)
        )
        gap = np.hypot(*(pixels[near] - tip).T)
        ahead = (gap <= max_gap_px) & ((pixels[near] - tip) @ heading >= MIN_ALIGNMENT * gap)
        if not ahead.any():
            continue
        target = near[ahead][gap[ahead].argmin()]
        if (pair := frozenset((own, piece[target]))) in bridged:
            continue
        reach = int(max_gap_px) + 3 * ASIDE_PX + HEADING_PX
        top = max(int(tip[1]) - reach, 0)
        rows = read_rows(top, min(int(tip[1]) + reach, mask.shape[0]))
        way = _bridge(rows, tip - (0, top), pixels[target] - (0, top), heading)
        if way is not None:
            way = np.vstack([tip, way[2:-1:3] + (0, top), pixels[target]])
            draw_centreline(joined, way, min(2 * radius, 3))
            bridged.add(pair)
    source.clear_missing(joined)
    return joined
