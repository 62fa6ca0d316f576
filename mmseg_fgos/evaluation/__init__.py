"""Crack scores: counting on arrays, and the registered metrics on top."""

from fgos.scoring.counts import count_image
from fgos.scoring.scores import METRIC_NAMES, Scores, summarise

from .metrics import ClDiceMetric, CrackMetric, CrackScores, ODSMetric

__all__ = [
    "METRIC_NAMES",
    "ClDiceMetric",
    "CrackMetric",
    "CrackScores",
    "ODSMetric",
    "Scores",
    "count_image",
    "summarise",
]
