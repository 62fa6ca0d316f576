import runpy
import sys

import numba
import pytest
from numba.core import caching

from mmseg_fgos.ops import jit


def test_kernels_compile_with_nowhere_to_cache_them(monkeypatch):
    def read_only(locator):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        double = jit.jit()(lambda x: 2 * x)
    assert double(4) == 8


@pytest.mark.parametrize(
    ("platform", "asked", "layer"),
    [("darwin", "default", "workqueue"), ("darwin", "tbb", "tbb"), ("linux", "default", "default")],
)
def test_a_mac_keeps_clear_of_a_second_openmp(monkeypatch, platform, asked, layer):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(numba.config, "THREADING_LAYER", asked)
    runpy.run_path(jit.__file__)
    assert layer == numba.config.THREADING_LAYER
