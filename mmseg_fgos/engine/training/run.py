"""Training and testing, as the commands and the comparisons run them."""

import copy
from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.dist import barrier
from mmengine.runner import Runner

from fgos.errors import FGOSError

from ...datasets.check import quick_check
from ...datasets.folders import fill_caches
from ..checkpoint.files import read_checkpoint, require_same_settings, stored_description
from ..checkpoint.fit import changed_settings
from ..config.edits import config_mistakes
from ..running.device import using_device
from ..running.hooks.network import segmentor_of
from ..running.runner import load_from, open_runner, require_our_runtime
from ..running.work_folder import BEST, LAST, locked
from .amp import enable_amp
from .layout import prefer_channels_last


def train(
    cfg: Config,
    work_dir: str | Path,
    *,
    resume: bool = False,
    amp: bool = False,
    compile: bool = False,
    device: str | None = None,
    cuda_graph: bool = False,
) -> Path:
    """Train, and return the checkpoint with the best validation score, ``work_dir/best.pth``.

    Args:
        resume: Continue from ``work_dir/last.pth``; without that file, start as usual.
        amp: Use mixed precision.
        compile: Run the network through ``torch.compile``.
        device: As ``--device``.
        cuda_graph: Replay the training pass as CUDA graphs, in place of ``compile``.
    """
    if compile and cuda_graph:
        raise FGOSError("Give --compile or --cuda-graph, not both.")
    require_our_runtime(cfg)
    cfg, last = copy.deepcopy(cfg), Path(work_dir, LAST).expanduser()
    with using_device(device), locked(work_dir):
        cfg.resume, warning = False, ""
        if resume and last.is_file():
            checkpoint = read_checkpoint(last)
            load_from(cfg, last, checkpoint, resume=True)
            require_same_settings(cfg, checkpoint, last)
        elif cfg.get("load_from"):
            # Training fits the weights to other settings, so these are only named.
            start, checkpoint = cfg.load_from, read_checkpoint(cfg.load_from)
            load_from(cfg, start, checkpoint)
            warning = changed_settings(cfg, stored_description(checkpoint, start), start)
        elif resume:
            warning = f"There is no {last} to resume from, so training starts at the beginning."
        if amp:
            enable_amp(cfg)
        if compile or cuda_graph:
            hook = dict(type="CompileHook" if compile else "CUDAGraphHook")
            cfg.custom_hooks = [*(cfg.get("custom_hooks") or []), hook]
        with open_runner(cfg, work_dir) as runner:
            if warning:
                runner.logger.warning(warning)
            prefer_channels_last(segmentor_of(runner))
            _check_and_train(runner)
            return Path(runner.work_dir, BEST)


def _check_and_train(runner: Runner) -> None:
    with config_mistakes():
        loops = [loop for loop in (runner.train_loop, runner.val_loop) if loop is not None]
    for loop in loops:
        quick_check(loop.dataloader.dataset)
        if loop.dataloader.num_workers:
            fill_caches(loop.dataloader.dataset)  # what a worker decodes is lost after each epoch
    if not len(runner.train_dataloader):
        raise FGOSError("The training split fills no batch. Lower train_dataloader.batch_size.")
    try:
        runner.train()
    except (AssertionError, RuntimeError, ValueError) as error:
        if runner.iter or isinstance(error, torch.cuda.OutOfMemoryError):
            raise
        raise FGOSError(
            f"The first training step failed ({type(error).__name__}: {error}). Check the "
            "config's channels and sizes; FGOS_DEBUG=1 shows where it failed."
        ) from error
    barrier()  # the main process writes the file that every process is about to name
