"""Another name for :mod:`fgos.detection.detector`."""

import sys

from fgos.detection import detector

sys.modules[__name__] = detector
