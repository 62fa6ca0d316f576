"""Telling a photograph that was saved again, or turned, from another one under its name."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size
from ..io.images import fit, read_image, resize_image
from ..io.sources import Photograph, Source

SIDE_PX = 512
# No pixel of a small copy moves this far by compression, and a hairline that is new moves further.
MOST_LEVELS = 12


def quarter_turns(preview: Path, size: Size, photograph: Source | None) -> int | None:
    """How far the photograph is turned against the earlier one of (H, W); None if it is another."""
    if not isinstance(photograph, Photograph):
        return None
    with suppress(FGOSError):
        small = fit(size, min(SIDE_PX, max(size) // 2 + 1))
        before = resize_image(read_image(preview), small).astype(int)
        for turns in range(4):
            turned = np.rot90(photograph.pixels, turns)
            if turned.shape[:2] == size:
                now = resize_image(np.ascontiguousarray(turned), small)
                if np.abs(before - now).max() <= MOST_LEVELS:
                    return turns
    return None
