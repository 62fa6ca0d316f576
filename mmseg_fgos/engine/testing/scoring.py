"""Scoring a checkpoint under a config's protocol."""

import copy
from collections import Counter
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process

from fgos.errors import FGOSError
from fgos.io.files import file_digest
from fgos.io.guard import check_outputs
from fgos.scoring.resolution import parse_resolution, resolution_name
from fgos.scoring.scores import SWEPT

from ...datasets.check import quick_check
from ...evaluation.metrics import CrackScores, crack_scores_in
from ..builder import dataset_config
from ..checkpoint.files import read_checkpoint, stored_description
from ..checkpoint.photographs import find_seen, pairs_of, parts_of, stored_marks
from ..config.edits import SPLITS, config_mistakes, resize_steps
from ..config.nests import dicts_in
from ..running.device import using_device
from ..running.runner import load_from, open_runner, require_our_runtime
from ..running.work_folder import make_folder
from .results import FORMAT_VERSION, Result, write_result

SCORED_SPLITS = (*SPLITS, "all")
_SECOND = "at_threshold"  # the prefix of the scores at the checkpoint's own threshold


def _select_data(cfg: Config, split: str, resolution: str | None, tta: bool) -> str | None:
    """Make ``test_dataloader`` give ``split``, and return the resolution it is scored at."""
    if split not in SCORED_SPLITS:
        raise FGOSError(f"The split must be one of {', '.join(SCORED_SPLITS)}, not {split}.")
    if not cfg.get("test_dataloader") or (tta and "tta_pipeline" not in cfg):
        raise FGOSError(f"The config has no {'tta_pipeline' if tta else 'test_dataloader'}.")
    pipeline = next(n["pipeline"] for n in dicts_in(cfg.test_dataloader) if "pipeline" in n)
    steps = resize_steps(pipeline)
    if tta:
        pipeline = cfg.tta_pipeline
        # Sizes changed on the test pipeline hold for the augmented views as well.
        if steps:
            for step in resize_steps(pipeline):
                step.update(steps[0])
    if split != "test" or tta:
        dataset = dataset_config(cfg, split)
        parts = [node for node in dicts_in(dataset) if "pipeline" in node]
        if not parts or (split == "train" and not all("split" in part for part in parts)):
            raise FGOSError(f"The config has no fixed {split} split to score. Choose another.")
        for part in parts:
            part["pipeline"] = copy.deepcopy(pipeline)
        cfg.test_dataloader.dataset = dataset
    steps = resize_steps(cfg.test_dataloader)
    if resolution is not None:
        size = parse_resolution(resolution)
        if size and not steps:
            raise FGOSError("To score at one size, the test pipeline needs a ResizeForTest step.")
        for step in steps:
            step["score_size"] = size
    return resolution_name(steps[0].get("score_size", (256, 256)) if steps else None)


def prepare_outputs(dataset: Any, out: str | Path | None, show_dir: str | Path | None) -> None:
    """Refuse, before the first image, output folders in which anything would be lost."""
    given = (("--out", out), ("--show-dir", show_dir))
    folders = {option: Path(folder).expanduser() for option, folder in given if folder is not None}
    if not folders:
        return
    images = {pair.image for pair in pairs_of(dataset)}
    stems = Counter(image.stem for image in images)
    if twins := sorted(image for image in images if stems[image.stem] > 1):
        first, second = [image for image in twins if image.stem == twins[0].stem][:2]
        raise FGOSError(
            f"{first} and {second} would both be saved as {first.stem}.png. Rename one."
        )
    inputs = {place for pair in pairs_of(dataset) for f in pair[:2] for place in (f, f.parent)}
    for part in parts_of(dataset):
        inputs.update(part.contents.inputs() if hasattr(part, "contents") else ())
    outputs = {option: [folders[option] / f"{stem}.png" for stem in stems] for option in folders}
    check_outputs(outputs, inputs)
    for folder in folders.values():
        make_folder(folder)


