"""Another name for :mod:`fgos.io.images`."""

import sys

from fgos.io import images

sys.modules[__name__] = images
