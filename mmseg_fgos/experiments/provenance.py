"""The code and the machine that a figure came from."""

import os
import platform
import re
import subprocess
from pathlib import Path

import torch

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


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    model = info.is_file() and re.search(r"model name\s*: (.+)", info.read_text(encoding="utf-8"))
    threads = torch.get_num_threads()
    name = model[1] if model else platform.processor() or platform.machine()
    return f"{name}, {threads} thread{'s' * (threads > 1)}"
