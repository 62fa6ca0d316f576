"""A crack as a row of short stretches, and the widths that sum them up."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .crack import WIDTHS, Crack
from .plane import Plane
from .stations import directions, quantiles

# Of what the 95th percentile and the maximum exceed the median by, the share that may be a chip,
# a shadow or noise.
EXCESS_DOUBT = np.array([[0.0], [0.6], [0.7]])


def summarise(
    length: np.ndarray, width: np.ndarray, uncertainty: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(3, groups) each: the median, 95th percentile and maximum of (N,) widths, and their ±."""
    widths = quantiles(width, length, group)
    # A wider stretch has a larger ±, but not in proportion, as part of it is the blur's.
    growth = np.sqrt(widths / widths[0].clip(min=0.01))
    typical = quantiles(uncertainty, length, group)[0] * growth
    return widths, np.hypot(typical, EXCESS_DOUBT * (widths - widths[0]))


@dataclass(frozen=True)
class Stretches:
    """Arrays of one length, for about every 8 px. Sizes are in px, or in mm after ``on``."""

    xy: np.ndarray  # (N, 2) px of the photograph, always
    tangent: np.ndarray  # (N, 2)
    length: np.ndarray
    width: np.ndarray
    uncertainty: np.ndarray  # holds 9 times in 10; 0 where the width is the mask's
    # The photograph's blur, as a Gaussian's sigma: the least is the finest sharp view. It is
    # infinite where no width was read, and the crack's median or the mask's width stands in.
    blur: np.ndarray

    @classmethod
    def of(cls, crack: Crack) -> "Stretches":
        """A stored crack that has no stations counts as one stretch, at its median width."""
        place = [crack.x_px, crack.y_px, crack.orientation_deg]
        rows = np.array(crack.stations or [[*place, 1, crack.width_median_px, 0]], float)
        length, width, uncertainty = rows[:, 3:].T
        if crack.station_blur_px:
            blur = np.nan_to_num(np.array(crack.station_blur_px, float), nan=np.inf)
        else:
            blur = np.where(uncertainty > 0, 1.0, np.inf)
        length = length * crack.length_px / length.sum()
        return cls(rows[:, :2], directions(rows[:, 2]), length, width, uncertainty, blur)

    @classmethod
    def joined(cls, parts: Iterable["Stretches"]) -> "Stretches":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def select(self, chosen: np.ndarray) -> "Stretches":
        return Stretches(*(values[chosen] for values in vars(self).values()))

    def on(self, plane: Plane) -> "Stretches":
        """In millimetres, with the scale's own error in the uncertainty."""
        across = plane.mm_per_px_across(self.xy, self.tangent)
        of_scale = self.width * plane.relative_error(self.xy)
        return Stretches(
            self.xy,
            self.tangent,
            self.length * plane.mm_per_px_at(self.xy, self.tangent),
            self.width * across,
            np.where(self.uncertainty > 0, np.hypot(self.uncertainty, of_scale) * across, 0),
            self.blur * across,
        )

    def widths(self, unit: str) -> dict[str, float | None]:
        """The three widths and their ±, named as a crack's are: ``unit`` is "px" or "mm"."""
        read = np.isfinite(self.blur)
        used = self.select(read) if read.any() else self
        one = np.zeros(used.width.size, int)
        widths, doubts = summarise(used.length, used.width, used.uncertainty, one)
        figures: dict[str, float | None] = {}
        for (name, margin), width, doubt in zip(WIDTHS.items(), widths, doubts, strict=True):
            figures[f"{name}_{unit}"] = width.item()
            figures[f"{margin}_{unit}"] = doubt.item() if read.any() else None
        return figures
