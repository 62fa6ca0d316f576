"""Another name for :mod:`fgos.io.masks`."""

import sys

from fgos.io import masks

sys.modules[__name__] = masks
