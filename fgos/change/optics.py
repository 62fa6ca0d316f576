"""How much more blurred one photograph is than the other.

The same texture is in both, so the ratio of their spectra is the ratio of the two cameras' transfer
functions. It is fitted as a gain times a Gaussian, place by place and for each direction, since
focus varies over an oblique view and a shaken camera blurs one way.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

TILE_PX = 64
TILES_POOLED = 12
# Cycles a pixel. Lower frequencies follow the light, and higher ones hold mostly noise.
BANDS = np.array([0.025, 0.05, 0.075, 0.1, 0.14, 0.18, 0.24])
DIRECTIONS = 4
MIN_COHERENCE = 0.3


def _bins() -> tuple[np.ndarray, np.ndarray]:
    """(frequencies, bins) means over a tile's spectrum, and each bin's (1, xx, 2xy, yy) terms."""
    fx, fy = (f.ravel() for f in np.meshgrid(fft.rfftfreq(TILE_PX), fft.fftfreq(TILE_PX)))
    band = np.digitize(np.hypot(fx, fy), BANDS) - 1
    direction = np.round(np.arctan2(fy, fx) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    members = (band * DIRECTIONS + direction)[:, None] == np.arange((len(BANDS) - 1) * DIRECTIONS)
    means = (members / members.sum(axis=0)).astype(np.float32)
    spread = -2 * np.pi**2 * np.column_stack([fx * fx, 2 * fx * fy, fy * fy])
    return means, np.column_stack([np.ones(means.shape[1]), means.T @ spread])


def _spectra(grey: np.ndarray, corners: np.ndarray, windows: np.ndarray) -> np.ndarray:
    tiles = np.stack([grey[y : y + TILE_PX, x : x + TILE_PX] for x, y in corners])
    log = np.log(tiles.astype(np.float32) + 4)
    log -= (log * windows).sum((1, 2), keepdims=True) / windows.sum((1, 2), keepdims=True)
    return fft.rfft2(log * windows).reshape(len(corners), -1)


def added_blur(
    before: np.ndarray, after: np.ndarray, surface: np.ndarray, xy: np.ndarray, normal: np.ndarray
) -> np.ndarray:
    """(N,) px²: the variance that blurs one aligned uint8 (H, W) picture into the other.

    It is taken at (N, 2) points along unit normals, and is negative where ``after`` is sharper.
    ``surface`` (H, W) is true where both show the same uncracked surface.
    """
    step = TILE_PX // 2 if min(before.shape) < 12 * TILE_PX else TILE_PX
    corners = np.mgrid[
        : before.shape[1] - TILE_PX + 1 : step, : before.shape[0] - TILE_PX + 1 : step
    ]
    corners = corners.reshape(2, -1).T
    clear = [surface[y : y + TILE_PX : 4, x : x + TILE_PX : 4].mean() > 0.7 for x, y in corners]
    corners = corners[clear]
    if not len(corners) or not len(xy):
        return np.zeros(len(xy))
    count = min(TILES_POOLED * (TILE_PX // step) ** 2, len(corners))
    cells, cell = np.unique(xy // TILE_PX, axis=0, return_inverse=True)
    near = KDTree(corners).query(cells * TILE_PX, range(1, count + 1))[1]
    used, near = np.unique(near, return_inverse=True)
    corners, near = corners[used], near.reshape(len(cells), count)

    windows = np.stack([surface[y : y + TILE_PX, x : x + TILE_PX] for x, y in corners])
    windows = ndimage.gaussian_filter(windows.astype(np.float32), (0, 2, 2)).clip(0.5) * 2 - 1
    windows *= np.outer(*[np.hanning(TILE_PX).astype(np.float32) ** 0.5] * 2)
    first, second = _spectra(before, corners, windows), _spectra(after, corners, windows)
    means, terms = _bins()
    powers = np.stack([abs(first) ** 2 @ means, abs(second) ** 2 @ means]) + 1e-9
    shared = abs((first * second.conj()) @ means)
    # One vote a tile, or a single blowhole with its shadow would speak for all.
    total = np.sqrt(powers.prod(axis=0)).sum(axis=1, keepdims=True)
    powers, shared = (powers / total)[:, near].sum(axis=2), (shared / total)[near].sum(axis=1)

    coherence = (shared**2 / powers.prod(axis=0)).clip(max=0.97)
    weight = (coherence - MIN_COHERENCE).clip(0) / (1 - coherence)
    ratio = np.log(powers[1] / powers[0]) / 2
    # Without evidence the optics are equal, and blur is the same in all directions.
    prior = np.diag([0.05, 2e-4, 5e-3, 2e-4]) + 3e-3 * np.outer([0, 1, 0, -1], [0, 1, 0, -1])
    normal_matrix = np.einsum("cb,bi,bj->cij", weight, terms, terms) + prior
    fit = np.linalg.solve(normal_matrix, ((weight * ratio) @ terms)[..., None])[cell.ravel(), :, 0]
    nx, ny = normal.T
    return fit[:, 1] * nx * nx + 2 * fit[:, 2] * nx * ny + fit[:, 3] * ny * ny
