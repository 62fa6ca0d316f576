import runpy
import sys
import types

import pytest
import torch
from mambapy.mamba import MambaBlock
from mmengine.logging import MMLogger

from fgos import FGOSError
from mmseg_fgos.ops import selective_scan
from mmseg_fgos.ops.scan import backends, custom_op, reference

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
SHAPES = [(1, 1, 1, 1), (2, 63, 20, 5), (3, 4, 48, 16), (2, 300, 16, 16)]


@pytest.fixture
def fresh_choice():
    backends._choose.cache_clear()
    yield
    backends._choose.cache_clear()


def test_the_loop_agrees_with_mambapy():
    inputs = backends.example_inputs((2, 63, 12, 16), CPU)
    ours, theirs = reference.scan(*inputs), MambaBlock.selective_scan(None, *inputs)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    dy = torch.randn_like(ours)
    gradients = [torch.autograd.grad(y, inputs, dy) for y in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", backends.TOLERANCE)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("backend", ["numba", "triton", "mamba_ssm"])
def test_outputs_and_gradients_match_the_loop(backend, shape, dtype):
    device = CPU if backend == "numba" else CUDA
    if device == CUDA and (not torch.cuda.is_available() or backends.missing(backend, device)):
        pytest.skip(f"needs a GPU with {backend}")
    errors = backends.errors_against_loop(backend, backends.example_inputs(shape, device, dtype))
    assert all(error < backends.TOLERANCE[dtype] for error in errors.values()), errors


@pytest.mark.parametrize("step", [0.0, 1e-6, 1e4])
def test_extreme_steps_match_the_loop(step):
    u, delta, *rest = backends.example_inputs((1, 9, 16, 4), CPU)
    results = [selective_scan(u, delta * step, *rest, backend=b) for b in ("numba", "reference")]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5 * max(step, 1))


def test_a_nan_is_not_hidden():
    u, delta, A, *rest = backends.example_inputs((1, 3, 16, 4), CPU)
    assert selective_scan(u, delta, A * torch.nan, *rest).isnan().all()


def test_the_state_is_fp32_under_bf16():
    ones = torch.ones(1, 1000, 1, dtype=torch.bfloat16)
    y = selective_scan(ones, ones, torch.zeros(1, 1), ones, ones, torch.zeros(1))
    assert y[0, -1, 0] == 1000  # a bf16 sum would stall at 256


def test_the_operator_is_fit_for_the_compiler():
    inputs = backends.example_inputs((2, 5, 20, 3), CPU)
    results = torch.library.opcheck(custom_op.scan, (*inputs, "numba"))
    assert set(results.values()) == {"SUCCESS"}


def test_wrong_shapes_never_reach_a_kernel():
    u, delta, A, B, C, D = backends.example_inputs((2, 5, 16, 3), CPU)
    with pytest.raises(ValueError, match=r"\(2, 4, 3\)"):
        selective_scan(u, delta, A, B[:, 1:], C, D)


def test_the_default_is_named_in_the_run_s_log(fresh_choice, tmp_path):
    MMLogger.get_instance("scan_choice", log_file=str(tmp_path / "run.log"))
    selective_scan(*backends.example_inputs((1, 2, 4, 2), CPU))
    assert "Selective scan on cpu: numba" in (tmp_path / "run.log").read_text()


@pytest.mark.parametrize(
    ("name", "message"), [("triton", "needs cuda"), ("mamba_ssm", "needs cuda"), ("fast", "choose")]
)
def test_a_back_end_that_cannot_run_is_an_error(name, message):
    with pytest.raises(FGOSError, match=message):
        selective_scan(*backends.example_inputs((1, 2, 4, 2), CPU), backend=name)


@pytest.mark.parametrize(
    ("broken", "message"),
    [(lambda y: y * 1.01, "disagrees"), (lambda y: y * torch.nan, "disagrees"), (int, "failed")],
)
def test_a_faulty_gpu_back_end_is_passed_over(fresh_choice, monkeypatch, broken, message):
    def run(backend, *inputs):
        return (broken if backend == "triton" else torch.clone)(reference.scan(*inputs))

    monkeypatch.setattr(backends, "run", run)
    monkeypatch.setattr(backends, "missing", lambda backend, device: None)
    with pytest.warns(UserWarning, match=f"triton.*{message}"), torch.inference_mode():
        assert backends.choose("auto", CPU) == "mamba_ssm"
    with pytest.raises(FGOSError, match=message):
        backends.choose("triton", CPU)


@pytest.mark.parametrize(("device", "cause"), [("cuda", "triton: it is absent"), ("mps", "none")])
def test_falling_back_to_the_loop_is_announced(fresh_choice, monkeypatch, device, cause):
    monkeypatch.setattr(
        backends, "missing", lambda name, device: None if name == "reference" else "it is absent"
    )
    with pytest.warns(UserWarning, match=f"Python loop on {device}.*{cause}"):
        assert backends.choose("auto", torch.device(device)) == "reference"


def test_the_mamba_ssm_adapter_uses_that_package_s_layouts(monkeypatch):
    """The stand-in demands what selective_scan.cpp of mamba-ssm 2.2.6 checks."""

    def selective_scan_fn(u, delta, A, B, C, D):
        assert u.shape == delta.shape == (2, 5, 7)
        assert B.shape == C.shape == (2, 3, 7)
        assert {(x.dtype, x.stride(-1)) for x in (u, delta, B, C)} == {(torch.float16, 1)}
        assert A.dtype == D.dtype == torch.float32
        return reference.scan(u.mT, delta.mT, A, B.mT, C.mT, D).mT

    interface = types.SimpleNamespace(selective_scan_fn=selective_scan_fn)
    monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", interface)
    # An import would leave the stand-in behind.
    adapter = runpy.run_module("mmseg_fgos.ops.scan.mamba_ssm_adapter")
    u, delta, *rest = backends.example_inputs((2, 7, 5, 3), CPU, torch.float16)
    # Under autocast, softplus returns fp32 beside half-precision activations.
    torch.testing.assert_close(
        adapter["scan"](u, delta.float(), *rest), reference.scan(u, delta, *rest)
    )
