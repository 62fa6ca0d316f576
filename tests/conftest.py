import os
from pathlib import Path

import pytest

import mmseg_fgos  # noqa: F401  (before any test imports MMSegmentation)


@pytest.fixture
def real_data():
    """Return a function that gives a folder under FGOS_DATA, or skips the test."""
    root = os.environ.get("FGOS_DATA")

    def folder(name):
        if not root:
            pytest.skip(f"needs the real {name} data: set FGOS_DATA")
        path = Path(root, name).resolve()
        if not path.is_dir():
            pytest.skip(f"{name} is not under FGOS_DATA")
        return path

    return folder
