"""Choosing a threshold on validation, with every source photograph counting the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fgos.scoring.counts import ImageCounts

_AS_GOOD = 0.2  # points of IoU, within which the threshold nearest to 0.5 is taken
# What it takes to overrule a threshold that was itself chosen on a larger set.
_CLEAR_GAIN, _ENOUGH_SOURCES = 1.0, 5


@dataclass(frozen=True)
class SourceCurve:
    """The mean IoU of ``sources`` source photographs at the thresholds 0.00 to 0.99, (100,)."""

    iou: np.ndarray
    sources: int

    @property
    def threshold(self) -> float:
        usable = self.iou[1:]  # at 0 every pixel is a crack
        good = np.flatnonzero(usable >= usable.max() - _AS_GOOD) + 1
        return int(good[np.abs(good - 50).argmin()]) / 100

    def at(self, threshold: float) -> float:
        return float(self.iou[min(round(threshold * 100), 99)])

    def instead_of(self, inherited: float) -> float:
        """The threshold for a fine-tune: its base model's, unless another is clearly better."""
        gain = self.at(self.threshold) - self.at(inherited)
        clear = gain >= _CLEAR_GAIN and self.sources >= _ENOUGH_SOURCES
        return self.threshold if clear else inherited


def source_curve(images: Sequence[ImageCounts], sources: Mapping[str, str]) -> SourceCurve | None:
    """Pool the crops of each source photograph, which ``sources`` gives by image name.

    Returns None where there is nothing to choose by: no labelled crack, or several classes.
    """
    pooled: dict[str, np.ndarray] = {}
    for image in images:
        if image.sweep is None or len(image.confusion) > 2:
            return None
        sweep, source = image.sweep, sources.get(image.name, image.name)
        counts = np.stack(np.broadcast_arrays(sweep.hits, sweep.predicted, sweep.labelled))
        pooled[source] = pooled.get(source, 0) + counts
    hits, predicted, labelled = np.stack(list(pooled.values()), axis=1)
    cracked = labelled[:, :1] > 0
    if not cracked.any():
        return None
    # A crack-free photograph's IoU would fall from 100 to 0 with one false pixel. Its false
    # pixels are set against a crack of the usual size instead.
    usual = np.where(cracked, 0, np.median(labelled[cracked[:, 0]]))
    iou = (hits + usual) / (predicted + labelled - hits + usual)
    return SourceCurve(100 * iou.mean(0), len(pooled))
