"""FGOS-Net for MMSegmentation. Importing this package registers every component."""

from . import compat  # noqa: F401  (first: MMSegmentation does not import without it)

# isort: split
from . import datasets, engine, evaluation, models  # noqa: F401
from .errors import FGOSError

__version__ = "0.1.0"
__all__ = ["FGOSError", "__version__"]
