"""Training and testing, as the commands and the comparisons run them."""

import copy
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import barrier, broadcast_object_list, is_main_process

from fgos.errors import FGOSError
from fgos.io.files import write_json

from ..datasets.check import quick_check
from ..evaluation.metrics import CrackScores
from .amp import enable_amp
from .checkpoint import changed_settings, read_checkpoint, stored_description
from .config import SPLITS, config_mistakes, dicts_in, resize_steps
from .hooks.checkpoint import BEST, LAST
from .runner import make_folder, open_runner

__all__ = ["test", "train"]

FORMAT_VERSION = 1
RESOLUTIONS = {"256": (256, 256), "native": None}


def _require_our_runtime(cfg: Config) -> None:
    hook = (cfg.get("default_hooks") or {}).get("checkpoint") or {}
    if hook.get("type") != "AtomicCheckpointHook":
        raise FGOSError(
            f"{cfg.filename or 'The config'} does not build on this package's default_runtime.py. "
            "Inherit from a packaged config, or add --dataset NAME to use its network alone."
        )


def _load_from(cfg: Config, path: str | Path, *, resume: bool = False) -> str:
    """Have the runner load ``path``, which is read first so that a bad file fails at once.

    Returns a warning to give once the runner has its logger, or an empty string.
    """
    checkpoint = read_checkpoint(path)
    if resume and not {"optimizer", "message_hub"} <= checkpoint.keys():
        raise FGOSError(f"{path} has no optimiser state to resume. Leave out --resume.")
    backbone = cfg.model.get("backbone") or {}
    if resume and backbone.get("residual_stages"):
        # The optimiser's state is for the network that the run began with.
        began = (stored_description(checkpoint, path) or {}).get("model", {}).get("backbone", {})
        backbone["residual_stages"] = began.get("residual_stages", 0)
    # An absolute path cannot be taken for a URL, which MMEngine would load unchecked.
    path = Path(path).expanduser().absolute()
    cfg.load_from, cfg.resume = str(path), resume
    return changed_settings(cfg, checkpoint, path)


def train(
    cfg: Config,
    work_dir: str | Path,
    *,
    resume: bool = False,
    amp: bool = False,
    compile: bool = False,
) -> Path:
    """Train, and return the checkpoint with the best validation score, ``work_dir/best.pth``.

    Args:
        resume: Continue from ``work_dir/last.pth``; without that file, start as usual.
        amp: Use mixed precision.
        compile: Run the network through ``torch.compile``.
    """
    _require_our_runtime(cfg)
    cfg, last = copy.deepcopy(cfg), Path(work_dir, LAST).expanduser()
    cfg.resume, warning = False, ""
    if resume and last.is_file():
        warning = _load_from(cfg, last, resume=True)
    elif cfg.get("load_from"):
        warning = _load_from(cfg, cfg.load_from)
    elif resume:
        warning = f"There is no {last} to resume from, so training starts at the beginning."
    if amp:
        enable_amp(cfg)
    if compile:
        cfg.custom_hooks = [*(cfg.get("custom_hooks") or []), dict(type="CompileHook")]
    with open_runner(cfg, work_dir) as runner:
        if warning:
            runner.logger.warning(warning)
        with config_mistakes():
            loops = [loop for loop in (runner.train_loop, runner.val_loop) if loop is not None]
        for loop in loops:
            quick_check(loop.dataloader.dataset)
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
        return Path(runner.work_dir, BEST)


