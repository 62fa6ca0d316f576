"""The subcommands of ``fgos`` that need torch."""

from fgos.cli import main

__all__ = ["main"]
