"""From the shape of a dip to the width of the gap that made it.

Blur spreads a crack's darkness but keeps its sum, which is the width times the contrast between
the surface and the crack's floor. A wide crack shows its floor. A fine one does not: a narrow
black gap then looks like a wider grey one. So every blurred gap is weighed by how well it fits and
how usual it is. Their mean is the width, and their spread is part of its uncertainty.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from .dips import MIDDLE, OFFSETS

USED = 10  # samples from the middle outwards
RATIOS = np.geomspace(0.12, 24, 60)  # of the width to the blur's sigma
SIZES = np.geomspace(0.72, 1.6, 18)  # at half depth, in the units of OFFSETS
CHUNK = 256


@dataclass(frozen=True)
class Priors:
    """What is usual. tools/evaluate_widths.py fits ``floor`` and ``error_px`` to real cracks."""

    floor: float = 0.1  # the inside of a crack, as a share of its surface's grey level
    floor_spread: float = 0.12
    grey_floors: float = 0.15  # how often it is anything else: dust, or a shallow crack
    blur_px: float = 0.8
    blur_spread: float = 0.5  # of its logarithm
    # A lens blurs light, but sharpening and resizing work on encoded values. Real hairlines
    # behave as the latter; a wide crack's edges tell which holds.
    gammas: tuple[tuple[float, float], ...] = ((1.0, 0.9), (2.2, 0.1))
    misfit: float = 0.008  # of a real profile from any blurred gap, as a share of the surface
    evidence: float = 6.0  # independent samples in a profile
    error_px: float = 0.25  # what the spread leaves out, as a standard deviation
    error_share: float = 0.05


@dataclass
class Gaps:
    """(N,) each."""

    width: np.ndarray  # px
    spread: np.ndarray  # its standard deviation, px
    contrast: np.ndarray  # 1 less the floor's share of the surface's grey level


@cache
def _templates() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Half profiles (K, USED) of blurred gaps of contrast 1, with their widths and blurs (K,)."""
    grid = np.linspace(-5, 5, 1001)
    table = [(1 + math.erf(value / math.sqrt(2))) / 2 for value in grid]

    def gap(x: np.ndarray, width: np.ndarray) -> np.ndarray:
        return np.interp(x + width / 2, grid, table) - np.interp(x - width / 2, grid, table)

    x = np.linspace(RATIOS[-1], 0, 400)
    halves = np.array([np.interp(gap(x[-1], r) / 2, gap(x, r), x) for r in RATIOS])
    blur = (SIZES / (2 * halves[:, None])).ravel()
    ratio = np.repeat(RATIOS, SIZES.size)
    shapes = gap(OFFSETS[MIDDLE : MIDDLE + USED] / blur[:, None], ratio[:, None])
    return shapes.astype(np.float32), np.float32(ratio * blur), np.float32(blur)


def _fit(
    level: np.ndarray, size: np.ndarray, noise: np.ndarray, light: np.ndarray, priors: Priors
) -> np.ndarray:
    shapes, width, blur = _templates()
    errors, floors, chances = [], [], []
    for gamma, chance in priors.gammas:
        dip = 1 - level**gamma
        # Errors count in grey levels, whichever values were blurred.
        weight = (gamma * level.clip(min=0.25) ** (gamma - 1)) ** -2
        weight[:, 0] /= 2  # the other samples are each the mean of two
        match, power = (weight * dip) @ shapes.T, weight @ (shapes**2).T
        depth = (match / power).clip(1e-3, 1)
        total = (weight * dip**2).sum(axis=1, keepdims=True)
        errors.append((total - depth * (2 * match - depth * power)).clip(min=0) / USED)
        floor = (1 - depth) ** (1 / gamma)
        usual = np.exp(-0.5 * ((floor - priors.floor) / priors.floor_spread) ** 2)
        usual *= (1 - priors.grey_floors) / (2 * priors.floor_spread) * ~light
        density = (usual + priors.grey_floors) * floor.clip(min=0.15) ** (1 - gamma) / gamma
        floors.append(floor)
        chances.append(chance * density * depth * (1 if gamma == 1 else ~light))
    error, floor, chance = (np.stack(values, axis=1) for values in (errors, floors, chances))

    # Where no gap fits well, the shape says little.
    variance = noise**2 + priors.misfit**2 + error.min(axis=(1, 2))[:, None]
    sharpness = np.log(blur * size / priors.blur_px) / priors.blur_spread
    cost = (
        error * (priors.evidence / 2 / variance)[:, None] + 3 * np.log1p(sharpness**2 / 5)[:, None]
    )
    chance = chance * np.exp(-(cost - cost.min(axis=(1, 2), keepdims=True)).clip(max=60))
    chance /= chance.sum(axis=(1, 2), keepdims=True)
    of_width = chance.sum(axis=1)
    mean = of_width @ width
    spread = np.sqrt((of_width @ width**2 - mean**2).clip(min=0))
    return np.stack([mean * size[:, 0], spread * size[:, 0], 1 - (chance * floor).sum(axis=(1, 2))])


def fit_gaps(
    dip: np.ndarray, size: np.ndarray, noise: np.ndarray, light: np.ndarray, priors: Priors
) -> Gaps:
    """The gaps behind (N, OFFSETS) dips, which are shares of the surface's grey level.

    ``size`` (N,) is the unit of OFFSETS in px, and ``noise`` the surface's roughness.
    """
    level = (1 - (dip[:, MIDDLE:] + dip[:, MIDDLE::-1])[:, :USED] / 2).clip(min=0)
    columns = (level, size[:, None].astype(np.float32), noise[:, None], light[:, None])
    parts = [
        _fit(*(values[start : start + CHUNK] for values in columns), priors)
        for start in range(0, len(dip), CHUNK)
    ]
    return Gaps(*np.hstack(parts).astype(float))
