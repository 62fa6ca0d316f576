"""Mamba's selective scan: one function, four back ends."""

from torch import Tensor

from . import backends


def selective_scan(
    u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor, backend: str = "auto"
) -> Tensor:
    """Run ``h[t] = exp(Δ[t] A) h[t-1] + Δ[t] B[t] u[t]`` and ``y[t] = C[t]·h[t] + D u[t]``.

    The state starts at zero and is held in fp32, whatever the inputs' precision.

    Args:
        u, delta: (batch, length, dim). ``delta`` is the step itself, after any softplus.
        A: (dim, state), negative for a stable scan.
        B, C: (batch, length, state).
        D: (dim,).
        backend: "auto", "triton", "mamba_ssm", "numba" or "reference".

    Returns:
        y: (batch, length, dim), in the dtype of ``u``.
    """
    # The kernels do not check bounds.
    if not (
        u.ndim == 3
        and A.ndim == 2
        and delta.shape == u.shape
        and A.shape[:1] == D.shape == u.shape[2:]
        and B.shape == C.shape == (*u.shape[:2], A.shape[1])
    ):
        raise ValueError(
            "Expected u and delta (batch, length, dim), A (dim, state), B and C (batch, length, "
            f"state) and D (dim,); got {[tuple(x.shape) for x in (u, delta, A, B, C, D)]}."
        )
    return backends.run(backends.choose(backend, u.device), u, delta, A, B, C, D)
