"""From photographs to measured cracks."""

from .measurement import Crack, measure_mask
from .pipeline import measure, predict
from .results import Inspection, Result

__all__ = ["Crack", "Inspection", "Result", "measure", "measure_mask", "predict"]
