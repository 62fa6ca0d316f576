"""What the two photographs show across each segment of crack, once they are equally sharp."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .segments import Segments

# Samples from the centreline to the farthest that a crack's edge may be, and to the profile's end.
CRACK_SAMPLES = 12
HALF_PROFILE = 32
SAMPLES = np.arange(-HALF_PROFILE, HALF_PROFILE + 1)
THIN = 1.5
# (centre, half-breadth) in samples
BOXES = np.array(
    [(at, half) for half in np.geomspace(THIN, 12, 7) for at in range(-8, 9) if abs(at) + half < 14]
).T
# A crack several pixels wide is darker than this.
PALE = 0.3
# A lens blurs light, and software blurs grey levels. Which of them did is not known.
GAMMAS = (1.0, 2.2)
BLACK_LEVEL = 4
SHIFTS = 13  # tried, to either side and none, to bring the two profiles into line
BATCH = 2000


@dataclass(frozen=True)
class Dips:
    """Of N segments, in both photographs. Depths are shares of the surface's brightness."""

    depth: np.ndarray  # (2, N) below the darker side, over the breadth of the clearer dip
    line: np.ndarray  # (2, N) of the darkest thin line within that breadth
    peak: np.ndarray  # (2, N) at the darkest point
    area: np.ndarray  # (2, GAMMAS, N) px: the depth summed across the crack
    breadth: np.ndarray  # (2, N) px at half the depth
    step: np.ndarray  # (2, N) from one side's brightness to the other's
    shade: np.ndarray  # (2, N) the depth below the profile's far ends
    grain: np.ndarray  # (2, N) the typical depth of thin lines beside the crack
    noise: np.ndarray  # (N,) the typical depth that only one photograph has, beside the crack


