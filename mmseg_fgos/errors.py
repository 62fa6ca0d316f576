"""Another name for :mod:`fgos.errors`."""

import sys

from fgos import errors

sys.modules[__name__] = errors
