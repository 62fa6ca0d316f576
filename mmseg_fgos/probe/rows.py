"""Scoring a detection as its reviewer meets it: by the rows of cracks.csv."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fgos.measurement.pieces import framed, pixels_by_piece
from fgos.measurement.regions import components
from fgos.measurement.skeleton import thin

TOLERANCE_PX = 12  # labels on whole photographs are loose


class RowCounts(NamedTuple):
    rows: int
    false_rows: int  # of whose centreline most is beyond the tolerance of any label
    matched: int  # these three are centreline pixels, as for clIoU
    missed: int
    spurious: int


def _centreline(mask: np.ndarray) -> np.ndarray:
    """(N, 2) points as (x, y)."""
    box, corner = framed(mask)
    return np.column_stack(np.divmod(thin(box), box.shape[1])[::-1]) + corner


def _near(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return KDTree(others).query(points)[0] <= TOLERANCE_PX


def count_rows(mask: np.ndarray, bridges: np.ndarray, label: np.ndarray) -> RowCounts:
    """Of a bool (H, W) mask whose pieces the (B, 2, 2) ``bridges`` join, and a bool label."""
    y, x, piece = pixels_by_piece(mask)
    flat = y * mask.shape[1] + x

    def piece_at(xy: np.ndarray) -> np.ndarray:
        return piece[np.searchsorted(flat, xy @ (1, mask.shape[1]))]

    found, labelled = _centreline(mask), _centreline(label)
    row = components(piece_at(bridges), piece.max(initial=-1) + 1)[piece_at(found)]
    true, matched = _near(found, labelled), _near(labelled, found)
    false = np.bincount(row, true) < np.bincount(row) / 2
    counts = false.size, false.sum(), matched.sum(), (~matched).sum(), (~true).sum()
    return RowCounts(*map(int, counts))


def score_rows(counts: Sequence[RowCounts]) -> dict[str, float]:
    total = RowCounts(*map(sum, zip(*counts, strict=True)))
    labelled = total.matched + total.missed
    return {
        "rows": total.rows,
        "false_rows": total.false_rows,
        "recall_12px": 100 * total.matched / max(labelled, 1),
        "clIoU_12px": 100 * total.matched / max(labelled + total.spurious, 1),
    }
