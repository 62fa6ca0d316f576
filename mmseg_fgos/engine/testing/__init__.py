"""Scoring a checkpoint, and keeping the result."""

from . import tta  # noqa: F401  (it registers itself)
