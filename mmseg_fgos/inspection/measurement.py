"""Another name for :mod:`fgos.measurement.measurement`."""

import sys

from fgos.measurement import measurement

sys.modules[__name__] = measurement
