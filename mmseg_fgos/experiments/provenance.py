"""The code and the machine that a figure came from."""

import os
import subprocess
from pathlib import Path

from ..deploy import cost
from ..device import resolve_device

_CHECKOUT = Path(__file__).resolve().parents[2]


def commit() -> str | None:
    """``$FGOS_COMMIT``, else the checkout's commit, ending in "-dirty" if it has been edited."""
    if given := os.environ.get("FGOS_COMMIT"):
        return given
    # An installed copy may lie inside another project's repository.
    if not (_CHECKOUT / ".git").exists():
        return None
    command = ["git", "-C", str(_CHECKOUT), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def hardware(device: str | None = None) -> str:
    return cost.hardware(resolve_device(device))
