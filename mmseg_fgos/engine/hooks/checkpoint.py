"""Keeping ``best.pth`` and ``last.pth`` whole, whenever the run is killed."""

import json
import math
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to
from mmseg.registry import HOOKS

from fgos.errors import FGOSError
from fgos.io.files import write_text

from ..checkpoint import check_fit, read_checkpoint, stored_description, write_checkpoint
from ..description import FORMAT_VERSION, describe
from .network import segmentor_of

BEST, LAST = "best.pth", "last.pth"
POINTER = "last_checkpoint"  # where MMEngine's own --resume looks


def _to_cpu(state: Any) -> Any:
    return apply_to(state, torch.is_tensor, lambda tensor: tensor.detach().cpu())


def _schedule(runner: Runner) -> str:
    """Return all that decides the learning rate of each step, as text to compare."""
    settings = [runner.cfg.get("param_scheduler"), runner.cfg.optim_wrapper.get("optimizer")]
    return json.dumps([runner.max_iters, *settings], sort_keys=True, default=str)


def _splits(runner: Runner) -> list[str | None]:
    loops = [loop for loop in (runner.train_loop, runner.val_loop) if loop is not None]
    return [getattr(loop.dataloader.dataset, "split_hash", None) for loop in loops]


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Write ``best.pth`` and ``last.pth`` atomically, and refuse to load weights that do not fit.

    ``last.pth`` is written after its epoch's validation, so a resumed run misses none. Both
    files hold only tensors and plain values, with a JSON description of the model.

    Args:
        interval: Epochs between two writes of ``last.pth``.
        save_best: The validation metric whose highest value picks ``best.pth``.
    """

    priority = "VERY_LOW"  # after EMAHook has swapped the trained weights back in

    def __init__(self, interval: int = 1, save_best: str = "mIoU") -> None:
        if interval < 1:
            raise ValueError("the checkpoint interval must be at least 1")
        self.interval, self.save_best = interval, save_best
        self._inherited: dict[str, Any] = {}
        self._best = -math.inf
        self._saved_iter: int | None = None  # None outside training

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        source = runner._load_from or Path(runner.work_dir, LAST)
        description = stored_description(checkpoint, source) or {}
        state = checkpoint.get("state_dict", checkpoint)
        check_fit(
            segmentor_of(runner), {k.removeprefix("module."): state[k] for k in state}, source
        )
        if "licence" in description:
            self._inherited["licence"] = description["licence"]
        if runner._resume and "optimizer" in checkpoint:
            # The best score would be another split's, and training photographs could be in val.
            if checkpoint["meta"].get("splits") not in (None, _splits(runner)):
                raise FGOSError(
                    f"{source} was trained or validated on other photographs than these. Restore "
                    "the data, or start a new run from it with --from-weights."
                )
            # MMEngine loads onto the GPU, where reading each step counter would block.
            checkpoint["optimizer"] = _to_cpu(checkpoint["optimizer"])
            if checkpoint["meta"].get("schedule") not in (None, _schedule(runner)):
                self._follow_new_schedule(runner, checkpoint)

    @staticmethod
    def _follow_new_schedule(runner: Runner, checkpoint: dict) -> None:
        """Wind the configured schedule on to the checkpoint's epoch, in place of the saved one.

        A finished run resumed with more epochs would otherwise stay at its final, zero rate.
        """
        schedulers, meta = runner.param_schedulers or [], checkpoint["meta"]
        steps = len(runner.train_dataloader)
        runner.logger.warning(
            "The epochs, batch size or optimiser settings differ from those of the run so far. "
            "The learning rate follows the new schedule from here on."
        )
        if meta["epoch"]:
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

    @master_only
    def before_train(self, runner: Runner) -> None:
        folder = Path(runner.work_dir)
        self._saved_iter = runner.iter
        for partial in folder.glob(".partial-*.pth"):
            partial.unlink()  # left by a kill during a save
        if runner.iter == 0:
            self._set_aside_earlier_run(runner, folder)
        elif (folder / BEST).is_file():
            # This file may be newer than last.pth, so it has the last word on the best score.
            meta = read_checkpoint(folder / BEST)["meta"]
            self._best = meta.get("metrics", {}).get(self.save_best, -math.inf)

    @staticmethod
    def _set_aside_earlier_run(runner: Runner, folder: Path) -> None:
        (folder / POINTER).unlink(missing_ok=True)
        earlier = [folder / name for name in (LAST, BEST) if (folder / name).exists()]
        if earlier:
            target = Path(tempfile.mkdtemp(prefix=f"before_{runner.timestamp}_", dir=folder))
            target.chmod(folder.stat().st_mode)
            for file in earlier:
                file.replace(target / file.name)
            runner.logger.warning(
                f"Starting afresh, without --resume. The earlier checkpoints are now in {target}."
            )

    def after_val_epoch(self, runner: Runner, metrics: dict | None = None) -> None:
        if self._saved_iter is None or not metrics:
            return
        if self.save_best not in metrics:
            raise FGOSError(
                f"Validation gives no {self.save_best}. Set default_hooks.checkpoint.save_best "
                f"to one of: {', '.join(metrics)}."
            )
        if metrics[self.save_best] > self._best:
            self._best = float(metrics[self.save_best])
            self._save(runner, BEST, metrics={k: float(v) for k, v in metrics.items()})
        runner.message_hub.update_info("best_score", self._best)
        self._save_last(runner, self.interval)

    def before_train_epoch(self, runner: Runner) -> None:
        self._save_last(runner, self.interval)  # for an epoch that was not validated

    def after_train(self, runner: Runner) -> None:
        if self._saved_iter is not None and self._best == -math.inf:
            self._save(runner, BEST)  # nothing was validated, so the final weights stand
        self._save_last(runner, 1)
        self._saved_iter = None

    def _save_last(self, runner: Runner, interval: int) -> None:
        if self._saved_iter not in (None, runner.iter) and runner.epoch % interval == 0:
            self._save(runner, LAST, schedule=_schedule(runner), splits=_splits(runner))
            write_text(Path(runner.work_dir, POINTER), str(Path(runner.work_dir, LAST)))
            self._saved_iter = runner.iter

    def _save(self, runner: Runner, name: str, **meta: Any) -> None:
        meta.update(
            description=json.dumps({**describe(runner.cfg), **self._inherited}),
            epoch=runner.epoch,
            iter=runner.iter,
            seed=int(runner.seed),
            dataset_meta=getattr(runner.train_dataloader.dataset, "metainfo", None),
        )
        checkpoint = {
            "format_version": FORMAT_VERSION,
            "meta": meta,
            "state_dict": segmentor_of(runner).state_dict(),
        }
        runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)  # EMAHook swaps here
        if name == LAST:
            checkpoint["optimizer"] = runner.optim_wrapper.state_dict()
            if runner.param_schedulers:
                checkpoint["param_schedulers"] = [s.state_dict() for s in runner.param_schedulers]
            # Runner.resume needs this entry; the histories it usually holds are in the log.
            checkpoint["message_hub"] = dict(log_scalars={}, runtime_info={}, resumed_keys={})
        else:
            checkpoint.pop("ema_state_dict", None)
        write_checkpoint(_to_cpu(checkpoint), Path(runner.work_dir, name))
