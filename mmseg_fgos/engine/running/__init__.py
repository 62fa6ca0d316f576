"""What training and testing share: the runner, its hooks, the device and the work folder."""

from . import hooks, log, steps  # noqa: F401  (they register themselves)
