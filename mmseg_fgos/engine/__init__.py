"""Configs, checkpoints, training and testing. Importing this registers the hooks and wrappers."""

from . import amp, checkpoint, hooks, log, tta  # noqa: F401
