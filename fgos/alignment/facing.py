"""Setting a wall face on, from views of it that are each only roughly so."""

from dataclasses import dataclass

import numpy as np

LEAST_TILT = 0.005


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


def face_on(views: np.ndarray, weights: np.ndarray) -> Facing:
    """The wall on which (N, 3, 3) views are, by weight, least tilted and least stretched.

    Each leads from a square of -1 to 1 to the common plane, and has a positive determinant.
    """
    views = views / np.cbrt(np.linalg.det(views))[:, None, None]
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
    levelling = np.vstack([np.eye(2, 3), horizon])
    views = levelling @ views

    slopes = jacobians(views)
    areas = np.abs(np.linalg.det(slopes))
    shapes = slopes @ slopes.mT / areas[:, None, None]
    # A view that is far from square says little, and must not outweigh the rest.
    says = weights / np.trace(shapes, axis1=1, axis2=2) ** 2
    variances, axes = np.linalg.eigh(np.average(shapes, axis=0, weights=says))
    squaring = np.eye(3)
    squaring[:2, :2] = axes / np.sqrt(variances / np.sqrt(variances.prod())) @ axes.T

    spare = max(len(views) - 1, 1)
    tilts = (views[:, 2, :2] / views[:, 2, 2:]).clip(-0.5, 0.5)
    tilt = max(np.sqrt(weights @ np.mean(tilts**2, axis=1) / spare), LEAST_TILT)
    sides = np.linalg.svd(squaring[:2, :2] @ slopes, compute_uv=False)
    stretch = np.sqrt(weights @ (np.log(sides[:, 0] / sides[:, 1]).clip(max=1) / 2) ** 2 / spare)
    return Facing(
        squaring @ levelling @ matrix,
        float(tilt / np.sqrt(weights @ areas)),
        float(stretch / np.sqrt(weights.sum())),
    )
