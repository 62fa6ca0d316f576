"""Configs, checkpoints, training and testing. Importing this registers their parts."""

from . import checkpoint, running, testing, training  # noqa: F401
