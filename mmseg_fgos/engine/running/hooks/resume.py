"""Fitting a saved run to the run that continues it."""

import json
import warnings

from mmengine.runner import Runner

from fgos.errors import FGOSError

from ..steps import StepTrainLoop


def _schedule(runner: Runner) -> str:
    """Return all that decides the learning rate of each step, as text to compare."""
    settings = [runner.cfg.get("param_scheduler"), runner.cfg.optim_wrapper.get("optimizer")]
    return json.dumps([runner.max_iters, *settings], sort_keys=True, default=str)


def _splits(runner: Runner) -> list[str | None]:
    loops = [loop for loop in (runner.train_loop, runner.val_loop) if loop is not None]
    return [getattr(loop.dataloader.dataset, "split_hash", None) for loop in loops]


def run_settings(runner: Runner) -> dict[str, object]:
    """What ``last.pth`` records, for ``prepare_resume`` to compare."""
    return dict(schedule=_schedule(runner), splits=_splits(runner))


def _group_sizes(optimizer: dict) -> list[int]:
    return [len(group["params"]) for group in optimizer.get("param_groups", ())]


def prepare_resume(runner: Runner, checkpoint: dict, source: object) -> None:
    """Refuse a run that cannot be continued, and change ``checkpoint`` to suit a new schedule."""
    meta = checkpoint["meta"]
    # The best score would be another split's, and training photographs could be in val.
    if meta.get("splits") not in (None, _splits(runner)):
        raise FGOSError(
            f"{source} was trained or validated on other photographs than these. Restore the data "
            "and the run's options, or start a new run from it with --from-weights."
        )
    schedule = meta.get("schedule") or _schedule(runner)
    then, now = ((json.loads(s)[-1] or {}).get("type") for s in (schedule, _schedule(runner)))
    groups = _group_sizes(checkpoint["optimizer"]), _group_sizes(runner.optim_wrapper.state_dict())
    if then != now or groups[0] != groups[1]:
        raise FGOSError(
            f"{source} was trained with another optimiser than this recipe's. Repeat the run's "
            "options, or start a new run from it with --from-weights."
        )
    if isinstance(runner.train_loop, StepTrainLoop):
        meta["epoch"] = runner.train_loop.rounds_after(meta["iter"])
    if schedule != _schedule(runner):
        _follow_new_schedule(runner, checkpoint)


def _follow_new_schedule(runner: Runner, checkpoint: dict) -> None:
    """Wind the configured schedule on to the checkpoint's epoch, in place of the saved one.

    A finished run resumed with more epochs would otherwise stay at its final, zero rate.
    """
    schedulers, meta = runner.param_schedulers or [], checkpoint["meta"]
    steps = len(runner.train_dataloader)
    runner.logger.warning(
        "The length, batch size or optimiser settings differ from those of the run so far. "
        "The learning rate follows the new schedule from here on."
    )
    if meta["epoch"] and not isinstance(runner.train_loop, StepTrainLoop):
        meta["iter"] = meta["epoch"] * steps  # the batch size may have changed as well
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Detected call of `scheduler.step\(\)`")
        for step in range(1, meta["iter"] + 1):
            for scheduler in schedulers:
                if not scheduler.by_epoch or step % steps == 0:
                    scheduler.step()
    checkpoint["param_schedulers"] = [scheduler.state_dict() for scheduler in schedulers]
    moments = checkpoint["optimizer"]["state"]
    checkpoint["optimizer"] = {**runner.optim_wrapper.state_dict(), "state": moments}
