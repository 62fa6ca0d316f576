"""A crack's figures on the wall, where each pixel may have a size of its own."""

import numpy as np

from .crack import Crack
from .plane import Plane
from .stations import directions, quantiles


def _stations(crack: Crack) -> np.ndarray:
    """(N, 6). A record that has none counts as one, at its median width."""
    whole = [crack.x_px, crack.y_px, crack.orientation_deg, crack.length_px, crack.width_median_px]
    return np.array(crack.stations or [[*whole, 0]], float)


def width_in_mm(
    plane: Plane, xy: np.ndarray, tangent: np.ndarray, width: np.ndarray, uncertainty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(N,) widths and their uncertainties, to which the scale's own is added."""
    scale = plane.mm_per_px_across(xy, tangent)
    return scale * width, scale * np.hypot(uncertainty, width * plane.relative_error(xy))


def stations_mm(crack: Crack, plane: Plane) -> np.ndarray:
    """(N, 3): the length, width and uncertainty of each stretch of the crack, in mm."""
    stations = _stations(crack)
    xy, tangent = stations[:, :2], directions(stations[:, 2])
    length, width, uncertainty = stations[:, 3:].T
    length = length * crack.length_px / length.sum() * plane.mm_per_px_at(xy, tangent)
    return np.column_stack([length, *width_in_mm(plane, xy, tangent, width, uncertainty)])


def millimetres(crack: Crack, plane: Plane) -> dict[str, float | None]:
    """The crack's ``*_mm`` columns; none at all if it lies beyond what the plane covers."""
    stations = _stations(crack)
    xy, tangent = stations[:, :2], directions(stations[:, 2])
    if not plane.covers(xy).all():
        return {}
    length, width = stations[:, 3:5].T
    along = median = p95 = most = plane.mm_per_px
    area = along**2
    if not plane.uniform:
        lengths = length * plane.mm_per_px_at(xy, tangent)
        widths = width * plane.mm_per_px_across(xy, tangent)
        along = lengths.sum() / length.sum()
        area = np.average(plane.mm_per_px_at(xy) ** 2, weights=length)
        one = np.zeros(len(xy), int)
        median, p95, most = (quantiles(widths, lengths, one) / quantiles(width, length, one))[:, 0]

    uncertainty = crack.width_uncertainty_px
    if uncertainty is not None:
        of_scale = crack.width_median_px * np.average(plane.relative_error(xy), weights=length)
        uncertainty = np.hypot(uncertainty, of_scale) * median
    widths_mm = np.maximum.accumulate(
        [crack.width_median_px * median, crack.width_p95_px * p95, crack.width_max_px * most]
    )
    figures = {
        "length_mm": crack.length_px * along,
        **dict(zip(("width_median_mm", "width_p95_mm", "width_max_mm"), widths_mm, strict=True)),
        "longest_path_mm": crack.longest_path_px * along,
        "area_mm2": crack.area_px * area,
        "width_uncertainty_mm": uncertainty,
        "mask_width_mm": (crack.mask_width_px or 0) * median,
    }
    return {name: v if v is None else float(f"{v:.7g}") for name, v in figures.items()}
