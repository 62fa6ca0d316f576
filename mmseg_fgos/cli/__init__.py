"""The subcommands of ``fgos`` that need torch."""
