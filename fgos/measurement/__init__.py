"""Skeletons, centrelines, widths and calibration."""

from .crack import WIDTH_COLUMNS, WIDTH_FLAGS, Crack
from .grouping import group_pieces
from .measurement import measure_mask
from .on_plane import millimetres
from .pieces import remove_specks
from .reading import Reading, width_at
from .tracing import Trace, draw_centreline, trace_crack
from .widths import Widths, widths_along

__all__ = [
    "WIDTH_COLUMNS",
    "WIDTH_FLAGS",
    "Crack",
    "Reading",
    "Trace",
    "Widths",
    "draw_centreline",
    "group_pieces",
    "measure_mask",
    "millimetres",
    "remove_specks",
    "trace_crack",
    "width_at",
    "widths_along",
]
