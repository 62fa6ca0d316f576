"""Other names for the inspection functions of :mod:`fgos`."""

from fgos.inspection.pipeline import measure, predict
from fgos.inspection.results import Inspection, Result
from fgos.measurement.measurement import Crack, measure_mask

from . import detector, measurement, pipeline, sources  # noqa: F401

__all__ = ["Crack", "Inspection", "Result", "measure", "measure_mask", "predict"]
