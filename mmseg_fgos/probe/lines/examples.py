"""What a detector marks in a labelled picture, as a ribbon, with what each step really is."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fgos.detection.detector import MIN_AREA_PX, Detector
from fgos.detection.paths import find_paths
from fgos.detection.ribbon import MARGIN, cut_ribbon
from fgos.io.sources import Photograph
from fgos.measurement.pieces import remove_specks

from ...datasets.surface_mix import SurfaceMixer
from ...datasets.synthetic import fields as f
from ..examples import UNSCORED

# Of the detector's own threshold. Lower ones show the network more of what is no crack.
THRESHOLD_SHARES = (0.15, 1.0)
# Px from the edge of the mask to a label: a step is true within one, and false beyond the other.
TRUE_PX, FALSE_PX = 3, 10


class Steps(NamedTuple):
    """A ``Ribbon``'s arrays, and their targets."""

    strips: np.ndarray
    shape: np.ndarray
    line: np.ndarray
    target: np.ndarray  # int8 (S,): 1, 0 or UNSCORED


class ClutteredMixer(SurfaceMixer):
    """Crops with more joints, paint and cables than a detector needs: it marks few of them."""

    def add_clutter(self, rng: Generator, scene: np.ndarray, mean: float) -> np.ndarray:
        return super().add_clutter(rng, scene, 2 * mean)


def find_steps(
    detector: Detector, picture: np.ndarray, label: np.ndarray, rng: Generator
) -> Steps | None:
    """Of an RGB picture and its bool label; None if the detector finds no line."""
    source = Photograph.from_array(picture)
    threshold = detector.threshold * f.log_uniform(rng, *THRESHOLD_SHARES)
    paths = find_paths(remove_specks(detector.probability(source) > 255 * threshold, MIN_AREA_PX))
    if not paths.radius.size:
        return None
    ribbon, places = cut_ribbon(source, source.size, paths)
    x, y = paths.xy.astype(int).T
    away = cv2.distanceTransform((~label).view(np.uint8), cv2.DIST_L2, 3)[y, x] - paths.radius
    away = np.interp(np.arange(len(ribbon.line)), places, away.clip(max=2 * FALSE_PX))
    target = np.select(
        [ribbon.line == MARGIN, away < TRUE_PX, away > FALSE_PX], [UNSCORED, 1, 0], UNSCORED
    )
    return Steps(*ribbon, target.astype(np.int8))


def joined(parts: Iterable[Steps | None]) -> Steps:
    """One after the other, with the lines numbered afresh."""
    steps = Steps(*map(np.concatenate, zip(*filter(None, parts), strict=True)))
    margin = steps.line == MARGIN
    return steps._replace(line=np.where(margin, MARGIN, np.cumsum(margin)).astype(np.int32))
