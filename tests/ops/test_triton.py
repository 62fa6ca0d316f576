"""The Triton kernels without a GPU: run in Triton's interpreter, and compiled for real chips."""

import os
import subprocess
import sys

import pytest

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


@pytest.mark.parametrize("capability", [86, 90])
@pytest.mark.parametrize("name", ["_forward", "_backward"])
def test_it_compiles_for_real_gpus(name, capability):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from mmseg_fgos.ops.scan import triton_kernel

    kernel = getattr(triton_kernel, name)
    tile = dict(T=triton_kernel.CHUNK, W=triton_kernel.CHANNELS, N=16, STARTS=False)
    constants = {key: value for key, value in tile.items() if key in kernel.arg_names}
    signature = dict.fromkeys(kernel.arg_names, "*fp32") | dict.fromkeys(constants, "constexpr")
    signature |= dict(u="*bf16", length="i32", dim="i32", states="i32")
    source = ASTSource(kernel, signature, constants)
    compiled = triton.compile(source, target=GPUTarget("cuda", capability, 32))
    assert f"sm_{capability}" in compiled.asm["ptx"]
    assert compiled.asm["cubin"]
