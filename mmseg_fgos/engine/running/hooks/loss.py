"""Logging the losses without stalling the GPU, and stopping when they diverge."""

import math
from pathlib import Path
from typing import NoReturn

import torch
from mmengine.hooks import RuntimeInfoHook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from fgos.errors import FGOSError

from ...checkpoint.fit import all_finite
from ..steps import StepTrainLoop
from ..work_folder import LAST
from .network import segmentor_of


@HOOKS.register_module()
class FiniteLossHook(RuntimeInfoHook):
    """Take the place of ``RuntimeInfoHook``, and stop before a diverged model can be saved.

    Reading a loss makes the host wait for the GPU, so the losses are read and logged as means
    over ``interval`` iterations, and always before a validation or the end of an epoch.
    """

    def __init__(self, interval: int = 10) -> None:
        self.interval = interval
        self._unread: list[dict[str, torch.Tensor]] = []

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: object = None, outputs: dict | None = None
    ) -> None:
        if outputs:
            self._unread.append({k: torch.as_tensor(v).detach() for k, v in outputs.items()})
        due = self.every_n_inner_iters(batch_idx, self.interval)
        if due or self.end_of_epoch(runner.train_dataloader, batch_idx):
            self._read(runner)

    def after_train_epoch(self, runner: Runner) -> None:
        self._read(runner)
        # The last step of an epoch can spoil the weights after its loss was taken.
        if not all_finite(segmentor_of(runner).state_dict()):
            self._stop(runner, "The weights are not finite")

    def before_val(self, runner: Runner) -> None:
        self.after_train_epoch(runner)  # an iteration-based run validates within its one epoch
        super().before_val(runner)

    def _read(self, runner: Runner) -> None:
        steps, self._unread = self._unread, []
        if not steps:
            return
        for name in steps[0]:
            mean = torch.stack([step[name] for step in steps if name in step]).float().mean().item()
            if name == "loss" and not math.isfinite(mean):
                self._stop(runner, f"The loss is not finite ({mean})")
            runner.message_hub.update_scalar(f"train/{name}", mean)

    @staticmethod
    def _stop(runner: Runner, cause: str) -> NoReturn:
        last = Path(runner.work_dir, LAST)
        kept = f"The last good checkpoint is {last}." if last.exists() else "Nothing was saved."
        in_steps = isinstance(runner.train_loop, StepTrainLoop)
        when = f"near step {runner.iter}" if in_steps else f"in epoch {runner.epoch + 1}"
        raise FGOSError(
            f"{cause} {when}, so training has stopped. {kept} Try a lower --lr, or leave out --amp."
        )
