"""Another name for :mod:`fgos.data.layouts`."""

import sys

from fgos.data import layouts

sys.modules[__name__] = layouts
