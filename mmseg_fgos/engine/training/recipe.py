"""Parts of FGOS-U's recipe that any network can use: parameter groups, schedule and prior."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.optim import DefaultOptimWrapperConstructor, _ParamScheduler
from mmengine.optim.scheduler.lr_scheduler import LRSchedulerMixin
from mmengine.runner import Runner
from mmseg.registry import HOOKS, OPTIM_WRAPPER_CONSTRUCTORS, PARAM_SCHEDULERS
from torch import nn

from ...models.head import CrackHead

_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d, nn.MultiheadAttention)


def parameter_groups(model: nn.Module) -> list[dict[str, Any]]:
    """Three groups, by what a parameter does rather than by its shape.

    Matrices that mix channels decay and may take Muon's steps. Depthwise kernels are many small
    filters side by side, so they decay under AdamW. The rest (norms, biases, ``A_log``, ``D``,
    the probes' positions and queries, embeddings) is AdamW's and does not decay.
    """
    matrices: list[nn.Parameter] = []
    filters: list[nn.Parameter] = []
    rest = []
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            if not parameter.requires_grad:
                continue
            if not isinstance(module, _LAYERS) or parameter.ndim < 2:
                rest.append(parameter)
            else:
                (filters if getattr(module, "groups", 1) > 1 else matrices).append(parameter)
    groups: list[dict[str, Any]] = [
        dict(params=matrices),
        dict(params=filters, muon=False),
        dict(params=rest, muon=False, weight_decay=0.0),
    ]
    return [group for group in groups if group["params"]]


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class RoleConstructor(DefaultOptimWrapperConstructor):
    """Builds the optimiser on :func:`parameter_groups`."""

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        if paramwise_cfg:
            raise ValueError("RoleConstructor takes no paramwise_cfg; remove one of the two")
        super().__init__(optim_wrapper_cfg)
        self.paramwise_cfg = {"roles": True}  # MMEngine calls add_params only if this is set

    def add_params(self, params: list[dict], module: nn.Module, **_: Any) -> None:
        params += parameter_groups(module)


@PARAM_SCHEDULERS.register_module()
class TrapezoidLR(LRSchedulerMixin, _ParamScheduler):
    """Rise for ``warmup`` steps, stay flat until the share ``hold`` of the run, then fall to 0."""

    def __init__(self, optimizer: Any, warmup: int = 60, hold: float = 0.5, **options: Any) -> None:
        self.warmup, self.hold = warmup, hold
        super().__init__(optimizer, **options)

    def _get_value(self) -> list[float]:
        steps = self.end - self.begin
        rising = (self.last_step + 1) / max(min(self.warmup, steps // 4), 1)
        falling = (steps - self.last_step) / max(steps * (1 - self.hold), 1)
        return [rate * min(rising, falling, 1) for rate in self.base_values]


@HOOKS.register_module()
class CrackPriorHook(Hook):
    """Start a stock one-channel head where ours start: at the few percent that cracks cover."""

    priority = "HIGHEST"

    def __init__(self, bias: float = -3.5) -> None:
        self.bias = bias

    def before_train(self, runner: Runner) -> None:
        if runner.iter or runner._load_from:
            return
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        for head in model.modules():
            last = None if isinstance(head, CrackHead) else getattr(head, "conv_seg", None)
            if isinstance(last, nn.Conv2d) and last.out_channels == 1 and last.bias is not None:
                nn.init.constant_(last.bias, self.bias)
