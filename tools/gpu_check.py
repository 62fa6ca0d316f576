"""Check this machine's GPU paths against the reference, benchmark them, and write JSON.

It needs no data. Without a GPU it checks what a CPU can run. Each part has a process of its
own, so a crash in one is reported and the others still run.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from fgos import Detector
from fgos.errors import FGOSError
from fgos.io.files import write_json
from fgos.io.guard import check_outputs, guard_outputs
from fgos.io.images import read_image
from fgos.io.masks import read_probability
from mmseg_fgos.datasets.synthetic import write_dataset
from mmseg_fgos.deploy import benchmark
from mmseg_fgos.deploy.cost import hardware, median_ms
from mmseg_fgos.deploy.runtime import accelerate
from mmseg_fgos.device import resolve_device
from mmseg_fgos.engine.builder import build_config
from mmseg_fgos.engine.checkpoint.files import read_checkpoint
from mmseg_fgos.engine.config.edits import resize_steps
from mmseg_fgos.engine.config.loading import load_config
from mmseg_fgos.engine.config.nests import steps_of
from mmseg_fgos.engine.running.work_folder import LAST
from mmseg_fgos.engine.testing.scoring import test
from mmseg_fgos.engine.training.finetune import fine_tune
from mmseg_fgos.engine.training.run import train
from mmseg_fgos.ops.scan import backends

DEVICE = resolve_device()
GPU = DEVICE.type == "cuda"
STEPS = 48 if GPU else 16
SHAPES = [(3, 63, 20, 5), (4, 4, 384, 16), (4, 16, 256, 16), (4, 256, 64, 16)]


def check_backends(folder: Path) -> dict[str, Any]:
    """The worst relative error of outputs and gradients, for each back end and precision."""
    report: dict[str, Any] = dict(passed=True, ran=[])
    for name in [name for name in backends.BACKENDS if name != "reference"]:
        if reason := backends.missing(name, DEVICE):
            report[name] = f"not run: {reason}"
            continue
        report[name] = {}
        report["ran"].append(name)
        for dtype, tolerance in backends.TOLERANCE.items():
            inputs = (backends.example_inputs(shape, DEVICE, dtype) for shape in SHAPES)
            errors = [e for x in inputs for e in backends.errors_against_loop(name, x).values()]
            report[name][str(dtype)] = max(errors)
            report["passed"] &= all(error < tolerance for error in errors)
    report["passed"] &= bool(report["ran"])
    return report


def check_path(path: str, folder: Path) -> dict[str, Any]:
    """A deployed path against eager on fresh inputs, and its speed at batch 1."""
    torch.manual_seed(0)
    model = benchmark.build(load_config("fgos_deepcrack"), DEVICE)
    # An untrained head says "background" everywhere, which would hide any difference.
    torch.nn.init.zeros_(model.decode_head.conv_seg.bias)
    torch.nn.init.normal_(model.decode_head.conv_seg.weight, std=0.5)
    names = ["eager", path]
    paths = {name: accelerate(model, name) for name in names}
    images = torch.rand(3, 1, 3, 256, 256, device=DEVICE) * 255
    outputs = {name: torch.stack([f(x) for x in images]) for name, f in paths.items()}
    errors = {name: float((outputs[name] - outputs["eager"]).abs().max()) for name in names[1:]}
    works = {name: partial(forward, images[0]) for name, forward in paths.items()}
    fps = {name: 1000 / ms for name, ms in median_ms(works, DEVICE, 100).items()}
    # cuDNN convolves in TF32, which keeps three digits.
    return dict(passed=all(error < 5e-3 for error in errors.values()), errors=errors, fps=fps)


def _small_run(name: str, folder: Path, steps: int) -> Config:
    """A packaged folder recipe on generated pictures of 64 px, which logs every fourth loss."""
    data = folder / "data"
    if not data.exists():
        write_dataset(data, train=32, val=8, test=4, size=64)
    options = {"default_hooks.logger.interval": 4}
    cfg = build_config(name, data=data, options=options, steps=steps, lr=2e-3)
    for step in steps_of(cfg.train_dataloader, "CrackAugment"):
        step["size"] = (64, 64)
    for step in resize_steps([cfg.val_dataloader, cfg.test_dataloader, cfg.tta_pipeline]):
        step.update(input_size=None, score_size=None)
    # Without the warm-up and the average, which so short a run would never get past.
    cfg.param_scheduler, cfg.custom_hooks = None, []
    return cfg


def _learns(cfg: Config, folder: Path, **options: Any) -> dict[str, Any]:
    train(cfg, folder, device=DEVICE.type, **options)
    log = next(folder.rglob("scalars.json")).read_text(encoding="utf-8")
    losses = [row["loss"] for row in map(json.loads, log.splitlines()) if "loss" in row]
    return dict(passed=losses[-1] < losses[0], losses=losses)


def _together(**reports: dict[str, Any]) -> dict[str, Any]:
    return dict(passed=all(report["passed"] for report in reports.values()), **reports)


def check_training(recipe: str, folder: Path) -> dict[str, Any]:
    """Short runs through the Runner must learn: in fp32, in mixed precision, as CUDA graphs."""
    reports = {}
    for name in ["fp32", "amp", *(["cuda_graph", "amp_cuda_graph"] if GPU else [])]:
        cfg = _small_run(recipe, folder, STEPS)
        reports[name] = _learns(cfg, folder / name, amp="amp" in name, cuda_graph="graph" in name)
    return _together(**reports)


def check_compiled_training(folder: Path) -> dict[str, Any]:
    return _learns(_small_run("fgos_u_folder", folder, STEPS), folder / "run", compile=True)


def _agree(first: Any, second: Any, tolerance: float) -> dict[str, Any]:
    error = float(np.abs(np.asarray(first, float) - np.asarray(second, float)).max())
    return dict(passed=error <= tolerance, error=error)


def check_workflow(folder: Path) -> dict[str, Any]:
    """Resume and fine-tune on the device, and test and predict there as the CPU does."""
    work, devices = folder / "run", (DEVICE.type, "cpu")
    for steps in (STEPS // 2, STEPS):
        cfg = _small_run("fgos_u_folder", folder, steps)
        cfg.custom_hooks = [dict(type="EMAHook", momentum=0.5, update_buffers=True)]
        best = train(cfg, work, resume=True, device=DEVICE.type)
    # AdamW counts its steps, and would have counted half as many had its state been lost.
    moments = read_checkpoint(work / LAST)["optimizer"]["state"].values()
    resume = _agree(max(float(state["step"]) for state in moments), STEPS, 0)

    maps, detections = [], []
    photograph = read_image(min((folder / "data" / "test_img").iterdir()))
    for number, device in enumerate(devices):
        out = folder / f"maps{number}"
        test(cfg, best, work, out=out, tta=True, device=device)
        maps.append([read_probability(path) for path in sorted(out.glob("*.png"))])
        # Large enough for several tiles, and a last batch that is not full.
        detections.append(Detector(best, 1, device=device)(np.tile(photograph, (7, 11, 1))))

    tuning = build_config(data=folder / "data", weights=best, steps=4)
    tuned = fine_tune(tuning, best, folder / "tuned", device=DEVICE.type)
    before, after = (read_checkpoint(file)["state_dict"] for file in (best, tuned.checkpoint))
    moved = sum(not torch.equal(before[name], after[name]) for name in before)
    return _together(
        resume=resume,
        test=_agree(maps[0], maps[1], 0.02),
        predict=_agree(detections[0].probability, detections[1].probability, 5),  # of 255
        fine_tune=dict(passed=moved > 0, tensors_changed=moved),
    )


def check_benchmark(folder: Path) -> dict[str, Any]:
    configs = {name: load_config(name) for name in ("fgos_deepcrack", "segformer_b0")}
    models = benchmark.compare_models(configs, DEVICE, 256, 15, ["graph"] if GPU else [])
    return dict(passed=True, models=models, scans=benchmark.compare_scans(DEVICE, 15))


# Each part with its time limit in seconds, on a GPU.
PARTS: dict[str, tuple[Callable[[Path], dict[str, Any]], int]] = {
    "backends": (check_backends, 80),
    "deployed": (partial(check_path, "graph" if GPU else "onnx"), 40),
    "training": (partial(check_training, "fgos_folder"), 120),
    "muon": (partial(check_training, "fgos_u_folder"), 120),
    "workflow": (check_workflow, 120),
    "benchmark": (check_benchmark, 50),
    "compiled": (partial(check_path, "compiled_graph" if GPU else "compiled"), 230),
    "compiled_training": (check_compiled_training, 400),
}


def run_part(part: str, folder: Path) -> dict[str, Any]:
    """The Python loop gives right answers too, so no part passes on it."""
    report, scan = PARTS[part][0](folder), backends.choose("auto", DEVICE)
    return report | dict(passed=report["passed"] and scan != "reference", scan=scan)


def run_apart(part: str) -> dict[str, Any]:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "--parts", part, "--worker", folder]
        try:
            limit = PARTS[part][1] if GPU else None
            subprocess.run(command, capture_output=True, check=True, timeout=limit)
            report = json.loads(Path(folder, "report.json").read_text(encoding="utf-8"))
        except subprocess.SubprocessError as error:
            tail = (getattr(error, "stderr", None) or b"").decode(errors="replace")[-3000:]
            report = dict(passed=False, error=f"{type(error).__name__}: {tail}")
    return report | dict(seconds=round(time.monotonic() - start, 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, default=Path("work_dirs/gpu_check.json"))
    # Compiling takes ten minutes on a small CPU, so there it runs only when named.
    usual = [part for part in PARTS if GPU or not part.startswith("compiled")]
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=usual)
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        write_json(args.worker / "report.json", run_part(args.parts[0], args.worker))
        return 0
    try:
        check_outputs({"--json": args.json})
    except FGOSError as error:
        parser.error(str(error))
    machine = dict(gpu=GPU, hardware=hardware(DEVICE), torch=str(torch.__version__))
    if not GPU:
        print("There is no GPU that this torch can use, so only the CPU's paths are checked.")
    parts = {}
    for part in args.parts:
        parts[part] = run_apart(part)
        print(part, "passed" if parts[part]["passed"] else "FAILED", json.dumps(parts[part]))
        with guard_outputs({"--json": args.json}):
            write_json(args.json, dict(format_version=1, **machine, parts=parts))
    return 0 if all(report["passed"] for report in parts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