def _level(strips: np.ndarray, variance: np.ndarray, gamma: float) -> np.ndarray:
    """(N, P) means of (N, stations, P) strips, each blurred by its variance in samples²."""
    # A sampled Gaussian is too narrow below half a sample; this is the discrete one.
    transfer = np.exp(-variance[:, None, None] * (1 - np.cos(2 * np.pi * np.fft.rfftfreq(128))))
    pad = 128 - len(SAMPLES)
    padded = np.pad(strips**gamma, ((0, 0), (0, 0), (pad // 2, pad - pad // 2)), mode="edge")
    blurred = np.fft.irfft(np.fft.rfft(padded) * transfer)[..., pad // 2 :][..., : len(SAMPLES)]
    return (blurred.clip(0) ** (1 / gamma)).mean(axis=1)


class _Profiles:
    """(N, P) profiles, with means between any two positions."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.sums = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))

    def _sum_to(self, at: np.ndarray) -> np.ndarray:
        index = at.astype(int).clip(max=len(SAMPLES) - 1)
        sums, values = (np.take_along_axis(v, index, axis=1) for v in (self.sums, self.values))
        return sums + (at - index) * values

    def mean(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """(N, K) means between (N, K) offsets from the centreline, in samples."""
        low = (low + HALF_PROFILE + 0.5).clip(0, len(SAMPLES) - 1)
        high = (high + HALF_PROFILE + 0.5).clip(low + 0.5, len(SAMPLES))
        return (self._sum_to(high) - self._sum_to(low)) / (high - low)

    def sides(self, centre: np.ndarray, half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The surface's brightness on each side of a crack of that half-breadth."""
        near, far = _skirt(half), _skirt(half) + 3 + half / 2
        return self.mean(centre - far, centre - near), self.mean(centre + near, centre + far)

    def depth(self, centre: np.ndarray, half: np.ndarray) -> np.ndarray:
        """A line is darker than both its sides. The edge of a shadow or a patch is not."""
        left, right = self.sides(centre, half)
        return (
            (np.minimum(left, right) - self.mean(centre - half, centre + half)) / (left + right) * 2
        )

    def dip(self, centre: np.ndarray, half: np.ndarray) -> np.ndarray:
        """(4, N) area, peak, breadth at half the peak, and step between the sides."""
        left, right = self.sides(centre, half)
        surface, skirt = (left + right) / 2, _skirt(half)
        area = 2 * skirt * (1 - self.mean(centre - skirt, centre + skirt) / surface)
        dip = (1 - self.values / surface) * (abs(SAMPLES - centre) <= skirt)
        peak = dip.max(axis=1, keepdims=True).clip(1e-3)
        breadth = ((dip / peak - 0.25) * 2).clip(0, 1).sum(axis=1, keepdims=True)
        return np.hstack([area, peak, breadth, abs(left - right) / surface]).T

    def fit(self) -> np.ndarray:
        """(4, N) centre, half-breadth, peak and merit of the box that fits the dip best.

        So the crack's place and size are the photograph's, whatever the mask made of them.
        """
        centres, halves = (np.tile(values, (len(self.values), 1)) for values in BOXES)
        merit = self.depth(centres, halves) * np.sqrt(halves)
        centre, half = BOXES[:, merit.argmax(axis=1), None]
        _, peak, breadth, _ = self.dip(centre, half)
        return np.array([centre[:, 0], (breadth / 2).clip(THIN, CRACK_SAMPLES), peak, merit.max(1)])

    def clutter(self, centre: np.ndarray, skirt: np.ndarray, half: np.ndarray) -> np.ndarray:
        """(N,) the standard deviation of the depth of boxes beside the crack."""
        left, right = (
            self.mean(centre - skirt - 3, centre - skirt),
            self.mean(centre + skirt, centre + skirt + 3),
        )
        bridge = left + (right - left) * (0.5 + (SAMPLES - centre) / (2 * skirt))
        beside = _Profiles(np.where(abs(SAMPLES - centre) > skirt, self.values, bridge))
        at = skirt + half + np.linspace(0, 1, 8) * (HALF_PROFILE - skirt - 2 * half - 3).clip(0)
        at = centre + np.hstack([-at, at])
        depths = 1 - 2 * beside.mean(at - half, at + half) / sum(beside.sides(at, half))
        return 1.48 * np.median(abs(depths), axis=1)


def _skirt(half: np.ndarray) -> np.ndarray:
    """How far from its middle a dip reaches."""
    return 1.4 * half + 2


def _along(values: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Sums of (N, K) values over the nearby segments of the same centreline."""
    total = values.copy()
    for gap in range(1, 4):
        same = (line[gap:] == line[:-gap])[:, None]
        total[gap:] += values[:-gap] * same
        total[:-gap] += values[gap:] * same
    return total


def _read(versions: np.ndarray, segments: Segments, spacing: np.ndarray, play: np.ndarray) -> Dips:
    """From (2, GAMMAS, N, P) profiles. They may be ``play`` (N,) samples out of line."""
    both = [_Profiles(each.mean(axis=0)) for each in versions]
    rows, visit = np.arange(len(spacing)), segments.visit
    fits = np.array([profiles.fit() for profiles in both])
    own, other = fits[visit, :, rows], fits[1 - visit, :, rows]
    # A crack that opens gets no paler. A broad pale band in its place is sealant or damp.
    darker = other[:, 2] > np.where(other[:, 1] > 1.5 * own[:, 1], PALE, 0).clip(0.8 * own[:, 2])
    leader = np.where(darker & (other[:, 3] > own[:, 3]), 1 - visit, visit)
    centre, half = fits[leader, :2, rows].T[..., None]
    skirt, thin = _skirt(half), np.maximum(THIN, 1 / spacing[:, None])

    in_place = np.array([profiles.depth(centre, half)[:, 0] for profiles in both])
    led = in_place[leader, rows]
    readings = []
    for index, profiles in enumerate(both):
        shifts = np.linspace(-1, 1, SHIFTS) * (play * (leader != index))[:, None]
        depths = profiles.depth(centre + shifts, half)
        # A misalignment lasts, whereas the darkest grain is somewhere else in each segment.
        best = (_along(depths, segments.line) - 1e-3 * abs(shifts)).argmax(axis=1)
        # A shift is to make the photographs agree, so it must never be what makes them differ.
        best[abs(in_place[index] - led) < abs(depths[rows, best] - led)] = SHIFTS // 2
        at = centre + shifts[rows, best, None]
        line = profiles.depth(at + np.linspace(-1, 1, 13) * (half - thin).clip(0), thin).max(axis=1)
        area = [_Profiles(version).dip(at, half)[0] * spacing for version in versions[index]]
        _, peak, breadth, step = profiles.dip(at, half)
        ends = np.minimum(profiles.values[:, :4].mean(axis=1), profiles.values[:, -4:].mean(axis=1))
        shade = 1 - profiles.mean(at - half, at + half)[:, 0] / ends
        grain = profiles.clutter(at, skirt, thin)
        readings.append(
            (depths[rows, best], line, peak, area, breadth * spacing, step, shade, grain)
        )
    noise = _Profiles(both[0].values / both[1].values).clutter(centre, skirt, half)
    of_both = [np.array(values) for values in zip(*readings, strict=True)]
    return Dips(*of_both, noise=noise)  # type: ignore[misc]


def read_dips(
    greys: list[np.ndarray], segments: Segments, blur: np.ndarray, error_px: float
) -> Dips:
    """The dips in two aligned uint8 (H, W) pictures, the second ``blur`` (N,) px² softer."""
    spacing = (1.2 * segments.radius + 3 + 1.5 * np.sqrt(abs(blur))) / CRACK_SAMPLES
    # The two sides of a crack that opens move apart, so no alignment holds for both.
    play = (2 + 2 * error_px + segments.radius / 3) / spacing
    parts = []
    for batch in np.array_split(np.arange(len(spacing)), len(spacing) // BATCH + 1):
        offsets = (spacing[batch, None] * SAMPLES)[:, None, :, None]
        at = segments.xy[batch, :, None] + offsets * segments.normal[batch, :, None]
        versions = []
        places = at, at + segments.slip[batch, None, None]
        for grey, xy, lacking in zip(greys, places, (blur[batch], -blur[batch]), strict=True):
            strips = ndimage.map_coordinates(grey, xy.T[::-1], np.float32, 1, "nearest").T
            variance = lacking.clip(0) / spacing[batch] ** 2
            versions.append([_level(strips + BLACK_LEVEL, variance, gamma) for gamma in GAMMAS])
        dips = _read(np.array(versions), segments[batch], spacing[batch], play[batch])
        parts.append(vars(dips).values())
    return Dips(*(np.concatenate(values, axis=-1) for values in zip(*parts, strict=True)))