def _select_data(cfg: Config, split: str, resolution: str | None, tta: bool) -> str | None:
    """Make ``test_dataloader`` give ``split``, and return the resolution it is scored at."""
    if split not in SPLITS or resolution not in (None, *RESOLUTIONS):
        raise FGOSError(
            f"The split must be one of {', '.join(SPLITS)}, and the resolution one of "
            f"{', '.join(RESOLUTIONS)}; not {split} and {resolution}."
        )
    if not cfg.get("test_dataloader") or (tta and "tta_pipeline" not in cfg):
        raise FGOSError(f"The config has no {'tta_pipeline' if tta else 'test_dataloader'}.")
    pipeline = next(n["pipeline"] for n in dicts_in(cfg.test_dataloader) if "pipeline" in n)
    steps = resize_steps(pipeline)
    if tta:
        pipeline = cfg.tta_pipeline
        # Sizes changed on the test pipeline hold for the augmented views as well.
        for step in resize_steps(pipeline) if steps else []:
            step.update(steps[0])
    if split != "test" or tta:
        dataset = copy.deepcopy((cfg.get(f"{split}_dataloader") or {}).get("dataset"))
        parts = [node for node in dicts_in(dataset) if "pipeline" in node]
        if not parts or (split == "train" and not all("split" in part for part in parts)):
            raise FGOSError(f"The config has no fixed {split} split to score. Choose another.")
        for part in parts:
            part["pipeline"] = copy.deepcopy(pipeline)
        cfg.test_dataloader.dataset = dataset
    steps = resize_steps(cfg.test_dataloader)
    if resolution is not None:
        if not steps and resolution != "native":
            raise FGOSError("To score at 256, the test pipeline needs a ResizeForTest step.")
        for step in steps:
            step["score_size"] = RESOLUTIONS[resolution]
    size = steps[0].get("score_size", (256, 256)) if steps else None
    return (
        "native" if size is None else "256" if tuple(size) == (256, 256) else "{}x{}".format(*size)
    )


def result_path(work_dir: str | Path, result: dict[str, Any]) -> Path:
    """Return where :func:`test` wrote ``result``; other settings get another file."""
    weights = Path(result["checkpoint"])
    suffix = "_tta" * result["tta"] + ("" if weights.name == BEST else f"_{weights.stem}")
    return Path(work_dir, f"{result['split']}_{result['resolution']}{suffix}.json").expanduser()


def test(
    cfg: Config,
    checkpoint: str | Path,
    work_dir: str | Path,
    *,
    split: str = "test",
    resolution: str | None = None,
    out: str | Path | None = None,
    show_dir: str | Path | None = None,
    tta: bool = False,
) -> dict[str, Any]:
    """Score ``checkpoint``, write the result as JSON in ``work_dir``, and return it.

    Args:
        resolution: ``"256"`` or ``"native"``, the size at which predictions meet labels; None
            keeps the config's. The size of the network's input stays as configured.
        out: A folder for 16-bit probability maps.
        show_dir: A folder for pictures of the predictions.
        tta: Average over the views of the config's ``tta_pipeline``.
    """
    _require_our_runtime(cfg)
    cfg = copy.deepcopy(cfg)
    warning = _load_from(cfg, checkpoint)
    resolution = _select_data(cfg, split, resolution, tta)
    if tta:
        cfg.model = dict(cfg.tta_model, module=cfg.model)
    if out is not None:
        next(dicts_in(cfg.test_evaluator))["output_dir"] = str(make_folder(out))
    if show_dir is not None:
        folder = str(make_folder(show_dir))
        cfg.default_hooks.visualization = dict(type="PictureHook", draw=True, out_dir=folder)
    # The saved weights are the averaged ones already, and cuDNN would tune for every image size.
    cfg.custom_hooks = [h for h in cfg.get("custom_hooks") or [] if h["type"] != "EMAHook"]
    cfg.merge_from_dict({"env_cfg.cudnn_benchmark": False})
    with open_runner(cfg, work_dir) as runner:
        if warning:
            runner.logger.warning(warning)
        with config_mistakes():
            dataset, evaluator = runner.test_loop.dataloader.dataset, runner.test_loop.evaluator
        quick_check(dataset, training=False)
        metrics = runner.test()
        scores = next((m for m in evaluator.metrics if isinstance(m, CrackScores)), None)
        result = {
            "format_version": FORMAT_VERSION,
            "metrics": {name: float(value) for name, value in metrics.items()},
            "threshold": scores.threshold if scores else None,
            "tolerance": scores.tolerance if scores else None,
            "resolution": resolution,
            "split": split,
            "split_hash": getattr(dataset, "split_hash", None),
            "tta": tta,
            "checkpoint": str(checkpoint),
            "images": len(dataset),
            "per_image": scores.per_image if scores else {},
            "curve": scores.curve if scores else {},
        }
        if is_main_process():
            write_json(result_path(runner.work_dir, result), result)
        shared = [result]
        broadcast_object_list(shared)  # only the main process has the per-image counts
        return shared[0]
