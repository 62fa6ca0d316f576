"""Where the two photographs do not show the same surface, and why."""

from enum import IntEnum

import cv2
import numpy as np
from scipy import ndimage

from ..alignment.alignment import fill_gaps
from ..alignment.features import smooth, texture

CELL_PX = 4
MIN_THICKNESS_PX = 20
# How far the light alone may not go where the texture no longer matches, as logarithms of ratios.
FOREIGN_BRIGHTNESS = 0.55
FOREIGN_COLOUR = 0.3
FOREIGN_ROUGHNESS = 1.1
# The share of those at which the surface counts as altered.
ALTERED = 0.3


class Cover(IntEnum):
    NONE = 0
    ALTERED = 1  # another surface of the same kind: mortar or paint, most likely
    HIDDEN = 2  # something in front of it, glare or no data
    UNALIGNED = 3  # beyond the surface that could be aligned
    OUTSIDE = 4  # of one photograph


def _cells(values: np.ndarray) -> np.ndarray:
    height, width = (-(-side // CELL_PX) for side in values.shape[:2])
    return cv2.resize(values.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def _roughness(grey: np.ndarray) -> np.ndarray:
    """The logarithm of the typical contrast, to which a single line adds little."""
    log = np.log(grey.astype(np.float32) + 12)
    return _cells(smooth(np.log(np.abs(smooth(log, 0.8) - smooth(log, 3)) + 1e-3), 3))


def _paint_out(rgb: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The picture with the colour of the surroundings where ``keep`` is false."""
    weight = keep.astype(np.float32)
    around = smooth(_cells(rgb * weight[..., None]), 1.5) + 1e-3 * np.array(cv2.mean(rgb)[:3])
    around /= smooth(_cells(weight), 1.5)[..., None] + 1e-3
    return np.where(keep[..., None], rgb, cv2.resize(around.astype(np.uint8), keep.shape[::-1]))


def _strangeness(before: np.ndarray, after: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """For each cell, 0 where the textures match, and over 1 where another material is seen."""
    before, after = _paint_out(before, usable), _paint_out(after, usable)
    greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (before, after)]
    first, second = (texture(grey) * usable for grey in greys)
    shared, *own = (smooth(_cells(p), 1.5) for p in (first * second, first**2, second**2))
    correlation = shared / np.sqrt(own[0] * own[1] + 1e-4)

    tone = np.log(_cells(after) + 12) - np.log(_cells(before) + 12)
    brightness = tone.mean(axis=2, keepdims=True)
    roughness = _roughness(greys[1]) - _roughness(greys[0])
    difference = np.dstack([brightness, tone - brightness, roughness])
    # The light may do what it likes where the texture matches, and is assumed smooth between.
    clear = _cells(usable) > 0.9
    matching = clear & (smooth(correlation, 2) > 0.4)
    if matching.mean() < 0.05:
        matching = clear
    if not matching.any():
        return np.zeros_like(correlation)
    difference -= np.median(difference[matching], axis=0)
    known = np.where(matching[..., None], difference, np.nan)
    broad = max(clear.shape) / 6
    difference -= fill_gaps(known, (broad,) if matching is clear else (broad, 8))
    limits = FOREIGN_BRIGHTNESS, FOREIGN_COLOUR, FOREIGN_COLOUR, FOREIGN_COLOUR, FOREIGN_ROUGHNESS
    strangeness = (abs(ndimage.median_filter(difference, (3, 3, 1))) / limits).max(axis=2)
    return strangeness * (correlation < 0.4) * (_cells(usable) > 0.5)


def find_cover(
    before: np.ndarray, after: np.ndarray, seen: np.ndarray, cracked: np.ndarray
) -> np.ndarray:
    """uint8 (H, W) of NONE, ALTERED and HIDDEN, for two small aligned (H, W, 3) pictures.

    ``seen`` is where both have data, and ``cracked`` where either has a crack.
    """
    strangeness = _strangeness(before, after, seen & ~cracked)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (MIN_THICKNESS_PX // CELL_PX,) * 2)
    strange = cv2.morphologyEx((strangeness > ALTERED).astype(np.uint8), cv2.MORPH_CLOSE, disc)
    # A crack that runs through a strange region belongs to it.
    through = cv2.morphologyEx(strange, cv2.MORPH_CLOSE, cv2.resize(disc, None, fx=3, fy=3))
    strange[(through > 0) & (_cells(cracked) > 0.4)] = 1
    strange = cv2.morphologyEx(strange, cv2.MORPH_OPEN, disc)

    cover = np.zeros(strange.shape, np.uint8)
    depth = cv2.distanceTransform(np.pad(strange, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    regions = ndimage.label(strange)[0]
    for number, box in enumerate(ndimage.find_objects(regions), 1):
        region = regions[box] == number
        outline = cv2.convexHull(np.argwhere(region)[:, ::-1].astype(np.int32))
        rectangle = np.prod(np.add(cv2.minAreaRect(outline)[1], 1))
        filled = ndimage.binary_fill_holes(region)
        thickness = 2 * depth[box][region].max()
        # Any small blob nearly fills its rectangle.
        straight = filled.sum() > 0.85 * rectangle and thickness > 1.8 * len(disc)
        # A long crooked band is a repair that follows its crack, however bright its sealant.
        band = not straight and region.sum() > 4 * thickness**2
        foreign = np.percentile(strangeness[box][region], 70) > 1
        if not band and (foreign or straight):
            cv2.fillConvexPoly(cover, outline + (box[1].start, box[0].start), int(Cover.HIDDEN))
        else:
            cover[box][region] = np.maximum(cover[box][region], Cover.ALTERED)
    # The edge of a card casts a shadow, which looks like a crack.
    return cv2.resize(cv2.dilate(cover, disc), seen.shape[::-1], interpolation=cv2.INTER_NEAREST)
