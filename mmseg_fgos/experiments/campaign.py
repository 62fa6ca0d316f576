"""Models × datasets × seeds: find what is missing, search the learning rate, run the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fgos.errors import FGOSError

from .plan import Plan, RunSpec, Split
from .processes import run_all
from .records import validation_score


class Campaign:
    """Carries on past a run that fails.

    Attributes:
        plans: the runs that were asked for, at their chosen learning rates.
        failures: a line on each run that could not be planned or did not finish.
    """

    def __init__(self, jobs: int = 1, say: Callable[[str], None] = print) -> None:
        if jobs < 1:
            raise FGOSError(f"--jobs must be at least 1, not {jobs}.")
        self.jobs = jobs
        self.say = say
        self.plans: list[Plan] = []
        self.failures: list[str] = []
        self._splits: dict[str, Split] = {}

    def run(self, specs: Sequence[RunSpec], seeds: Sequence[int], rates: Sequence[float]) -> None:
        """Run each of ``specs`` with every seed, at the best of ``rates`` or else its own."""
        if len(set(rates)) > 1:
            specs = self.choose([[replace(x, seed=seeds[0], lr=lr) for lr in rates] for x in specs])
        elif rates:
            specs = [replace(spec, lr=rates[0]) for spec in specs]
        # Seed by seed, so that an interrupted campaign already has a figure for every model.
        self.plans = self._plan(replace(spec, seed=seed) for seed in seeds for spec in specs)
        self._complete(self.plans)

    def choose(self, contests: Sequence[Sequence[RunSpec]]) -> list[RunSpec]:
        """Train every entry, without testing it, and return each contest's best on validation.

        A contest in which no run finishes has no winner.
        """
        trials = [self._plan(replace(spec, val_only=True) for spec in each) for each in contests]
        self._complete([plan for plans in trials for plan in plans])
        winners = []
        for contest, plans in zip(contests, trials, strict=True):
            scores = {plan: validation_score(run) for plan in plans if (run := plan.result())}
            if scores:
                best = max(scores, key=scores.__getitem__)
                self.say(f"Best on validation: {best}")
                winners.append(replace(best.spec, val_only=contest[0].val_only))
        return winners

    def _plan(self, specs: Iterable[RunSpec]) -> list[Plan]:
        plans = []
        for spec in specs:
            try:
                plans.append(Plan(spec, self._splits))
            except FGOSError as error:
                where = f" on {spec.dataset}" if spec.dataset else ""
                if (failure := f"{spec.model}{where}: {error}") not in self.failures:
                    self.failures.append(failure)
                    self.say(f"Cannot run {failure}")
        return plans

    def _complete(self, plans: Sequence[Plan]) -> None:
        distinct = {plan.result_path: plan for plan in plans}.values()
        missing = [plan for plan in distinct if not plan.result()]
        if done := len(distinct) - len(missing):
            self.say(f"Skipping {done} of {len(distinct)} runs, which are done.")
        self._run_missing(missing)

    def _run_missing(self, plans: Sequence[Plan]) -> None:
        self.failures += run_all(plans, self.jobs, self.say)
