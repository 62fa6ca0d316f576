"""Giving each run a process of its own, so that a crash or a kill spares the others."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from fgos.io.files import write_json

from ..device import resolve_device
from ..engine.running.work_folder import make_folder
from .plan import Plan

LOG = "output.log"


def run_all(plans: Sequence[Plan], jobs: int, say: Callable[[str], None]) -> list[str]:
    """Run the plans, ``jobs`` at a time, and return a line on each failure."""
    waiting = list(plans)
    running: dict[subprocess.Popen, Plan] = {}
    gpus: dict[subprocess.Popen, str | None] = {}
    threads = max(torch.get_num_threads() // max(min(jobs, len(plans)), 1), 1)
    failures = []
    # Treat a scheduler's SIGTERM as Ctrl-C, so that the runs stop too.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            if waiting and len(running) < jobs:
                plan = waiting.pop(0)
                busy = [gpus[each] for each in running]
                gpu = min(_gpus_for(plan.spec.device), key=busy.count, default=None)
                process = _start(plan, threads, gpu)
                running[process], gpus[process] = plan, gpu
                number = f"{len(plans) - len(waiting)}/{len(plans)}"
                say(f"Started {number}: {plan}. Log: {plan.work_dir / LOG}")
                continue
            time.sleep(0.1)
            for process in [each for each in running if each.poll() is not None]:
                plan = running.pop(process)
                if process.returncode == 0:
                    say(f"Finished: {plan}")
                else:
                    failures.append(f"{plan}: {_cause(process.returncode, plan.work_dir / LOG)}")
                    say(f"Failed: {failures[-1]}")
    finally:
        signal.signal(signal.SIGTERM, previous)
        for process in running:
            process.terminate()
        for process in running:
            process.wait()
    return failures


def _gpus_for(name: str | None) -> list[str]:
    """The GPUs that a run on this device may take, as CUDA_VISIBLE_DEVICES names them."""
    device = resolve_device(name)
    if device.type != "cuda":
        return []
    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [each.strip() for each in listed.split(",")] if listed else list(map(str, range(count)))
    return gpus[:count] if device.index is None else [gpus[device.index]]


def _start(plan: Plan, threads: int, gpu: str | None) -> subprocess.Popen:
    spec = make_folder(plan.work_dir) / "spec.json"
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads)
    )
    device = plan.spec.device
    if gpu is not None:
        limits["CUDA_VISIBLE_DEVICES"] = gpu
        device = device and device.partition(":")[0]  # to the run, its GPU is the only one
    write_json(spec, replace(plan.spec, device=device).to_json())
    with open(plan.work_dir / LOG, "ab") as log:
        return subprocess.Popen(
            [sys.executable, "-u", "-m", f"{__package__}.worker", str(spec)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, **limits},
        )


def _cause(status: int, log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    cause = f"killed by signal {-status}" if status < 0 or not lines else lines[-1]
    return f"{cause} (see {log})"
