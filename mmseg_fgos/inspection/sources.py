"""Another name for :mod:`fgos.io.sources`."""

import sys

from fgos.io import sources

sys.modules[__name__] = sources
