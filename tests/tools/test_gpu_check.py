import runpy
from pathlib import Path

from mmseg_fgos.ops.scan import backends

TOOL = Path(__file__).parents[2] / "tools" / "gpu_check.py"


def test_nothing_passes_where_no_fast_kernel_ran(tmp_path, monkeypatch):
    tool = runpy.run_path(str(TOOL))
    assert tool["run_part"]("backends", tmp_path)["passed"]

    monkeypatch.setattr(backends, "missing", lambda name, device: "it is not installed")
    assert not tool["check_backends"](tmp_path)["passed"]
    monkeypatch.setattr(backends, "choose", lambda requested, device: "reference")
    tool["PARTS"]["training"] = (lambda folder: dict(passed=True), 1)
    assert not tool["run_part"]("training", tmp_path)["passed"]
