"""The orthonormal Haar transform, on channels-last maps.

The bands are LL, LH, HL and HH: PyWavelets' cA, cH, cV and cD. A horizontal line lights LH.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .constants import constant, table


@table
def _signs() -> np.ndarray:
    """How each band sums a 2×2 cell, read row by row. The matrix is its own inverse."""
    pair = np.array([[1, 1], [1, -1]], np.float32)
    return np.kron(pair, pair)[[0, 2, 1, 3]] / 2


def _mix(cells: Tensor) -> Tensor:
    """Apply the 4×4 transform along axis 1 of (batch, 4, n)."""
    return constant(_signs, cells.device).to(cells.dtype) @ cells


def _pad_to_even(x: Tensor) -> Tensor:
    """Repeat the last row or column of (batch, height, width, channels) where that is odd."""
    if x.shape[1] % 2:
        x = torch.cat([x, x[:, -1:]], 1)
    if x.shape[2] % 2:
        x = torch.cat([x, x[:, :, -1:]], 2)
    return x


def dwt(x: Tensor) -> Tensor:
    """Split (batch, H, W, channels) into bands (batch, 4, ⌈H/2⌉, ⌈W/2⌉, channels)."""
    x = _pad_to_even(x)
    batch, height, width, channels = x.shape[0], x.shape[1] // 2, x.shape[2] // 2, x.shape[3]
    cells = x.reshape(batch, height, 2, width, 2, channels).permute(0, 2, 4, 1, 3, 5)
    cells = cells.reshape(batch, 4, height * width * channels)
    return _mix(cells).view(batch, 4, height, width, channels)


def idwt(bands: Tensor, size: tuple[int, int] | None = None) -> Tensor:
    """Invert :func:`dwt`. ``size`` is the original (H, W), needed where that was odd."""
    batch, _, height, width, channels = bands.shape
    cells = _mix(bands.flatten(2)).view(batch, 2, 2, height, width, channels)
    x = cells.permute(0, 3, 1, 4, 2, 5).reshape(batch, 2 * height, 2 * width, channels)
    return x if size is None else _crop(x, *size)


def _crop(x: Tensor, height: int, width: int) -> Tensor:
    # Even a slice that keeps everything costs a copy in the backward pass.
    return x if x.shape[1:3] == (height, width) else x[:, :height, :width]


def low_and_detail(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return LL and LH + HL + HH without forming the three detail bands."""
    maps = _pad_to_even(x).permute(0, 3, 1, 2)
    low, corner = (F.avg_pool2d(maps, side, 2).permute(0, 2, 3, 1) * 2 for side in (2, 1))
    return low, corner - low


def _repeat(x: Tensor, like: Tensor) -> Tensor:
    """Give each pixel of ``like`` the value of its cell in ``x``."""
    doubled = F.interpolate(x.permute(0, 3, 1, 2), scale_factor=2.0).permute(0, 2, 3, 1)
    return _crop(doubled, like.shape[1], like.shape[2])


def merge_residual(x: Tensor, low: Tensor, new_low: Tensor, gate: Tensor | None) -> Tensor:
    """Return ``x + idwt(new_low, gate * HF)``, where ``low`` and HF are the bands of ``x``.

    The detail in a cell is ``x - low / 2``, so the detail bands are never needed.
    ``gate`` is (batch, ⌈H/2⌉, ⌈W/2⌉, 1); None leaves the detail as it is.
    """
    if gate is None:
        return torch.add(_repeat((new_low - low) * 0.5, x), x, alpha=2)
    return torch.addcmul(_repeat((new_low - gate * low) * 0.5, x), x, _repeat(1 + gate, x))
