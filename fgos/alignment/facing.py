"""Setting a wall face on, from views of it that are each only roughly so.

Two things are known. People point a camera roughly square at a wall. And a camera that is tilted
shortens the wall by just as much as its perspective implies, which with three or four views fixes
the wall by itself. How far each holds is estimated too, as a crop or a changed lens breaks the
second.
"""

from dataclasses import dataclass

import numpy as np

# In halves of a photograph's longer side, and the standard deviation of its logarithm.
FOCAL_LENGTH, FOCAL_SPREAD = 2.0, 0.5
# Standard deviations of a view's tilt and of its stretch: at first, and with little to go by.
FIRST_SPREADS, USUAL_SPREADS, USUAL_WEIGHT = (0.15, 0.02), (0.05, 0.015), 0.3
LEAST_SPREAD = 0.002
ROUNDS, MAX_STEP = 15, 0.2


@dataclass(frozen=True)
class Facing:
    matrix: np.ndarray  # (3, 3) from the plane that the views were laid in, to the wall's
    # Standard deviations of what is left: of the change in depth over one unit of the wall, and
    # of the stretch in any direction.
    tilt: float
    stretch: float


def jacobians(matrices: np.ndarray) -> np.ndarray:
    """(..., 2, 2) derivatives of (..., 3, 3) homographies at the origin."""
    scaled = matrices / matrices[..., 2:, 2:]
    return scaled[..., :2, :2] - scaled[..., :2, 2:] * scaled[..., 2:, :2]


def _levelled(views: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3, 3) to the plane on which the views are least tilted, with its origin among them."""
    # In the middle view's own coordinates the numbers are tame, and the wall is in sight.
    directions = views[:, :, 2] / np.linalg.norm(views[:, :, 2], axis=1, keepdims=True)
    matrix = np.linalg.inv(views[(directions @ directions.mean(axis=0)).argmax()])
    views = matrix @ views
    # The horizon is the line along which no view's depth changes.
    depths = np.ones(len(views))
    for _ in range(3):
        rows = (views[:, :, :2] * (np.sqrt(weights) / depths)[:, None, None]).mT.reshape(-1, 3)
        horizon = np.append(np.linalg.lstsq(rows[:, :2], -rows[:, 2])[0], 1)
        depths = np.abs(views[:, :, 2] @ horizon).clip(min=0.05)
    return np.vstack([np.eye(2, 3), horizon]) @ matrix


def _correction(unknowns: np.ndarray) -> np.ndarray:
    tilt_x, tilt_y, stretch, shear, _ = unknowns
    return np.array([[1 + stretch, shear, 0], [shear, 1 - stretch, 0], [tilt_x, tilt_y, 1]])


def _misfits(views: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
    """(2, N, 2): each view's tilt, and the stretch that no camera at that tilt would give."""
    views = _correction(unknowns) @ views
    tilts = views[:, 2, :2] / views[:, 2, 2:]
    # A camera sees the wall's two axes at right angles, and equally long.
    axes = np.linalg.inv(views)[:, :, :2] * [[1], [1], [FOCAL_LENGTH * np.exp(unknowns[4])]]
    (xx, xy), (_, yy) = np.moveaxis(axes.mT @ axes, 0, -1)
    return np.stack([np.arctan(tilts), np.column_stack([(xx - yy) / 2, xy]) / (xx + yy)[:, None]])


def face_on(views: np.ndarray, weights: np.ndarray) -> Facing:
    """The wall that (N, 3, 3) views show. ``weights`` say how surely each is face on, from 1.

    Each leads from a square of -1 to 1 to the common plane, and has a positive determinant.
    """
    views = views / np.cbrt(np.linalg.det(views))[:, None, None]
    matrix = _levelled(views, weights)
    views = matrix @ views
    unknowns, spreads = np.zeros(5), np.array(FIRST_SPREADS)
    prior = np.diag([1e-6, 1e-6, 1, 1, FOCAL_SPREAD**-2])
    for _ in range(ROUNDS):
        misfits = _misfits(views, unknowns)
        slopes = [(_misfits(views, unknowns + 1e-6 * way) - misfits) / 1e-6 for way in np.eye(5)]
        scales = (spreads[:, None] / np.sqrt(weights)).clip(min=LEAST_SPREAD)[..., None]
        rows = (np.stack(slopes, axis=-1) / scales[..., None]).reshape(2, -1, 5)
        misses = (misfits / scales).reshape(2, -1)
        covariance = np.linalg.inv((rows.mT @ rows).sum(axis=0) + prior)
        step = -covariance @ (np.einsum("kni,kn->i", rows, misses) + prior @ unknowns)
        step *= MAX_STEP / max(np.abs(step).max(), MAX_STEP)
        unknowns = unknowns + step
        # Each kind's spread is its scatter, over the equations that the unknowns have not used.
        spare = misses.shape[1] - np.einsum("kni,ij,knj->k", rows, covariance, rows)
        scatter = ((misses + rows @ step) ** 2).sum(axis=1) * spreads**2
        spreads = np.sqrt(
            (scatter + USUAL_WEIGHT * np.square(USUAL_SPREADS)) / (spare + USUAL_WEIGHT)
        )
    tilt, stretch = np.sqrt(np.diag(covariance)[:4].reshape(2, 2).mean(axis=1)).tolist()
    return Facing(_correction(unknowns) @ matrix, tilt, stretch)
