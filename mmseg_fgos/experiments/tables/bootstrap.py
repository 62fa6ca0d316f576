"""The paired bootstrap over source photographs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fgos.scoring.scores import weighted_scores

RESAMPLES = 2000


def resample(groups: Sequence[str]) -> np.ndarray:
    """How often each image is drawn, (RESAMPLES, images), when whole groups are drawn.

    The same groups give the same draws. That pairs the rows of a table, and keeps it reproducible.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    chances = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(0).multinomial(len(names), chances, RESAMPLES)
    return draws[:, group_of].astype(float)


def bootstrap_scores(
    seeds: Sequence[Mapping[str, Any]], groups: Sequence[str]
) -> dict[str, np.ndarray]:
    """Each score's mean over the ``per_image`` counts of several seeds, (RESAMPLES,)."""
    weights = resample(groups)
    scores = [weighted_scores(per_image, weights) for per_image in seeds]
    return {name: np.mean([each[name] for each in scores], axis=0) for name in scores[0]}
