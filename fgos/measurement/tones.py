"""Between a photograph's grey levels and the light that made them.

A lens blurs light, and keeps its sum, so only in light does a crack's darkness stay the same at
any focus and distance. A camera does not store plain sRGB: it adds contrast to the middle tones
and squeezes the bright ones. So a pale wall gives far more light than its grey level suggests.
"""

import numpy as np

# Light grows as a power of the grey level: the first in the shadows, rising to the second at white.
DARK_GAMMA, WHITE_GAMMA = 1.5, 3.8
WHITE = 10_000.0  # the unit is such that 1 is as good as black

_GREYS = np.arange(256)
_RISE = (WHITE_GAMMA - DARK_GAMMA) * ((_GREYS / 255) ** 3 - 1) / 3
_OF_DARK_LINE = WHITE * (_GREYS / 255) ** DARK_GAMMA * np.exp(_RISE)
# How bright a pale line's filling is cannot be known, so its plain negative serves as well as any.
_OF_PALE_LINE = WHITE * (1 - _GREYS / 255)
_TABLE = np.concatenate([_OF_DARK_LINE, _OF_PALE_LINE]).astype(np.float32)


def to_light(grey: np.ndarray, pale: np.ndarray) -> np.ndarray:
    """(N, K) whole grey levels as light. Rows that cross a ``pale`` (N,) line become negatives."""
    return _TABLE.take(grey.astype(np.intp) + 256 * pale[:, None])


def to_grey(light: np.ndarray, pale: np.ndarray) -> np.ndarray:
    """The inverse of ``to_light``, for arrays that broadcast."""
    return np.where(pale, 255 * (1 - light / WHITE), np.interp(light, _OF_DARK_LINE, _GREYS))
