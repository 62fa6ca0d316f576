"""Checkpoints and weights files, and what they say of themselves."""

from .files import load_model, save_weights

__all__ = ["load_model", "save_weights"]
