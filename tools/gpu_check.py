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

import torch

from fgos.io.files import write_json
from mmseg_fgos.datasets.synthetic import write_dataset
from mmseg_fgos.deploy import benchmark
from mmseg_fgos.deploy.cost import hardware, median_ms
from mmseg_fgos.deploy.runtime import accelerate
from mmseg_fgos.engine import config, run
from mmseg_fgos.ops.scan import backends

GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if GPU else "cpu")
SHAPES = [(3, 63, 20, 5), (4, 4, 384, 16), (4, 16, 256, 16), (4, 256, 64, 16)]


def check_backends(folder: Path) -> dict[str, Any]:
    """The worst relative error of outputs and gradients, for each back end and precision."""
    report: dict[str, Any] = dict(passed=True)
    for name in [name for name in backends.BACKENDS if name != "reference"]:
        if reason := backends.missing(name, DEVICE):
            report[name] = f"not run: {reason}"
            continue
        report[name] = {}
        for dtype, tolerance in backends.TOLERANCE.items():
            inputs = (backends.example_inputs(shape, DEVICE, dtype) for shape in SHAPES)
            errors = [e for x in inputs for e in backends.errors_against_loop(name, x).values()]
            report[name][str(dtype)] = max(errors)
            report["passed"] &= all(error < tolerance for error in errors)
    return report


def check_path(path: str, folder: Path) -> dict[str, Any]:
    """A deployed path against eager on fresh inputs, and its speed at batch 1."""
    torch.manual_seed(0)
    model = benchmark.build(config.load_config("fgos_deepcrack"), DEVICE)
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


def check_training(folder: Path) -> dict[str, Any]:
    """Short runs through the Runner, in mixed precision and as CUDA graphs, must learn."""
    data = write_dataset(folder / "data", train=32, val=8, test=1, size=64)
    report: dict[str, Any] = dict(passed=True)
    for name in ["amp", "cuda_graph", "amp_cuda_graph"] if GPU else ["amp"]:
        cfg = config.load_config("fgos_folder", options={"default_hooks.logger.interval": 8})
        for step in config.dicts_in([cfg.train_dataloader, cfg.val_dataloader]):
            if step.get("type") == "CrackAugment":
                step["size"] = (64, 64)
            elif step.get("type") == "ResizeForTest":
                step.update(input_size=None, score_size=None)
        config.set_data(cfg, data)
        config.set_epochs(cfg, 6 if GPU else 2)
        config.set_lr(cfg, 2e-3)
        cfg.custom_hooks = [dict(type="CUDAGraphHook")] if "cuda_graph" in name else []
        run.train(cfg, folder / name, amp="amp" in name)
        log = next((folder / name).rglob("scalars.json")).read_text(encoding="utf-8")
        losses = [row["loss"] for row in map(json.loads, log.splitlines()) if "loss" in row]
        report[name] = dict(losses=losses)
        report["passed"] &= losses[-1] < losses[0]
    return report


def check_benchmark(folder: Path) -> dict[str, Any]:
    configs = {name: config.load_config(name) for name in ("fgos_deepcrack", "segformer_b0")}
    models = benchmark.compare_models(configs, DEVICE, 256, 15, ["graph"] if GPU else [])
    return dict(passed=True, models=models, scans=benchmark.compare_scans(DEVICE, 15))


# Each part with its time limit in seconds. Together they stay under eight minutes.
PARTS: dict[str, tuple[Callable[[Path], dict[str, Any]], int]] = {
    "backends": (check_backends, 80),
    "deployed": (partial(check_path, "graph" if GPU else "numba"), 40),
    "training": (check_training, 70),
    "benchmark": (check_benchmark, 50),
    "compiled": (partial(check_path, "compiled_graph" if GPU else "compiled"), 230),
}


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
    usual = [part for part in PARTS if GPU or part != "compiled"]
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=usual)
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        write_json(args.worker / "report.json", PARTS[args.parts[0]][0](args.worker))
        return 0
    machine = dict(gpu=GPU, hardware=hardware(DEVICE), torch=str(torch.__version__))
    parts = {}
    for part in args.parts:
        parts[part] = run_apart(part)
        print(part, "passed" if parts[part]["passed"] else "FAILED", json.dumps(parts[part]))
        write_json(args.json, dict(format_version=1, **machine, parts=parts))
    return 0 if all(report["passed"] for report in parts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
