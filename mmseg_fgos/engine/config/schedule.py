"""Changing how long and how fast a config trains."""

import math
from collections.abc import Callable

from mmengine.config import Config

from fgos.errors import FGOSError

from .nests import as_list


def _stretcher(before: int, after: int) -> Callable[[float], int]:
    """Map a moment of a run of one length to the same moment of a run of another."""

    def stretch(moment: float) -> int:
        if not 0 < moment < before:
            return after if moment else 0
        return min(max(round(moment * after / before), 1), after - 1)

    return stretch


def _stretch_phases(cfg: Config, before: int, after: int, *, by_epoch: bool, shortest: int) -> None:
    """Stretch the phases that count in the run's own unit, and drop those that get too short."""
    stretch, phases = _stretcher(before, after), []
    for phase in as_list(cfg.get("param_scheduler")):
        if phase.get("by_epoch", True) == by_epoch:
            begin, end = phase.get("begin", 0), phase.get("end", before)
            phase.update(begin=stretch(begin), end=stretch(end))
            length = phase["end"] - phase["begin"]
            if length < shortest:
                continue
            for key in ("T_max", "step_size"):
                if phase.get(key):
                    phase[key] = max(round(phase[key] * length / (end - begin)), 1)
            if "milestones" in phase:
                phase["milestones"] = [stretch(moment) for moment in phase["milestones"]]
        phases.append(phase)
    cfg.param_scheduler = phases or None


def set_epochs(cfg: Config, epochs: int) -> None:
    """Train for ``epochs``, stretching whatever the schedule counts in epochs to match."""
    if epochs < 1:
        raise FGOSError(f"The number of epochs must be at least 1, not {epochs}.")
    loop = cfg.get("train_cfg") or {}
    before = loop.get("max_epochs")
    # Phases that name no step of their own span any run, however it is counted.
    fixed = any({"begin", "end"} & phase.keys() for phase in as_list(cfg.get("param_scheduler")))
    if loop.get("type") == "StepTrainLoop" and not fixed:
        interval = math.ceil(epochs / 10)
        cfg.train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=epochs, val_interval=interval)
    elif before is None:
        raise FGOSError("This config does not count in epochs: use --steps instead.")
    elif epochs != before:
        _stretch_phases(cfg, before, epochs, by_epoch=True, shortest=1)
        stretch = _stretcher(before, epochs)
        for node in (loop, *as_list(cfg.get("custom_hooks"))):
            node.update({k: stretch(node[k]) for k in ("val_begin", "begin_epoch") if k in node})
        loop["max_epochs"] = epochs


def set_steps(cfg: Config, steps: int) -> None:
    """Train for exactly ``steps`` batches, stretching the schedule to match."""
    if steps < 1:
        raise FGOSError(f"The number of steps must be at least 1, not {steps}.")
    loop = cfg.get("train_cfg") or {}
    by_epoch = "max_epochs" in loop
    before = loop.get("max_epochs" if by_epoch else "max_iters")
    if before is None:
        raise FGOSError("This config has no train_cfg.max_epochs or train_cfg.max_iters.")
    phases = as_list(cfg.get("param_scheduler"))
    if by_epoch or any({"begin", "end"} & phase.keys() for phase in phases):
        # A warm-up of one step would never leave its first, low rate.
        _stretch_phases(cfg, before, steps, by_epoch=by_epoch, shortest=2)
    stretch = _stretcher(before, steps)
    for hook in as_list(cfg.get("custom_hooks")):
        if begin := hook.pop("begin_epoch" if by_epoch else "begin_iter", None):
            hook["begin_iter"] = stretch(begin)
    if by_epoch:
        for phase in as_list(cfg.param_scheduler):
            phase.pop("convert_to_iter_based", None)
            phase["by_epoch"] = False
        cfg.train_cfg = dict(type="StepTrainLoop", max_iters=steps)
    else:
        loop["max_iters"] = steps


def set_lr(cfg: Config, lr: float) -> None:
    """Set the peak learning rate; the schedule's floor keeps its ratio to it."""
    if not 0 < lr < math.inf:
        raise FGOSError(f"The learning rate must be a positive number, not {lr}.")
    optimizer = cfg.optim_wrapper.optimizer
    for phase in as_list(cfg.get("param_scheduler")):
        if phase.get("eta_min"):
            phase["eta_min"] *= lr / optimizer.lr
    optimizer.lr = lr
