"""What a campaign would train, and about how long that would take on this machine."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from ..deploy.benchmark import training_step_ms
from ..device import resolve_device
from ..engine.config.nests import steps_of
from .campaign import Campaign
from .plan import Plan, RunSpec


class DryRun(Campaign):
    """Notes the missing runs in place of making them."""

    def __init__(self, jobs: int = 1, say: Callable[[str], None] = print) -> None:
        super().__init__(jobs, say)
        self.missing: dict[Path, Plan] = {}

    def _run_missing(self, plans: Sequence[Plan]) -> None:
        self.missing |= {plan.result_path: plan for plan in plans}

    def choose(self, contests: Sequence[Sequence[RunSpec]]) -> list[RunSpec]:
        """Where no trial is done, the first stands in for the winner, which costs the same."""
        winners = []
        for contest in contests:
            winners += super().choose([contest]) or [contest[0]]
        return winners

    def report(self) -> None:
        """List the missing runs, after timing a few steps of each network on made-up pictures."""
        step_ms: dict[tuple[str, str], float] = {}
        total = 0.0
        for plan in self.missing.values():
            if plan.is_trained():
                self.say(f"To score: {plan}")
                continue
            key = plan.keys["network"], plan.keys["protocol"]
            if key not in step_ms:
                step_ms[key] = _time_step(plan)
            seconds = _steps(plan) * step_ms[key] / 1000
            total += seconds
            self.say(f"To train: {plan}: {_steps(plan):,} steps, about {_duration(seconds)}")
        if not self.missing:
            self.say("Every run is done.")
        elif total:
            self.say(
                f"Training takes about {_duration(total)} in all, one run at a time, without "
                "loading, validation and testing."
            )


def _steps(plan: Plan) -> int:
    loop = plan.cfg.train_cfg
    batches = math.ceil(plan.splits["train"].samples / plan.cfg.train_dataloader.batch_size)
    return loop.get("max_iters") or loop.max_epochs * batches


def _time_step(plan: Plan) -> float:
    loader = plan.cfg.train_dataloader
    augment = next(iter(steps_of(loader, "CrackAugment")), {})
    side = math.isqrt(math.prod(augment.get("size", (256, 256))))
    return training_step_ms(plan.cfg, loader.batch_size, side, resolve_device(plan.spec.device))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
