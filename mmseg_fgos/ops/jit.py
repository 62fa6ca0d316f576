"""Compiling with Numba wherever the package is installed."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numba

# Numba's OpenMP layer can load a second libomp beside torch's on macOS, as under conda, and then
# crashes. The work queue needs no library, but takes calls from one thread at a time.
if sys.platform == "darwin" and numba.config.THREADING_LAYER == "default":
    numba.config.THREADING_LAYER = "workqueue"


def jit(**options: Any) -> Callable[[Callable], Any]:
    """``numba.njit``, cached on disk if there is anywhere to write."""

    def compile_lazily(function: Callable) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # "no locator available"
            warnings.warn(
                "Numba has no folder to keep its compiled kernels in, so each run compiles them "
                "again. Set NUMBA_CACHE_DIR to a folder that can be written.",
                stacklevel=1,
            )
            return numba.njit(**options)(function)

    return compile_lazily
