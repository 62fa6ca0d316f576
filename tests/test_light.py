import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent


def test_every_command_of_fgos_runs_without_torch(tmp_path):
    done = subprocess.run(
        [sys.executable, TESTS / "light_commands.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(TESTS.parent)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
