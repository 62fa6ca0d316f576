"""Giving each run a process of its own, so that a crash or a kill spares the others."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from fgos.io.files import write_json

from ..engine.runner import make_folder
from .plan import Plan

LOG = "output.log"


def run_all(plans: Sequence[Plan], jobs: int, say: Callable[[str], None]) -> list[str]:
    """Run the plans, ``jobs`` at a time, and return a line on each failure."""
    waiting = list(plans)
    running: dict[subprocess.Popen, Plan] = {}
    threads = max(torch.get_num_threads() // max(min(jobs, len(plans)), 1), 1)
    failures = []
    try:
        while waiting or running:
            if waiting and len(running) < jobs:
                plan = waiting.pop(0)
                running[_start(plan, threads)] = plan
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
        for process in running:
            process.terminate()
        for process in running:
            process.wait()
    return failures


def _start(plan: Plan, threads: int) -> subprocess.Popen:
    spec = make_folder(plan.work_dir) / "spec.json"
    write_json(spec, plan.spec.to_json())
    limits = dict.fromkeys(
        ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads)
    )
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
