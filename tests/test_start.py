"""What the command loads before it knows what to do."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_version_loads_no_library_and_telemetry_is_off_before_any():
    code = (
        "import os, sys; os.environ['ORT_DISABLE_TELEMETRY'] = '0'; import fgos.cli; "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], *{'numpy', 'onnxruntime'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.split() == ["1"], done.stderr