def describe_test(dataset: Any, checkpoint: str | Path, split: str) -> Result:
    """The part of a result that says what was scored on what."""
    return {
        "format_version": FORMAT_VERSION,
        "split": split,
        "split_hash": getattr(dataset, "split_hash", None),
        "data": getattr(dataset, "data_root", None),
        "checkpoint": str(checkpoint),
        "checkpoint_sha256": file_digest(Path(checkpoint).expanduser()),
        "images": len(dataset),
    }


def _own_threshold(description: dict[str, Any], given: float | None) -> dict[str, Any] | None:
    choices = {
        "given": given,
        "checkpoint": description.get("threshold"),
        "validation": description.get("validated_threshold"),
    }
    found = (dict(threshold=x, origin=origin) for origin, x in choices.items() if x is not None)
    return next(found, None)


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
    threshold: float | None = None,
    out_format: str | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Score ``checkpoint``, write the result as JSON in ``work_dir``, and return it.

    Args:
        resolution: As ``--resolution``, the size at which predictions meet labels; None
            keeps the config's. The size of the network's input stays as configured.
        out: A folder for 16-bit probability maps.
        show_dir: A folder for pictures of the predictions.
        tta: Average over the views of the config's ``tta_pipeline``.
        threshold: For the result's ``at_threshold``, in place of the checkpoint's own.
            ``metrics`` is always at the config's.
        out_format: ``"classes"`` gives ``out`` class indices in place of probabilities.
        device: As ``--device``.
    """
    require_our_runtime(cfg)
    cfg, content = copy.deepcopy(cfg), read_checkpoint(checkpoint)
    load_from(cfg, checkpoint, content)
    second = _own_threshold(stored_description(content, checkpoint) or {}, threshold)
    resolution = _select_data(cfg, split, resolution, tta)
    if tta:
        cfg.model = dict(cfg.tta_model, module=cfg.model)
    if out is not None:
        metric = next(dicts_in(cfg.test_evaluator))
        metric["output_dir"] = str(Path(out).expanduser())
        metric.update(dict(out_format=out_format) if out_format else {})
    if show_dir is not None:
        folder = str(Path(show_dir).expanduser())
        cfg.default_hooks.visualization = dict(type="PictureHook", draw=True, out_dir=folder)
    # The saved weights are the averaged ones already, and cuDNN would tune for every image size.
    cfg.custom_hooks = [h for h in cfg.get("custom_hooks") or [] if h["type"] != "EMAHook"]
    cfg.merge_from_dict({"env_cfg.cudnn_benchmark": False})
    with using_device(device), open_runner(cfg, work_dir) as runner:
        with config_mistakes():
            dataset, evaluator = runner.test_loop.dataloader.dataset, runner.test_loop.evaluator
        prepare_outputs(dataset, out, show_dir)
        quick_check(dataset, training=False)
        seen, leak = find_seen(pairs_of(dataset), stored_marks(content["meta"]), split)
        if leak:
            runner.logger.warning(leak)
        scores = next(iter(crack_scores_in(evaluator)), None)
        if not scores or len(scores.dataset_meta.get("classes") or ()) > 2:
            second = None
        elif second:
            again = CrackScores(second["threshold"], topology=scores.topology, prefix=_SECOND)
            again.dataset_meta = scores.dataset_meta
            again.reports = tuple(name for name in scores.reports if name not in SWEPT)
            evaluator.metrics.append(again)
        metrics = {name: float(value) for name, value in runner.test().items()}
        if second:
            names = [name for name in metrics if name.startswith(f"{_SECOND}/")]
            second["metrics"] = {name.partition("/")[2]: metrics.pop(name) for name in names}
            second["per_image"] = again.per_image
        result = {
            **describe_test(dataset, checkpoint, split),
            "metrics": metrics,
            "threshold": scores.threshold if scores else None,
            "tolerance": scores.tolerance if scores else None,
            "resolution": resolution,
            "tta": tta,
            "seen_in_training": seen,
            "at_threshold": second,
            "per_image": scores.per_image if scores else {},
            "curve": scores.curve if scores else {},
        }
        if is_main_process():
            write_result(runner.work_dir, result)
        shared = [result]
        broadcast_object_list(shared)  # only the main process has the per-image counts
        return shared[0]
