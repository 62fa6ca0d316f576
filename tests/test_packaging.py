import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_every_file_of_the_package_and_the_configs(tmp_path):
    # Building writes beside the source, so it gets a copy.
    source, skip = tmp_path / "source", shutil.ignore_patterns("__pycache__")
    for name in ("fgos", "mmseg_fgos", "configs", "requirements"):
        shutil.copytree(ROOT / name, source / name, ignore=skip)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{prefix}{path.relative_to(source).as_posix()}"
        for name, prefix in (("fgos", ""), ("mmseg_fgos", ""), ("configs", "mmseg_fgos/"))
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())
        entry_points = next(name for name in wheel.namelist() if name.endswith("entry_points.txt"))
        assert "fgos = fgos.cli:main" in wheel.read(entry_points).decode()


def test_importing_leaves_the_compiler_unloaded_and_the_collector_on():
    """Without torchvision, which loads the compiler itself if it is installed."""
    state = "gc.isenabled(), 'torch._dynamo' in sys.modules"
    code = f"import gc, sys; sys.modules['torchvision'] = None; import mmseg_fgos; print({state})"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.split() == ["True", "False"]
