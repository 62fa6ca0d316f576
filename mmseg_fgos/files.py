"""Another name for :mod:`fgos.io.files`."""

import sys

from fgos.io import files

sys.modules[__name__] = files
