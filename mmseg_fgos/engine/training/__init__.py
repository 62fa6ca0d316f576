"""Training from scratch or from weights, and the parts of the recipes."""

from . import amp, muon, recipe  # noqa: F401  (they register themselves)
