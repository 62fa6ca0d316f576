"""MMEngine's runner as our commands use it: quiet, distributed on CPUs too, with plain errors."""

import atexit
import errno
import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch import nn

from fgos.errors import FGOSError

from ..config.edits import config_mistakes, without_downloads
from .device import under_torchrun
from .hooks.checkpoint import AtomicCheckpointHook
from .hooks.progress import ProgressHook, console_handlers
from .work_folder import make_folder

_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_run_numbers = itertools.count()


class _QuietRunner(Runner):
    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        for handler in console_handlers(logger):
            handler.setLevel(max(handler.level, logging.WARNING))
        for handler in logger.handlers:
            # On a full disk each record would print a traceback; the next save reports it once.
            handler.handleError = lambda record: None
        return logger

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and get_device() == "cpu":
            # MMEngine passes the local rank as a GPU's index, and SyncBN needs GPUs.
            unused = self.cfg.get("find_unused_parameters", False)
            wrapper = dict(device_ids=None, broadcast_buffers=False, find_unused_parameters=unused)
            model_wrapper_cfg = {**wrapper, **(model_wrapper_cfg or {})}
            model = revert_sync_batchnorm(model)
        return super().wrap_model(model_wrapper_cfg, model)

    def build_train_loop(self, loop: Any) -> Any:
        loop = super().build_train_loop(loop)
        if isinstance(loop, EpochBasedTrainLoop) and (size := loop.dataloader.batch_size):
            samples = len(loop.dataloader.sampler)
            # Batch norm after a global pooling, as in UPerNet, cannot train on a single sample.
            if samples > size and samples % size == 1:
                loop.dataloader.batch_sampler.drop_last = True
                loop._max_iters = loop.max_epochs * len(loop.dataloader)
        return loop

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        with config_mistakes():
            return super().build_optim_wrapper(optim_wrapper)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        with config_mistakes():
            return super().build_param_scheduler(scheduler)

    def dump_config(self) -> None:
        """Leave it to the copy in the log folder: this one could overwrite the user's file."""


def require_our_runtime(cfg: Config) -> None:
    hook = (cfg.get("default_hooks") or {}).get("checkpoint") or {}
    if hook.get("type") != "AtomicCheckpointHook":
        raise FGOSError(
            f"{cfg.filename or 'The config'} does not build on this package's default_runtime.py. "
            "Inherit from a packaged config, or add --dataset NAME to use its network alone."
        )


def load_from(cfg: Config, path: str | Path, checkpoint: dict, *, resume: bool = False) -> None:
    """Have the runner load ``path``. It was read as ``checkpoint``, so a bad file has failed."""
    if resume and not {"optimizer", "message_hub"} <= checkpoint.keys():
        raise FGOSError(f"{path} has no optimiser state to resume. Leave out --resume.")
    if resume and "description" in checkpoint["meta"] and "inherited" not in checkpoint["meta"]:
        raise FGOSError(
            f"{path} is from a release whose runs cannot be resumed. Start a new run from its "
            "weights with --from-weights."
        )
    # An absolute path cannot be taken for a URL, which MMEngine would load unchecked.
    path = Path(path).expanduser().absolute()
    cfg.load_from, cfg.resume = str(path), resume
    cfg.model = without_downloads(cfg.model)


@contextmanager
def _plain_errors(work_dir: str) -> Iterator[None]:
    try:
        yield
    except FGOSError as error:
        # A loader's worker sends its error wrapped in a traceback.
        _, wrapped, message = str(error).rpartition(f"{FGOSError.__module__}.FGOSError: ")
        if wrapped:
            raise FGOSError(message.strip()) from error
        raise
    except torch.cuda.OutOfMemoryError as error:
        raise FGOSError(
            "The GPU ran out of memory. Lower train_dataloader.batch_size or the input size."
        ) from error
    except OSError as error:
        if error.errno not in _WRITE_ERRORS:
            raise
        raise FGOSError(
            f"Cannot write to {error.filename or work_dir}: {error.strerror}. Free some space or "
            "choose another folder; what was saved before is intact."
        ) from error


@atexit.register
def _leave_process_group() -> None:
    """NCCL warns of a leak if a process ends inside its group."""
    if is_distributed():
        torch.distributed.destroy_process_group()


def _release(runner: Runner) -> None:
    for hook in runner.hooks:
        if isinstance(hook, ProgressHook | AtomicCheckpointHook):
            hook.close()
    # MMEngine keeps every logger for the life of the process.
    runner.logger.handlers, handlers = console_handlers(runner.logger), runner.logger.handlers
    for handler in set(handlers) - set(runner.logger.handlers):
        with suppress(OSError):
            handler.close()


@contextmanager
def open_runner(cfg: Config, work_dir: str | Path) -> Iterator[Runner]:
    """Yield a runner for ``cfg``, which is changed. Under torchrun it joins the other processes."""
    cfg.work_dir = str(make_folder(work_dir))
    cfg.setdefault("default_scope", "mmseg")
    # Loggers, message hubs and visualizers are shared by name, which must differ between runs.
    name = cfg.get("experiment_name") or Path(cfg.filename or "run").stem
    cfg.experiment_name = f"{name}_{next(_run_numbers)}"
    if cfg.get("visualizer"):
        cfg.visualizer.name = cfg.experiment_name
    if under_torchrun():
        cfg.launcher = "pytorch"
        if get_device() == "cpu" and not is_distributed():
            torch.distributed.init_process_group("gloo")  # MMEngine would select a GPU first
    with _plain_errors(cfg.work_dir):
        with config_mistakes():
            runner = _QuietRunner.from_cfg(cfg)
        try:
            yield runner
        finally:
            _release(runner)
