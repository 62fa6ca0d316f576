"""Counting what a call costs: time, floating-point operations and tensor memory."""

import platform
import statistics
import time
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

Key = TypeVar("Key")
Work = Callable[[], object]


def median_ms(works: Mapping[Key, Work], device: torch.device, repeats: int) -> dict[Key, float]:
    """Warm up, then time the contenders in turn, so that drift in the machine meets them all."""

    def timed(work: Work) -> float:
        start = time.perf_counter()
        work()
        if device.type != "cpu":
            torch.accelerator.synchronize(device)
        return 1000 * (time.perf_counter() - start)

    warm_ups = 3
    rounds = [[timed(work) for work in works.values()] for _ in range(warm_ups + repeats)]
    return dict(
        zip(works, map(statistics.median, zip(*rounds[warm_ups:], strict=True)), strict=True)
    )


def _scan_flops(u: torch.Size, delta: torch.Size, A: torch.Size, *args: Any, **kwargs: Any) -> int:
    # A state takes ΔA, its exp, and three multiply-adds less one add; a channel Δu and Du + y.
    return u.numel() * (7 * A[1] + 3)


def gflops(work: Work) -> float:
    """Convolutions, matrix products and scans, with a multiply-add as two operations."""
    mapping = {torch.ops.fgos.selective_scan: _scan_flops}
    # Fused attention, which torch prefers when no gradient is wanted, would go uncounted.
    with (
        torch.enable_grad(),
        sdpa_kernel(SDPBackend.MATH),
        FlopCounterMode(display=False, custom_mapping=mapping) as counter,
    ):
        work()
    return counter.get_total_flops() / 1e9


class _LiveTensors(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.now = self.peak = 0

    def _change(self, size: int) -> None:
        self.now += size
        self.peak = max(self.peak, self.now)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        before, after = (
            {
                id(s): s
                for s in (x.untyped_storage() for x in tree_leaves(tree) if torch.is_tensor(x))
            }
            for tree in ((args, kwargs), result)
        )
        for new in after.keys() - before.keys():
            self._change(after[new].nbytes())
            weakref.finalize(after[new], self._change, -after[new].nbytes())
        return result


def peak_mb(work: Work) -> float:
    """The most memory that tensors made by ``work`` hold at once, on any device, in MiB."""
    with _LiveTensors() as live:
        work()
    return live.peak / 2**20


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU (MPS)"
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    threads = torch.get_num_threads()
    name = names[0] if names else platform.machine()
    return f"{name}, 1 thread" if threads == 1 else f"{name}, {threads} threads"
