"""Replaying the network's training pass as CUDA graphs."""

from collections.abc import Callable
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from mmseg.registry import HOOKS
from torch import Tensor, nn

from fgos.errors import FGOSError


class _Logits(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        # Graphs cannot hold the weights that autocast caches.
        enabled = torch.is_autocast_enabled("cuda")
        with torch.autocast("cuda", enabled=enabled, cache_enabled=False):
            return self.model.decode_head(self.model.extract_feat(images))


@HOOKS.register_module()
class CUDAGraphHook(Hook):
    """Capture the forward and backward passes once, and replay them with two launches a step.

    FGOS-Net launches thousands of small kernels, so this is worth more than any faster kernel.
    Batches of another shape than the first run eagerly. On a CPU the hook does nothing.
    """

    def before_train(self, runner: Runner) -> None:
        model = runner.model
        if not next(model.parameters()).is_cuda:
            return
        accumulates = getattr(runner.optim_wrapper, "_accumulative_counts", 1) > 1
        if is_model_wrapper(model) or model.with_auxiliary_head or accumulates:
            raise FGOSError(
                "CUDA graphs need one process, no auxiliary head and no gradient accumulation. "
                "Leave out --cuda-graph."
            )
        graphs: dict[torch.Size, Callable] = {}

        def loss(images: Tensor, samples: list) -> dict[str, Tensor]:
            if not graphs:
                enabled = torch.is_autocast_enabled("cuda")
                with torch.autocast("cuda", enabled=enabled, cache_enabled=False):
                    graphs[images.shape] = torch.cuda.make_graphed_callables(
                        _Logits(model), (images.clone(),), allow_unused_input=True
                    )
            logits = (graphs.get(images.shape) or _Logits(model))(images)
            losses = model.decode_head.loss_by_feat(logits, samples)
            return {f"decode.{name}": value for name, value in losses.items()}

        model.loss = loss

    def after_train(self, runner: Runner) -> None:
        vars(runner.model).pop("loss", None)
