import os
from pathlib import Path

import pytest

import mmseg_fgos  # noqa: F401  (before any test imports MMSegmentation)


@pytest.fixture
def real_data(request):
    """Return a function that gives a folder under FGOS_DATA, or skips the test."""
    root = os.environ.get("FGOS_DATA")

    def folder(name):
        if not root:
            pytest.skip(f"needs the real {name} data: set FGOS_DATA")
        # From where pytest started: a test may have changed folder since.
        path = Path(request.config.invocation_params.dir, root, name).resolve()
        if not path.is_dir():
            pytest.skip(f"{name} is not under FGOS_DATA")
        return path

    return folder
