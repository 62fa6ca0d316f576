"""From photographs to a folder of results, and what people change in it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .job import Job
    from .results import Result
    from .training import training_pairs

__all__ = ["Job", "Result", "training_pairs"]

# Imported on first use: the exports and the pages import parts of this package, and it them.
_HOMES = {"Job": "job", "Result": "results", "training_pairs": "training"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
