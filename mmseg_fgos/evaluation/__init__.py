"""Crack scores: counting on arrays, and the registered metrics on top."""

from .counts import count_image
from .metrics import ClDiceMetric, CrackMetric, CrackScores, ODSMetric
from .scores import METRIC_NAMES, Scores, summarise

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
