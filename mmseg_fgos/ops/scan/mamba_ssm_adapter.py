"""The selective scan through mamba-ssm's CUDA kernel, which wants the length last."""

from mamba_ssm.ops.selective_scan_interface import selective_scan_fn
from torch import Tensor


def scan(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, D: Tensor) -> Tensor:
    # The kernel takes its four sequences in one dtype, and A and D in fp32.
    u, delta, B, C = (x.to(u.dtype).transpose(1, 2).contiguous() for x in (u, delta, B, C))
    return selective_scan_fn(u, delta, A.float(), B, C, D.float()).transpose(1, 2)
