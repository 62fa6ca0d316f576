"""Tensor operators. They need torch only."""

from .haar import dwt, idwt
from .scan import selective_scan

__all__ = ["dwt", "idwt", "selective_scan"]
