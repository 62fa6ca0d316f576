"""Configs, checkpoints, training and testing. Importing this registers the training parts."""

from . import amp, checkpoint, hooks, log, muon, recipe, steps, tta  # noqa: F401
