"""The Triton kernels without a GPU: run in Triton's interpreter, and compiled for real chips."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from mmseg_fgos.ops.scan.backends import example_inputs

triton = pytest.importorskip("triton")

INTERPRET = """
import torch
from mmseg_fgos.ops.scan import backends
for shape in [(1, 63, 5, 3), (2, 3, 9, 2)]:
    errors = backends.errors_against_loop("triton", backends.example_inputs(shape, "cpu"))
    assert all(error < 1e-4 for error in errors.values()), (shape, errors)
"""


def test_outputs_and_gradients_in_the_interpreter():
    # Triton reads the variable when it is imported, hence a process of its own.
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, "-c", INTERPRET], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    ("capability", "shape", "dtype"),
    [(86, (4, 256, 64, 16), torch.bfloat16), (90, (4, 256, 64, 16), torch.float32),
     (90, (1, 1, 5, 1), torch.float16)],  # Triton turns an argument of 1 into a constant
)  # fmt: skip
def test_it_compiles_for_real_gpus(capability, shape, dtype, monkeypatch):
    """Everything of a real launch runs, but for the launch itself."""
    from triton.backends.compiler import GPUTarget

    from mmseg_fgos.ops.scan import triton_kernel

    chip = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",
        get_current_stream=lambda device: None,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    compiled, run = [], triton.JITFunction.run
    monkeypatch.setattr(triton.runtime.driver, "_active", chip)
    monkeypatch.setattr(
        triton.JITFunction,
        "run",
        lambda *args, warmup, **kwargs: compiled.append(run(*args, warmup=True, **kwargs)),
    )
    inputs = [x.detach() for x in example_inputs(shape, "cpu", dtype)]
    triton_kernel.backward(triton_kernel.forward(*inputs), *inputs)
    assert [kernel.name for kernel in compiled] == ["_forward", "_forward", "_backward"]
    for kernel in compiled:
        assert f"sm_{capability}" in kernel.asm["ptx"]
        assert kernel.asm["cubin"]
