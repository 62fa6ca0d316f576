"""From the shape of a dip to the width of the gap that made it.

Blur spreads a crack's darkness but keeps its sum, which is the width times the contrast between
the surface and the crack's floor. A wide crack shows its floor. A fine one does not: a narrow
black gap then looks like a wider grey one. So every blurred gap is weighed by how well it fits and
how usual it is. Their middle is the width, and their spread is part of its uncertainty.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from .dips import MIDDLE, OFFSETS

USED = 13  # samples from the middle outwards
RATIOS = np.geomspace(0.12, 34, 54)  # of the width to the blur's sigma
SIZES = np.geomspace(0.84, 1.25, 20)  # at half depth, in the units of OFFSETS
CENTRAL = (0.2, 0.35, 0.5, 0.65, 0.8)  # quantiles: a median that does not jump
CHUNK = 64


@dataclass(frozen=True)
class Priors:
    """What is usual. tools/evaluate_widths.py fits ``rim_share`` to cracks of known width."""

    floor_spread: float = 0.15  # the inside of a crack, as a share of its surface's light
    grey_floors: float = 0.01  # how often it is not that dark: dust, or a shallow crack
    blur_px: float = 1.0
    blur_spread: float = 1.5  # of its logarithm
    misfit: float = 0.007  # of a real profile from any blurred gap, as a share of the surface
    evidence: float = 3.0  # independent samples in a profile
    rim_px: float = 0.6  # the most by which a crack's darkness exceeds its gap
    rim_share: float = 0.26  # and the share by which a fine one's does
    # What the spread leaves out, as standard deviations.
    error_px: float = 0.08
    error_share: float = 0.1  # how far the light reaches into the crack
    tone_error: float = 0.16  # of the part that is blurred, as cameras' tone curves differ


@dataclass
class Gaps:
    """(N,) each."""

    width: np.ndarray  # px
    spread: np.ndarray  # its standard deviation, px
    blur: np.ndarray  # a Gaussian's sigma, px
    contrast: np.ndarray  # 1 less the floor's share of the surface's light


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
    order = np.argsort(ratio * blur)
    blur, ratio = blur[order], ratio[order]
    shapes = gap(OFFSETS[MIDDLE : MIDDLE + USED] / blur[:, None], ratio[:, None])
    return shapes.astype(np.float32), (ratio * blur).astype(np.float32), blur.astype(np.float32)


def _fit(
    dip: np.ndarray, size: np.ndarray, noise: np.ndarray, light: np.ndarray, *, priors: Priors
) -> np.ndarray:
    shapes, width, blur = _templates()
    weight = 1 / (0.25 + 0.75 * (1 - dip) ** 2)  # the surface's texture fades inside the crack
    weight[:, 0] /= 2  # the other samples are each the mean of two
    match, power = (weight * dip) @ shapes.T, weight @ (shapes**2).T
    contrast = (match / power).clip(1e-3, 1)
    total = (weight * dip**2).sum(axis=1, keepdims=True)
    error = (total - contrast * (2 * match - contrast * power)).clip(min=0) / USED

    # Where no gap fits well, the shape says little.
    variance = noise**2 + priors.misfit**2 + 3 * error.min(axis=1, keepdims=True)
    usual_blur = np.hypot(priors.blur_px, 0.04 * size)  # a wide crack's edges are ragged too
    softness = np.log(blur * size / usual_blur) / priors.blur_spread
    cost = error * (priors.evidence / 2 / variance) + 3 * np.log1p(softness**2 / 5)
    dark = np.exp(-0.5 * ((1 - contrast) / priors.floor_spread) ** 2)
    dark *= ~light * (1 - priors.grey_floors) / (1.25 * priors.floor_spread)
    chance = np.exp(-(cost - cost.min(axis=1, keepdims=True)).clip(max=60))
    chance *= (dark + priors.grey_floors) * contrast  # the gaps are spaced by ratios, not evenly
    chance /= chance.sum(axis=1, keepdims=True)

    reached = np.cumsum(chance, axis=1)
    middle = np.mean([width[(reached < share).sum(axis=1)] for share in CENTRAL], axis=0)
    spread = np.sqrt((chance * (width - middle[:, None]) ** 2).sum(axis=1))
    lengths = np.stack([middle, spread, chance @ blur]) * size.T
    return np.vstack([lengths, (chance * contrast).sum(axis=1)])


def fit_gaps(
    dip: np.ndarray, size: np.ndarray, noise: np.ndarray, light: np.ndarray, priors: Priors
) -> Gaps:
    """The gaps behind (N, OFFSETS) dips, which are shares of the surface's light.

    ``size`` (N,) is the unit of OFFSETS in px, and ``noise`` the surface's roughness.
    """
    right, left = dip[:, MIDDLE:][:, :USED], dip[:, MIDDLE::-1][:, :USED]
    folded = (right + left) / 2
    # A lopsided dip is no clean gap, however well the mean of its two sides fits one.
    noise = np.hypot(noise, (right - left).std(axis=1))
    columns = (
        folded,
        size[:, None].astype(np.float32),
        noise[:, None].astype(np.float32),
        light[:, None],
    )
    parts = [
        _fit(*(values[start : start + CHUNK] for values in columns), priors=priors)
        for start in range(0, len(dip), CHUNK)
    ]
    return Gaps(*np.hstack(parts).astype(float))
