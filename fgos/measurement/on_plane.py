"""A crack's figures on the wall, where each pixel may have a size of its own."""

import numpy as np

from .crack import WIDTHS, Crack
from .plane import Plane
from .stations import quantiles
from .stretches import Stretches


def millimetres(crack: Crack, plane: Plane) -> dict[str, float | None]:
    """The crack's ``*_mm`` columns; none at all if it lies beyond what the plane covers."""
    stretches = Stretches.of(crack)
    xy, tangent, length, width = stretches.xy, stretches.tangent, stretches.length, stretches.width
    if not plane.covers(xy).all():
        return {}
    along, area, across = plane.mm_per_px, plane.mm_per_px**2, np.full(3, plane.mm_per_px)
    if not plane.uniform:
        lengths = length * plane.mm_per_px_at(xy, tangent)
        widths = width * plane.mm_per_px_across(xy, tangent)
        along = lengths.sum() / length.sum()
        area = np.average(plane.mm_per_px_at(xy) ** 2, weights=length)
        one = np.zeros(len(xy), int)
        across = (quantiles(widths, lengths, one) / quantiles(width, length, one))[:, 0]

    errors = plane.relative_error(xy)
    usual_error = np.average(errors, weights=length)
    widest_error = max(usual_error, errors[width >= np.quantile(width, 0.95)].mean())
    figures = {
        "length_mm": crack.length_px * along,
        "bridged_mm": crack.bridged_px * along,
        "longest_path_mm": crack.longest_path_px * along,
        "area_mm2": crack.area_px * area,
        "mask_width_mm": (crack.mask_width_px or 0) * across[0],
        "scale_error_percent": round(100 * usual_error, 1),
    }
    width_mm = 0.0
    scale_errors = (usual_error, widest_error, widest_error)
    for (name, margin), scale, error in zip(WIDTHS.items(), across, scale_errors, strict=True):
        width_mm = figures[f"{name}_mm"] = max(width_mm, getattr(crack, f"{name}_px") * scale)
        doubt = getattr(crack, f"{margin}_px")
        figures[f"{margin}_mm"] = doubt and np.hypot(doubt * scale, width_mm * error)
    return {name: v if v is None else float(f"{v:.7g}") for name, v in figures.items()}
