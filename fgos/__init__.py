"""Find and measure cracks in photographs. Nothing here needs torch."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from .errors import FGOSError

if TYPE_CHECKING:
    from .detection.detector import Detection, Detector
    from .job.job import Job
    from .job.results import Inspection, Result
    from .measurement import Crack, measure_mask
    from .outputs.survey.documents import write_report
    from .pipeline import measure, predict

# ONNX Runtime reads this as it is imported, and every module of both packages passes here first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
__all__ = [
    "Crack",
    "Detection",
    "Detector",
    "FGOSError",
    "Inspection",
    "Job",
    "Result",
    "__version__",
    "measure",
    "measure_mask",
    "predict",
    "write_report",
]

# Imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "Crack": "measurement",
    "Detection": "detection.detector",
    "Detector": "detection.detector",
    "Inspection": "job.results",
    "Job": "job.job",
    "Result": "job.results",
    "measure": "pipeline",
    "measure_mask": "measurement",
    "predict": "pipeline",
    "write_report": "outputs.survey.documents",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
