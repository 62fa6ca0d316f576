"""Mixed-precision training on a CPU as well as a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from mmseg.registry import OPTIM_WRAPPERS
from torch import nn


@OPTIM_WRAPPERS.register_module()
class BFloat16OptimWrapper(OptimWrapper):
    """Run the forward pass in bfloat16. Unlike ``AmpOptimWrapper``, this needs no GPU."""

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        # Cached casts cannot be captured in a CUDA graph, and each weight is used once anyway.
        autocast = torch.autocast(get_device(), torch.bfloat16, cache_enabled=False)
        with super().optim_context(model), autocast:
            yield


def enable_amp(cfg: Config) -> None:
    """Use bfloat16, or float16 with loss scaling on a GPU from before bfloat16."""
    if cfg.optim_wrapper.get("type", "OptimWrapper") == "OptimWrapper":
        old_gpu = get_device() == "cuda" and torch.cuda.get_device_capability()[0] < 8
        cfg.optim_wrapper.type = "AmpOptimWrapper" if old_gpu else "BFloat16OptimWrapper"
