"""Telling cracks from joints, paint and cables.

A small network reads along each line of the mask. Where it is unsure, a probe on DINOv2 is asked.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import FGOSError
from ..io.decoding import Size
from ..io.sources import Source
from .dinov2_file import Unreachable
from .judging import Limits, Scores, diagonal, judge
from .line_network import LineNetwork
from .paths import Paths, find_paths, nearest_points
from .probe_reader import ProbeReader
from .ribbon import cut_ribbon
from .shipped import find_lines, find_probe

USED, LINES_ONLY = "used", "lines only"
SMOOTHING_PX = 32  # to either side, along a line
# An opened mortar joint is as straight as a sound one, but black. A line's bonus grows from
# nothing to the whole as its brightness, against its sides, falls from one share to the other.
GAP_BRIGHTNESS = (0.45, 0.2)


class Rule(NamedTuple):
    """How a model's logits along a line become a verdict."""

    threshold: float  # of the shipped detector: with a second opinion, it can afford a lower one
    unsure: tuple[float, float]  # between these logits, the probe could change the answer
    least_unsure: float  # of line in a window, for DINOv2 to be asked: a share of the diagonal
    probe_share: float  # of the logit, where it was asked
    gap_bonus: float  # logits
    limits: Limits


#: Chosen on validation photographs.
RULES = {
    "general": Rule(0.4, (-3, 2), 0.02, 0.5, 1, Limits(cut=-1.5, credit=-1, evidence=0.2)),
    "open": Rule(0.06, (-5, 5), 0.01, 0.55, 3, Limits(cut=-2, credit=0, evidence=0.1)),
}
OWN_PROBE_SHARE, OWN_PROBE_EVIDENCE = 0.75, 0.05


class Opinion(NamedTuple):
    cracks: np.ndarray  # bool (H, W)
    bridges: np.ndarray  # as in ``Groups``
    belief: np.ndarray  # as in ``Detection``, and so is the last
    ran: str


def _logit(probability: float) -> float:
    return math.log(max(probability, 1e-9) / (1 - probability))


class SecondOpinion:
    """That of a shipped model, which ``base`` names. Threads may share one.

    Args:
        probe: a probe that was fine-tuned for one site. It knows better there, so it is asked
            everywhere, has most of the say, and sets the thresholds.
        dinov2, progress: as for ``Detector``.
    """

    def __init__(
        self,
        base: str,
        probe: Path | None = None,
        dinov2: str | Path | bool | None = None,
        progress: bool = False,
    ) -> None:
        if probe and dinov2 is False:
            raise FGOSError(f"{probe} reads DINOv2. Leave out either it or --no-dinov2.")
        self.rule, self.files = RULES[base], {"lines": find_lines(base)}
        self._limits_alone = self.rule.limits
        self.lines = LineNetwork(self.files["lines"])
        self.reader: ProbeReader | None = None
        if dinov2 is not False:
            self.files["probe"] = probe or find_probe(base)
            folder = None if dinov2 is True else dinov2
            self.reader = ProbeReader(self.files["probe"], folder, progress)
            if probe:
                cut, keep = _logit(self.reader.probe.cut), _logit(self.reader.probe.keep)
                self.rule = self.rule._replace(
                    unsure=(-math.inf, math.inf),
                    least_unsure=0,
                    probe_share=OWN_PROBE_SHARE,
                    limits=Limits(cut, keep, OWN_PROBE_EVIDENCE),
                )

    def available(self) -> None:
        """Raise ``Unreachable`` if DINOv2 is wanted and cannot be had."""
        if self.reader:
            self.reader.available()

    def _ask_probe(self, source: Source, size: Size, paths: Paths, logits: np.ndarray) -> str:
        """Blend its logits into the (N,) of the line network where need be, and say what ran."""
        if not self.reader:
            return LINES_ONLY
        unsure = (logits > self.rule.unsure[0]) & (logits < self.rule.unsure[1])
        least = max(self.rule.least_unsure * diagonal(source.size), 1)
        try:
            probed = self.reader.logits(source, size, paths.xy, unsure, least)
        except Unreachable as error:
            return f"unavailable: {error}"
        asked = ~np.isnan(probed)
        logits[asked] += self.rule.probe_share * (probed - logits)[asked]
        return USED if asked.any() else LINES_ONLY

    def score(self, source: Source, size: Size, paths: Paths) -> tuple[np.ndarray, str]:
        """(N,) logits for the points of the paths, and what ran to give them."""
        if not paths.radius.size:
            return np.zeros(0), LINES_ONLY
        ribbon, places = cut_ribbon(source, size, paths)
        logits, brightness = (
            paths.smooth(np.interp(places, np.arange(len(values)), values), SMOOTHING_PX // 2)
            for values in (self.lines(ribbon), ribbon.brightness())
        )
        ran = self._ask_probe(source, size, paths, logits)
        logits += np.interp(brightness, GAP_BRIGHTNESS[::-1], (self.rule.gap_bonus, 0))
        return paths.smooth(logits, SMOOTHING_PX), ran

    def __call__(self, source: Source, size: Size, mask: np.ndarray, min_area: int) -> Opinion:
        """Of a bool (H, W) mask, which the detector found in the picture at ``size``."""
        paths = find_paths(mask)
        logits, ran = self.score(source, size, paths)
        y, x, nearest = nearest_points(mask, paths)
        limits = self.rule.limits if ran == USED else self._limits_alone
        verdict = judge(mask, Scores(y, x, logits[nearest]), source, limits, min_area)
        belief = mask.astype(np.uint8)
        belief[y, x] = (128 + 127 * np.tanh(logits / 2)).round()[nearest]
        return Opinion(*verdict, belief, ran)
