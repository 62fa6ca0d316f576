"""One run, from training to its result file: ``python -m mmseg_fgos.experiments.worker SPEC``."""

import argparse
import copy
import json
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from mmengine.registry import DefaultScope
from mmseg.registry import MODELS

from fgos import __version__
from fgos.errors import FGOSError
from fgos.io.images import read_image, resize_image
from fgos.io.masks import read_mask, resize_mask

from ..engine import run as engine
from ..engine.checkpoint import read_checkpoint
from ..engine.hooks.checkpoint import BEST, LAST
from ..engine.runner import make_folder
from . import identity, provenance
from .plan import Plan, RunSpec, build_dataset
from .records import Record, read_json, read_record, write_record

_EXAMPLES = 6
_EXAMPLE_SIZE = (256, 256)


def run_one(spec: RunSpec) -> Path:
    """Do what is missing of training and scoring, and return the path of the result file."""
    plan = Plan(spec)
    if not plan.result():
        make_folder(plan.result_path.parent)
        # Another process may be at the same run: wait for it, and take its result.
        with FileLock(make_folder(plan.work_dir) / ".lock"):
            if not plan.result():
                write_record(plan.result_path, "run", _score(plan, _train(plan)))
    return plan.result_path


def _train(plan: Plan) -> Record:
    """Train, or go on training, and return what the result file says about that."""
    receipt = plan.work_dir / "trained.json"
    if (plan.work_dir / BEST).is_file() and (training := read_record(receipt, "training")):
        return training
    resume = (plan.work_dir / LAST).is_file()
    origin = {"commit": provenance.commit(), "hardware": provenance.hardware()}
    start = time.monotonic()
    best = engine.train(
        plan.cfg, plan.work_dir, resume=resume, amp=plan.spec.amp, compile=plan.spec.compile
    )
    training = origin | {
        "train_s": round(time.monotonic() - start, 1),
        "resumed": resume,
        "best_epoch": read_checkpoint(best)["meta"].get("epoch"),
    }
    write_record(receipt, "training", training)
    return training


def _score(plan: Plan, training: Record) -> Record:
    spec, start = plan.spec, time.monotonic()
    scorings: dict[str, tuple[str, str | None]] = {"val": ("val", None)}
    if not spec.val_only:
        scorings |= {f"test_{size}": ("test", size) for size in ("256", "native")}
    scores, per_image, curves, images = {}, {}, {}, {}
    for scoring, (split, resolution) in scorings.items():
        maps = plan.work_dir / "maps" / scoring if spec.maps and resolution != "native" else None
        result = engine.test(
            plan.cfg,
            plan.work_dir / BEST,
            plan.work_dir / scoring,
            split=split,
            resolution=resolution,
            out=maps,
        )
        if not (result.get("per_image") and result.get("curve")):
            raise FGOSError(f"A comparison needs the metric CrackScores as {split}_evaluator.")
        scores[scoring] = {key: result[key] for key in ("split", "resolution", "threshold")}
        scores[scoring]["metrics"] = {key: round(x, 4) for key, x in result["metrics"].items()}
        per_image[scoring], curves[scoring] = result["per_image"], result["curve"]
        names = per_image[scoring].pop("name")
        group_of = {pair.image.stem: pair.group for pair in plan.splits[split].pairs}
        images[split] = {"name": names, "group": [group_of[name] for name in names]}
        if maps:
            _save_examples(plan, split, maps.with_suffix(".npz"))

    return {
        "id": plan.id,
        "name": plan.name,
        "config": spec.model,
        "data": plan.data,
        "dataset": plan.recipe,
        "options": spec.options,
        "seed": spec.seed,
        "epochs": plan.epochs,
        "lr": plan.lr,
        "amp": spec.amp,
        "note": spec.note,
        "commit": training["commit"],
        "versions": {"mmseg-fgos": __version__, "torch": str(torch.__version__)},
        "hardware": training["hardware"],
        "time": {
            "train_s": training["train_s"],
            "resumed": training["resumed"],
            "score_s": round(time.monotonic() - start, 1),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        },
        "pretraining": identity.pretraining(plan.cfg),
        "parameters": _count_parameters(plan),
        "selected_by": plan.cfg.default_hooks.checkpoint.get("save_best", "mIoU"),
        "best_epoch": training["best_epoch"],
        "keys": plan.keys,
        "splits": {name: split.summary for name, split in plan.splits.items()},
        "scores": scores,
        "curves": curves,
        "images": images,
        "per_image": per_image,
    }


def _count_parameters(plan: Plan) -> int:
    """Those that prediction uses."""
    with DefaultScope.overwrite_default_scope("mmseg"):
        named = MODELS.build(copy.deepcopy(plan.cfg.model)).named_parameters()
    return sum(value.numel() for name, value in named if not name.startswith("auxiliary_head."))


def _save_examples(plan: Plan, split: str, path: Path) -> None:
    """Keep evenly spaced photographs and their labels, so that no score picks the examples."""
    pairs = plan.splits[split].pairs
    chosen = [pairs[i] for i in np.unique(np.linspace(0, len(pairs) - 1, _EXAMPLES).astype(int))]
    options = getattr(build_dataset(plan.cfg, split), "mask_options", {})
    np.savez_compressed(
        path,
        names=[pair.image.stem for pair in chosen],
        photos=[resize_image(read_image(pair.image), _EXAMPLE_SIZE) for pair in chosen],
        labels=[resize_mask(read_mask(pair.mask, **options), _EXAMPLE_SIZE) for pair in chosen],
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Train and score one run of a comparison.")
    parser.add_argument("spec", help="a JSON object, or a file that holds one")
    text = parser.parse_args(argv).spec
    try:
        content = json.loads(text) if text.lstrip().startswith("{") else read_json(text)
        print(run_one(RunSpec.from_json(content)))
    except (FGOSError, OSError, json.JSONDecodeError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
