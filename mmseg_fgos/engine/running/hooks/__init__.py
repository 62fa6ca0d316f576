"""Hooks that the configs register, so that MMSegmentation's own scripts get them too."""

from . import checkpoint, compile, graph, loss, norms, pictures, progress, seed  # noqa: F401
