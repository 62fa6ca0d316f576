"""FGOS-Net for MMSegmentation. Importing this package registers every component."""

import gc

from fgos import FGOSError, __version__

# Importing torch and MMSegmentation makes some 300,000 lasting objects, and the collector would
# spend a second searching them again and again.
_collecting = gc.isenabled()
gc.disable()
try:
    from . import compat  # noqa: F401  (first: MMSegmentation does not import without it)

    # isort: split
    from . import datasets, engine, evaluation, models  # noqa: F401
finally:
    if _collecting:
        gc.enable()

__all__ = ["FGOSError", "__version__"]
