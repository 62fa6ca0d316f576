"""What light a picture's values stand for, where that is not sRGB: HDR, linear, or a profile's.

Widths are read from brightness, so the wrong curve makes cracks look narrower or wider.
"""

import io
import struct
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from PIL import Image

_STEPS = 65535
_PQ_WHITE_NITS = 203  # a white wall's, by ITU-R BT.2408
_HLG_WHITE_SIGNAL = 0.75
_DARK = 1 / 15  # of white: as 12 bits are, stored in 16

# By their numbers in ITU-T H.273. Phones mark sRGB photographs with the video curves too.
_AS_SRGB = (0, 1, 2, 6, 7, 11, 12, 13, 14, 15)
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_PQ, _HLG = 16, 18
_FROM_BT2020 = (1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)
_FROM_P3 = (1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)
_PRIMARIES = {9: np.array(_FROM_BT2020), 11: np.array(_FROM_P3), 12: np.array(_FROM_P3)}


class UnknownCurve(Exception):
    """Carries the curve's number in H.273."""


@dataclass(frozen=True, eq=False)
class Curve:
    light: np.ndarray  # for even steps from black to the type's full value; 1 is white
    matrix: np.ndarray | None = None  # (3, 3), from its red, green and blue to those of sRGB


@dataclass(frozen=True, eq=False)
class ToSRGB:
    """Converts (H, W, 1 or 3) stored values to uint8 sRGB."""

    curve: Curve
    full: float  # the stored value at the curve's end
    exposure: float = 1

    @classmethod
    def fitted(cls, curve: Curve, sample: np.ndarray) -> "ToSRGB":
        """Exposed so that the wall is neither clipped nor black.

        All light is scaled alike. Tone mapping would bend the profile across a crack.
        """
        if not sample.any():
            return cls(curve, 1)
        if sample.dtype.kind == "f" or sample.itemsize > 2:
            full = max(1, float(np.percentile(sample, 99.9)))
        else:
            full = np.iinfo(sample.dtype).max
        median, peak = np.percentile(cls(curve, full)._light(sample), (50, 99.9))
        if 0 < peak < _DARK:
            return cls(curve, full, 0.6 / peak)
        return cls(curve, full, 1 / max(1, min(peak, 5 * median)))  # the sky may clip

    @property
    def floor(self) -> float:
        """Values below this are no part of the picture."""
        return -self.full

    def __call__(self, values: np.ndarray) -> np.ndarray:
        light = self._light(values)
        if self.curve.matrix is not None and values.shape[2] == 3:
            light = cv2.transform(light, self.curve.matrix)
        light *= _STEPS
        return _srgb_levels().take(light.clip(0, _STEPS, out=light).astype(np.uint16))

    def _light(self, values: np.ndarray) -> np.ndarray:
        if values.dtype == np.uint8:
            return cv2.LUT(values, self._table[::257].copy()).reshape(values.shape)
        if values.dtype != np.uint16:
            values = np.nan_to_num(values / np.float32(self.full)).clip(0, 1) * _STEPS
            values = values.round().astype(np.uint16)
        return self._table.take(values)

    @cached_property
    def _table(self) -> np.ndarray:
        light = np.interp(_ramp(_STEPS + 1), _ramp(len(self.curve.light)), self.curve.light)
        return (light * self.exposure).astype(np.float32)


def from_code_points(primaries: int, transfer: int) -> Curve | None:
    """The curve that HEIC, AVIF, PNG and some profiles name by H.273's numbers. None for sRGB."""
    signal = _ramp(4096)
    if transfer in _AS_SRGB:
        light = _from_srgb(signal)
    elif transfer in _GAMMAS:
        light = signal ** _GAMMAS[transfer]
    elif transfer == _PQ:
        power = signal ** (32 / 2523)
        nits = 1e4 * ((power - 107 / 128).clip(0) / (2413 / 128 - 299 / 16 * power)) ** (
            8192 / 1305
        )
        light = nits / _PQ_WHITE_NITS
    elif transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
        light /= np.interp(_HLG_WHITE_SIGNAL, signal, light)
    else:
        raise UnknownCurve(transfer)
    return _unless_srgb(Curve(light, _PRIMARIES.get(primaries)))


def from_gamma(gamma: float) -> Curve | None:
    """A PNG's gamma. Writers give 1/2.2 for sRGB too."""
    return Curve(_ramp(4096) ** (1 / gamma)) if gamma > 0.1 and abs(gamma - 0.45) > 0.02 else None


@lru_cache(maxsize=16)
def from_profile(profile: bytes) -> Curve | None:
    """The curve of an ICC profile. None for sRGB, and for a damaged one, which viewers ignore."""
    import imagecodecs

    def xyz(colours: np.ndarray, profile: bytes) -> np.ndarray:
        """Of (N, 3) values from 0 to 1."""
        grey = profile[16:20] == b"GRAY"
        values = colours[None, :, 0] if grey else colours[None]
        spaces: dict[str, Any] = dict(colorspace="gray" if grey else "rgb", outcolorspace="xyz")
        target = imagecodecs.cms_profile("xyz")
        return imagecodecs.cms_transform(
            values.astype(np.float32), profile, target, **spaces, outdtype="f", intent=1
        )[0]

    if profile[16:20] not in (b"RGB ", b"GRAY"):
        return None
    try:
        if code_points := _code_points_in(profile):
            return from_code_points(*code_points)
        light = xyz(np.column_stack([_ramp(4096)] * 3), profile)[:, 1]
        matrix = None
        if profile[16:20] == b"RGB ":
            srgb = xyz(np.eye(3), imagecodecs.cms_profile("srgb"))
            matrix = np.linalg.solve(srgb.T, xyz(np.eye(3), profile).T)
            matrix /= matrix.sum(axis=1, keepdims=True)  # grey stays grey
    except (imagecodecs.CmsError, ValueError, struct.error):
        return None
    return _unless_srgb(Curve(light, matrix)) if light[-1] > light[0] else None


def from_inks(picture: Image.Image) -> Image.Image:
    """A CMYK picture as RGB, by its profile if it has a sound one."""
    from PIL import ImageCms

    profile, srgb = (
        io.BytesIO(picture.info.get("icc_profile") or b""),
        ImageCms.createProfile("sRGB"),
    )
    try:
        return ImageCms.profileToProfile(picture, profile, srgb, outputMode="RGB") or picture
    except ImageCms.PyCMSError:
        return picture.convert("RGB")


def _code_points_in(profile: bytes) -> tuple[int, int] | None:
    """HDR profiles name their curve in a tag, and their tables only stand in for it."""
    (count,) = struct.unpack_from(">I", profile, 128)
    for name, start, _ in struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count]):
        if name == b"cicp":
            return struct.unpack_from("BB", profile, start + 8)
    return None


def _unless_srgb(curve: Curve) -> Curve | None:
    """Display P3, which phones use, has sRGB's curve and nearly its colours, and costs nothing."""
    off = np.abs(_to_srgb(curve.light.clip(0)) - _ramp(len(curve.light))).max()
    tinted = curve.matrix is not None and np.abs(curve.matrix - np.eye(3)).max() > 0.3
    return curve if off > 2 / 255 or tinted else None


def _ramp(steps: int) -> np.ndarray:
    return np.linspace(0, 1, steps)


def _from_srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_srgb(light: np.ndarray) -> np.ndarray:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@cache
def _srgb_levels() -> np.ndarray:
    return (255 * _to_srgb(_ramp(_STEPS + 1))).round().astype(np.uint8)
