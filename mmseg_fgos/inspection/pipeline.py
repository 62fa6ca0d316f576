"""Another name for :mod:`fgos.inspection.pipeline`."""

import sys

from fgos.inspection import pipeline

sys.modules[__name__] = pipeline
