"""Choosing a scan back end, and checking one against the loop."""

import importlib
import logging
import warnings
from functools import cache

import torch
from torch import Tensor

from fgos.errors import FGOSError

from . import custom_op, reference

# Fastest first. Each has its module and the kind of device it needs.
BACKENDS = {
    "triton": ("triton_kernel", "cuda"),
    "mamba_ssm": ("mamba_ssm_adapter", "cuda"),
    "numba": ("numba_kernel", "cpu"),
    "reference": ("reference", None),
}
TOLERANCE = {torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 3e-2}

logger = logging.getLogger("mmseg_fgos")


def run(backend: str, *inputs: Tensor) -> Tensor:
    if backend == "reference":
        return reference.scan(*inputs)
    if backend == "mamba_ssm":
        from . import mamba_ssm_adapter

        return mamba_ssm_adapter.scan(*inputs)
    return custom_op.scan(*inputs, backend)


def example_inputs(
    shape: tuple[int, int, int, int], device: torch.device, dtype: torch.dtype = torch.float32
) -> list[Tensor]:
    """Seeded (u, delta, A, B, C, D) for (batch, length, dim, state), ready for autograd."""
    batch, length, dim, state = shape
    generator = torch.Generator().manual_seed(0)
    u, delta = torch.randn(2, batch, length, dim, generator=generator)
    B, C = torch.randn(2, batch, length, state, generator=generator).to(dtype)
    A = -torch.randn(dim, state, generator=generator).exp()
    D = torch.randn(dim, generator=generator)
    inputs = u.to(dtype), torch.nn.functional.softplus(delta - 2).to(dtype), A, B, C, D
    return [x.to(device, copy=True).requires_grad_() for x in inputs]


def errors_against_loop(backend: str, inputs: list[Tensor]) -> dict[str, float]:
    """The relative error of the output and of each gradient."""
    weights = torch.arange(inputs[0].numel(), device=inputs[0].device).sin().view_as(inputs[0])
    results = []
    for name in (backend, "reference"):
        y = run(name, *inputs)
        results.append([y.detach(), *torch.autograd.grad(y, inputs, weights.to(y.dtype))])
    names = ("y", "du", "ddelta", "dA", "dB", "dC", "dD")
    return {
        name: float((got.float() - want.float()).norm() / want.float().norm().clamp_min(1e-2))
        for name, got, want in zip(names, *results, strict=True)
    }


def _fault(backend: str, device: torch.device) -> str | None:
    """Run a GPU back end on a small input, and say what is wrong with it."""
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device.type, None, False),
        ):
            # Kernels tile a short sequence otherwise than one of several chunks.
            inputs = [example_inputs((2, length, 16, 16), device) for length in (4, 37)]
            errors = [e for x in inputs for e in errors_against_loop(backend, x).values()]
    except Exception as error:  # compilers and drivers fail in ways of their own
        return f"it failed on a small input ({type(error).__name__}: {error})"
    if all(error < TOLERANCE[torch.float32] for error in errors):
        return None
    return f"it disagrees with the reference loop (relative errors {errors})"


def missing(backend: str, device: torch.device) -> str | None:
    """Say what a back end lacks to run on ``device``."""
    module, needs = BACKENDS[backend]
    if needs not in (None, device.type):
        return f"it needs {needs} tensors"
    try:
        importlib.import_module(f"{__package__}.{module}")
    except ImportError as error:
        return f"it is not installed ({error})"
    return None


def _slow(device: torch.device) -> str:
    kernels = [name for name, (_, needs) in BACKENDS.items() if needs == device.type]
    causes = "; ".join(f"{name}: {missing(name, device) or 'it failed'}" for name in kernels)
    advice = "Install numba" if device.type == "cpu" else "Give --device cpu"
    if device.type == "cuda":
        advice = "Install Triton (on Windows, use WSL), or give --device cpu"
    return (
        f"The selective scan runs as a Python loop on {device}, many times slower than a kernel "
        f"({causes or 'there is none for this device'}). {advice}."
    )


@cache
def _choose(requested: str, device: torch.device) -> str:
    if requested != "auto" and requested not in BACKENDS:
        raise FGOSError(f"No scan back end {requested!r}: choose auto, {', '.join(BACKENDS)}.")
    for backend in BACKENDS if requested == "auto" else [requested]:
        reason = missing(backend, device)
        if reason is None and BACKENDS[backend][1] == "cuda":
            reason = _fault(backend, device)
            if reason and requested == "auto":
                warnings.warn(f"Passing over the {backend} scan: {reason}", stacklevel=2)
        if reason is None:
            if backend == "reference" and requested == "auto":
                warnings.warn(_slow(device), stacklevel=2)
            logger.info("Selective scan on %s: %s", device, backend)
            return backend
    raise FGOSError(f"The {requested} scan back end cannot run on {device}: {reason}.")


def choose(requested: str, device: torch.device) -> str:
    """Resolve "auto" or a back end's name to one that works on ``device``."""
    return _choose(requested, device)


# What torch.compiler.assume_constant_result does, less a second spent importing the compiler.
choose._dynamo_marked_constant = True  # type: ignore[attr-defined]
