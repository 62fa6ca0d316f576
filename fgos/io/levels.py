"""From stored values, of any depth and range, to the 8-bit picture that the network expects."""

from dataclasses import dataclass

import cv2
import numpy as np

from .curves import Curve, ToSRGB

_FULL_RANGES = (255, 1023, 4095, 16383, 65535)
_USUAL_PEAK = 0.8  # of white, where the brightest part of a well exposed wall lies
_SAMPLE_PIXELS = 1 << 18


@dataclass(frozen=True)
class Levels:
    """The stored values that become 0 and 255."""

    black: float = 0
    white: float = 255
    guessed: bool = False

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if values.dtype == np.uint8:
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            levels = ((values - np.float32(self.black)) / (self.white - self.black)) * 255
        return np.nan_to_num(levels, copy=False).clip(0, 255).round().astype(np.uint8)

    @property
    def floor(self) -> float:
        """Values below this are no part of the picture."""
        return 2 * self.black - self.white

    @property
    def notes(self) -> list[str]:
        stretch = f"Its values fill no usual range: {self.black:.5g} to {self.white:.5g}"
        return [f"{stretch} was read as black to white."] if self.guessed else []


def find_conversion(sample: np.ndarray, curve: Curve | None) -> tuple[Levels | ToSRGB, list[str]]:
    """What makes 8-bit sRGB of values like these, and what the user should know of it."""
    if curve:
        return ToSRGB.fitted(curve, sample), []
    levels = find_levels(sample)
    return levels, levels.notes


def find_levels(values: np.ndarray) -> Levels:
    """The range of a picture, from a sample of the values that it has data for.

    The type says little: 16 bits may hold 10, 12 or 14, or reflectances, and a few hot pixels.
    """
    if values.dtype == np.uint8 or not values.any():
        return Levels()
    whole = values.dtype.kind != "f"
    values = _without_outliers(values).astype(np.float64)
    low, peak = map(float, np.percentile(values, (0.01, 99.9)))
    ranges = _FULL_RANGES if whole else (1, *_FULL_RANGES)

    negative = low < -0.05 * abs(peak)
    if not negative and (white := 255 * _step_of_8_bits(values[values <= peak])) >= peak > 0:
        usual = [full for full in ranges if abs(white / full - 1) < 0.01]
        if usual or peak > white / 3:  # else the steps are those of fewer bits
            return Levels(0, usual[0] if usual else white)
    if peak > low and (negative or peak - low < peak / 8):  # signed, or on a pedestal
        span = (peak - low) / (_USUAL_PEAK - 0.1)
        return Levels(low - 0.1 * span, low + 0.9 * span, guessed=True)
    if full := next((full for full in ranges if full / 2 <= peak <= full * 1.05), None):
        return Levels(0, full)
    return Levels(0, abs(peak) / _USUAL_PEAK or 1, guessed=True)


def sample_of(values: np.ndarray) -> np.ndarray:
    """An even grid of the pixels of (H, W, ...)."""
    step = int((values.shape[0] * values.shape[1] / _SAMPLE_PIXELS) ** 0.5) | 1
    return values[::step, ::step]


def _without_outliers(values: np.ndarray) -> np.ndarray:
    """Without hot and dead pixels, nor a border at an extreme that was never declared as nodata."""
    if values.dtype.kind != "f":
        limits = np.iinfo(values.dtype)
        inner = values[(values < limits.max) & (values != (limits.min or limits.max))]
        values = inner if np.unique(inner).size > 16 else values
    sizes = np.abs(values.astype(np.float64))
    return values[sizes <= 4 * np.percentile(sizes[sizes > 0], 90)]


def _step_of_8_bits(values: np.ndarray) -> float:
    """What one level of 8 bits was multiplied by, if that is where these values came from; or 0."""
    gaps = np.diff(np.unique(values))
    if not 3 <= gaps.size < 256:
        return 0
    single = gaps[gaps < 1.5 * np.percentile(gaps, 10)]
    return float(single.mean()) * 1.0001 if single.size > gaps.size / 2 else 0


def find_opaque(colours: np.ndarray, band: np.ndarray, declared: bool) -> float | None:
    """The value of a band that means opaque, if it behaves as alpha. Arrays are samples.

    Writers declare infrared as alpha, and leave alpha undeclared, so the values decide.
    """
    opaque = band.max()
    if not opaque > 0 or np.mean(band[band > 0] == opaque) < 0.5:
        return None
    under = colours[band == 0]
    return float(opaque) if declared or (len(under) and (under == under[0]).all()) else None


def is_nodata(values: np.ndarray, nodata: float | None) -> np.ndarray:
    """Bool (H, W) for (H, W, C): all bands at the declared value, or any that is not a number."""
    missing = np.zeros(values.shape[:2], bool)
    if nodata is not None:
        with np.errstate(over="ignore"):
            missing |= (values == nodata).all(axis=2)
    if values.dtype.kind == "f":  # these stand for nodata even where no tag says so
        with np.errstate(over="ignore"):
            missing |= ~((np.abs(values) < 1e30) & (values != -9999)).all(axis=2)
    return missing


def fill_missing(pixels: np.ndarray, missing: np.ndarray) -> None:
    """Give uint8 (H, W, 3) the colour of its surroundings where it is missing, so no edge shows."""
    if missing.all() or not missing.any():
        pixels[missing] = 128
        return
    height, width = missing.shape
    pixels[missing] = 0
    size = -(-width // 4), -(-height // 4)
    cover = cv2.resize(
        (~missing).view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA
    )
    if cover.max() < 64:
        pixels[missing] = pixels[~missing].mean(axis=0)
        return
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    small = cv2.divide(small, cv2.merge([cover] * 3), scale=255)
    fill_missing(small, cover < 64)
    np.copyto(pixels, cv2.resize(small, (width, height)), where=missing[..., None])


def missing_note(share: float) -> list[str]:
    amount = f"{share:.0%}" if share >= 0.01 else "Under 1%"
    return [f"{amount} of it is transparent or has no data, and was left out."] if share else []
