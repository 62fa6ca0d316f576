"""The size at which predictions meet labels, as ``--resolution`` and result files spell it."""

import re

from ..errors import FGOSError
from ..io.decoding import Size

RESOLUTION_HELP = "a side such as 512, WIDTHxHEIGHT, or native for each label's own size"
_LONGEST = 8192


def parse_resolution(text: str) -> Size | None:
    """The (height, width) that ``"512"`` or ``"544x384"`` means; None for ``"native"``."""
    if text == "native":
        return None
    if re.fullmatch(r"[0-9]{1,5}([xX×][0-9]{1,5})?", text):
        sides = [int(side) for side in re.findall(r"[0-9]+", text)]
        if all(1 <= side <= _LONGEST for side in sides):
            return sides[-1], sides[0]
    raise FGOSError(
        f"The resolution is {text!r}. Give {RESOLUTION_HELP}; a side is 1 to {_LONGEST} pixels."
    )


def resolution_name(size: Size | None) -> str:
    if size is None:
        return "native"
    height, width = size
    return str(height) if height == width else f"{width}x{height}"
