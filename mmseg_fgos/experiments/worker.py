"""One run, from training to its result file: ``python -m mmseg_fgos.experiments.worker SPEC``."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from fgos.errors import FGOSError

from ..engine.checkpoint.files import read_checkpoint
from ..engine.running.work_folder import BEST, LAST, make_folder
from ..engine.training.run import train
from . import identity, provenance
from .plan import Plan, RunSpec
from .records import Record, read_json, read_record, write_record
from .scoring import count_parameters, describe_run, score_checkpoint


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
    if plan.is_trained() and (training := read_record(plan.receipt_path, "training")):
        return training
    resume = (plan.work_dir / LAST).is_file()
    origin = {"commit": provenance.commit(), "hardware": provenance.hardware(plan.spec.device)}
    start = time.monotonic()
    spec = plan.spec
    best = train(
        plan.cfg,
        plan.work_dir,
        resume=resume,
        amp=spec.amp,
        compile=spec.compile,
        device=spec.device,
        cuda_graph=spec.cuda_graph,
    )
    training = origin | {
        "train_s": round(time.monotonic() - start, 1),
        "resumed": resume,
        "best_epoch": read_checkpoint(best)["meta"].get("epoch"),
    }
    write_record(plan.receipt_path, "training", training)
    return training


def _score(plan: Plan, training: Record) -> Record:
    spec, start, best = plan.spec, time.monotonic(), plan.work_dir / BEST
    splits = [split for split in plan.splits if split != "train"]
    scored = score_checkpoint(plan, plan.cfg, best, plan.work_dir, splits)
    selected_by = plan.cfg.default_hooks.checkpoint.get("save_best", "mIoU")
    record: Record = describe_run(plan, start) | {
        "config": spec.model,
        "options": spec.options,
        "seed": spec.seed,
        "epochs": plan.epochs,
        "steps": plan.steps,
        "lr": plan.lr,
        "search": spec.search,
        "amp": spec.amp,
        **{key: training[key] for key in ("commit", "hardware", "best_epoch")},
        "pretraining": identity.pretraining(plan.cfg),
        "parameters": count_parameters(plan.cfg),
        "selected_by": selected_by,
        "selected_score": read_checkpoint(best)["meta"].get("metrics", {}).get(selected_by),
    }
    record["time"].update(train_s=training["train_s"], resumed=training["resumed"])
    return record | scored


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
