"""Which part may import which."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEAVY = {"torch", "mmseg", "mmcv", "mmengine", "numba", "triton", "mmseg_fgos"}
# A part may import those of its own layer, and those before it.
LAYERS = [
    {"errors"},
    {"io"},
    {"measurement", "detection", "scoring"},
    {"alignment", "job", "site", "web", "outputs", "pipeline", "review", "change", "data"},
    {"cli", "__init__", "__main__"},
]
LAYER_OF = {part: number for number, parts in enumerate(LAYERS) for part in parts}


def imports():
    """Each import in fgos, those inside functions too: the file's path and the module's name."""
    for file in sorted((ROOT / "fgos").rglob("*.py")):
        path = file.relative_to(ROOT)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
                module = importlib.util.resolve_name(name, ".".join(path.parent.parts))
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


def test_fgos_reaches_torch_only_through_the_loader():
    heavy = [(path.as_posix(), name) for path, name in imports() if name.split(".")[0] in HEAVY]
    assert heavy == [("fgos/detection/network.py", "mmseg_fgos.deploy.torch_network.TorchNetwork")]


def test_no_part_imports_from_a_layer_above_it():
    upward = [
        (path.as_posix(), name)
        for path, name in imports()
        if name.startswith("fgos.")
        and LAYER_OF.get(name.split(".")[1], 0) > LAYER_OF[Path(path.parts[1]).stem]
    ]
    assert upward == []


def test_the_version_loads_no_library_and_telemetry_is_off_before_any():
    code = (
        "import os, sys; os.environ['ORT_DISABLE_TELEMETRY'] = '0'; import fgos.cli; "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], *{'numpy', 'onnxruntime'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.split() == ["1"], done.stderr
