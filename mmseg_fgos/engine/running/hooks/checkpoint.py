"""Keeping ``best.pth`` and ``last.pth`` whole, whenever the run is killed."""

import math
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.utils import apply_to
from mmseg.registry import HOOKS

from fgos.detection.description import parse_description
from fgos.errors import FGOSError
from fgos.io.files import write_json, write_text

from ....evaluation.metrics import crack_scores_in
from ....evaluation.threshold import SourceCurve
from ...checkpoint.description import FORMAT_VERSION
from ...checkpoint.files import (
    read_checkpoint,
    require_same_settings,
    stored_description,
    write_checkpoint,
)
from ...checkpoint.fit import check_fit
from ...checkpoint.lineage import Lineage
from ...checkpoint.photographs import mark, pairs_of
from ..work_folder import BEST, LAST, locked
from .network import segmentor_of
from .resume import prepare_resume, run_settings

POINTER = "last_checkpoint"  # where MMEngine's own --resume looks
KEEP = ("best", "last")


def _to_cpu(state: Any) -> Any:
    return apply_to(state, torch.is_tensor, lambda tensor: tensor.detach().cpu())


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Write ``best.pth`` and ``last.pth`` atomically, and refuse to load weights that do not fit.

    ``last.pth`` is written after its epoch's validation, so a resumed run misses none. Both
    files hold only tensors and plain values, with a JSON description of the model.

    Args:
        interval: Epochs between two writes of ``last.pth``.
        save_best: The validation metric whose highest value picks ``best.pth``; of equal
            values, the latest.
        keep: "last" puts the final weights in ``best.pth``, whatever they score.
    """

    priority = "VERY_LOW"  # after EMAHook has swapped the trained weights back in

    def __init__(self, interval: int = 1, save_best: str = "mIoU", keep: str = "best") -> None:
        if interval < 1:
            raise ValueError("the checkpoint interval must be at least 1")
        if keep not in KEEP:
            raise ValueError(f"keep must be {' or '.join(KEEP)}, not {keep!r}")
        self.interval, self.save_best, self.keep = interval, save_best, keep
        self._lineage = Lineage()
        self._lock = ExitStack()
        self._best = -math.inf
        self._best_iter: int | None = None
        self._saved_iter: int | None = None  # None outside training
        self._curve: SourceCurve | None = None  # of the latest validation
        self._chooses = False
        self._loaded: dict = {}  # the checkpoint without its tensors

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        source = runner._load_from or Path(runner.work_dir, LAST)
        state = checkpoint.get("state_dict", checkpoint)
        state = {name.removeprefix("module."): state[name] for name in state}
        check_fit(segmentor_of(runner), state, source, stored_description(checkpoint, source))
        self._loaded = {"meta": checkpoint.get("meta", {})}
        resumed = bool(runner._resume) and "optimizer" in checkpoint
        self._lineage = Lineage.of(checkpoint, source, runner.cfg, resumed=resumed)
        if resumed:
            # MMEngine loads onto the GPU, where reading each step counter would block.
            checkpoint["optimizer"] = _to_cpu(checkpoint["optimizer"])
            prepare_resume(runner, checkpoint, source)

    def before_test(self, runner: Runner) -> None:
        network = runner.cfg.model.get("module", runner.cfg.model)  # inside a TTA model
        cfg = Config(dict(model=network))
        require_same_settings(cfg, self._loaded, runner._load_from)

    @master_only
    def before_train(self, runner: Runner) -> None:
        folder = Path(runner.work_dir)
        self._lock.enter_context(locked(folder))
        # Better now than after a whole run whose checkpoints cannot be read.
        described = self._lineage.meta(runner.cfg, None, chooses=False)["description"]
        parse_description(described, "The config")
        self._saved_iter = runner.iter
        self._record_photographs(runner)
        if runner.iter == 0:
            self._set_aside_earlier_run(runner, folder)
        elif (folder / BEST).is_file():
            # This file may be newer than last.pth, so it has the last word on the best score.
            meta = read_checkpoint(folder / BEST)["meta"]
            self._best = meta.get("metrics", {}).get(self.save_best, -math.inf)
            self._best_iter = meta.get("iter")

    def _record_photographs(self, runner: Runner) -> None:
        """By content in the checkpoints, for a test to compare, and by name beside the log."""
        names, seen = {}, self._lineage.seen
        for split, loop in (("train", runner.train_loop), ("val", runner.val_loop)):
            pairs = [] if loop is None else pairs_of(loop.dataloader.dataset)
            names[split] = [str(pair.image) for pair in pairs]
            seen[split] = sorted({*seen[split], *(mark(pair.image) for pair in pairs)})
            if pairs and split == "val":
                for metric in crack_scores_in(loop.evaluator):
                    metric.sources = {pair.image.stem: pair.group for pair in pairs}
        write_json(Path(runner.log_dir, "splits.json"), names)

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
        scorers = crack_scores_in(runner.val_loop.evaluator)
        self._curve = next((each.source_curve for each in scorers if each.source_curve), None)
        self._chooses = any(each.by_source for each in scorers)
        if self.keep == "best" and not all(each.has_cracks for each in scorers):
            runner.logger.warning(
                "No validation photograph has a crack, so a model that finds nothing would score "
                f"best. {BEST} will hold the final weights."
            )
            self.keep = "last"
        if self.keep == "last" or metrics[self.save_best] >= self._best:
            self._best = float(metrics[self.save_best])
            self._save(runner, BEST, metrics={k: float(v) for k, v in metrics.items()})
        if self.keep == "best":
            runner.message_hub.update_info("best_score", self._best)
        self._save_last(runner, self.interval)

    def before_train_epoch(self, runner: Runner) -> None:
        self._save_last(runner, self.interval)  # for an epoch that was not validated

    def after_train(self, runner: Runner) -> None:
        # Where nothing was validated, the final weights stand as well.
        keeps_last = self.keep == "last" or self._best == -math.inf
        if self._saved_iter is not None and keeps_last and self._best_iter != runner.iter:
            self._save(runner, BEST)
        self._save_last(runner, 1)
        self.close()

    def close(self) -> None:
        """Let go of the work folder; also called when a run ends in an error."""
        self._saved_iter = None
        self._lock.close()

    def _save_last(self, runner: Runner, interval: int) -> None:
        if self._saved_iter not in (None, runner.iter) and runner.epoch % interval == 0:
            self._save(runner, LAST, **run_settings(runner))
            write_text(Path(runner.work_dir, POINTER), str(Path(runner.work_dir, LAST)))
            self._saved_iter = runner.iter

    def _save(self, runner: Runner, name: str, **meta: Any) -> None:
        meta.update(
            self._lineage.meta(runner.cfg, self._curve, chooses=self._chooses),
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
            self._best_iter = runner.iter
        write_checkpoint(_to_cpu(checkpoint), Path(runner.work_dir, name))
