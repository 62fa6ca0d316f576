"""From photographs to measured cracks."""

from fgos.inspection.pipeline import measure, predict
from fgos.inspection.results import Inspection, Result
from fgos.measurement.measurement import Crack, measure_mask

__all__ = ["Crack", "Inspection", "Result", "measure", "measure_mask", "predict"]
