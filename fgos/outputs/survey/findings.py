"""All that a survey says, gathered once so that its documents agree."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ...errors import FGOSError
from ...io.files import file_digest
from ...job.edits import Review
from ...job.job import StoredJob
from ...job.pieces import worth_checking
from ...job.records import Layer
from ...job.results import Result
from ...job.shortest import Shortest
from ...measurement.crack import Crack
from ...site.classes import CHECK_ON_SITE, measured_width
from ...site.details import Details, read_logo
from ...site.entries import PRIORITIES, UNCLASSED, UNSCALED, Defect, SiteCrack
from ...site.overlaps import Overlaps
from ...site.photographs import by_name, counts
from ...site.plans import Plan, read_plans
from ...site.schedule import Schedule, read_schedule
from .wording import count

# From narrow to wide. None is a colour of concrete, brick or moss.
RAMP = ("#005bea", "#00b862", "#ffd400", "#ff7a00", "#e60000", "#85003c")
OTHER_COLOURS = {CHECK_ON_SITE: "#9b1fe8", UNCLASSED: "#e60000", UNSCALED: "#ff2da6"}
DOUBTFUL_COLOUR, DEFECT_COLOUR = "#00c8f0", "#00837f"
FAR_RATIO = 1.5  # between a gauge reading and the photograph's width


@dataclass(frozen=True)
class Survey:
    details: Details
    schedule: Schedule
    results: list[Result]  # of every photograph, in the order of their numbers
    uncompared: list[Result]  # which may show cracks that others show too
    plans: list[Plan]
    logo: bytes | None  # a PNG
    shortest: Shortest
    made: datetime
    revision: int | None = None

    @cached_property
    def numbers(self) -> dict[str, str]:
        """What the documents call each photograph, by its name."""
        return {result.name: f"P{n}" for n, result in enumerate(self.results, start=1)}

    @cached_property
    def assessed(self) -> list[Result]:
        return [result for result in self.results if counts(result)]

    @cached_property
    def unreviewed(self) -> list[Result]:
        return [result for result in self.assessed if result.review == Review.UNREVIEWED]

    @property
    def missing(self) -> list[Result]:
        """The job's photographs whose results have been lost."""
        return [result for result in self.schedule.left_out if result.missing]

    @property
    def draft(self) -> bool:
        return bool(self.unreviewed or self.missing)

    @property
    def standing(self) -> str:
        if self.missing:
            return f"DRAFT: no result for {count(len(self.missing), 'photograph')}"
        if self.unreviewed:
            return f"DRAFT: {count(len(self.unreviewed), 'photograph')} not reviewed"
        return "Reviewed, not issued" if self.revision is None else f"Revision {self.revision}"

    @cached_property
    def colours(self) -> dict[str, str]:
        """By class, the scheme's own first."""
        labels = self.schedule.scheme.labels if self.schedule.scheme else ()
        top = len(RAMP) - (1 if len(labels) >= len(RAMP) else 2)
        steps = len(labels) - 1
        ramp = {
            label: RAMP[round(n * top / steps) if steps else top] for n, label in enumerate(labels)
        }
        return ramp | OTHER_COLOURS

    @cached_property
    def actions(self) -> list[SiteCrack | Defect]:
        """What has a priority or a recommendation, the most urgent first."""
        entries: list[SiteCrack | Defect] = [*self.schedule.defects, *self.schedule.cracks]
        chosen = [entry for entry in entries if entry.priority or entry.recommendation]
        return sorted(chosen, key=lambda entry: (*PRIORITIES, "").index(entry.priority))

    @cached_property
    def unjudged(self) -> dict[str, list[Crack]]:
        """Doubtful lines that are long or wide, by photograph. Accepting one settles them."""
        return {
            result.name: [
                line for line in doubtful_lines(result) if worth_checking(line, result.size)
            ]
            for result in self.unreviewed
            if result.totals["doubtful_to_check"]
        }

    @cached_property
    def file_problems(self) -> dict[str, str]:
        """By name, for each photograph whose file is no longer the one that was measured."""
        problems = {result.name: _file_problem(result) for result in self.assessed}
        return {name: problem for name, problem in problems.items() if problem}

    def cracks_in(self, result: Result) -> list[SiteCrack]:
        return self._cracks_by_photograph.get(result.name, [])

    def defects_in(self, result: Result) -> list[Defect]:
        return [d for d in self.schedule.defects if any(e.name == result.name for e in d.drawings)]

    @cached_property
    def _cracks_by_photograph(self) -> dict[str, list[SiteCrack]]:
        found: dict[str, list[SiteCrack]] = {}
        for crack in self.schedule.cracks:
            for name in {sighting.name for sighting in crack.sightings}:
                found.setdefault(name, []).append(crack)
        return found


def doubtful_lines(result: Result) -> list[Crack]:
    return [piece.crack for piece in result.pieces if piece.layer == Layer.DOUBTFUL]


def gauge_disagrees(crack: SiteCrack) -> bool:
    """Whether the reading by which it is classed is far from what the photograph shows."""
    reading, seen = crack.gauge_width_mm, measured_width(crack.row())
    if reading is None or seen is None:
        return False
    low, high = sorted((reading, seen.mm))
    return high > FAR_RATIO * low and high - low > seen.uncertainty_mm


def inputs(result: Result) -> list[tuple[Path, str | None]]:
    """The files that it was made from, with their hashes: a photograph, a mask, or both."""
    if result.photograph is None or result.photograph == result.source:
        return [(result.source, result.sha256)]
    return [(result.source, result.sha256), (result.photograph, result.photograph_sha256)]


def _file_problem(result: Result) -> str:
    try:
        if all(file_digest(path) == digest for path, digest in inputs(result)):
            return ""
    except FGOSError:
        return "Its file was not found, so its hash could not be checked."
    return "Its file has changed since it was measured."


def read_survey(job: StoredJob, details: Details) -> Survey:
    results = by_name(job)
    if not results:
        raise FGOSError(f"{job.out} holds no photographs. Run fgos predict first.")
    schedule = read_schedule(job, details.scheme, results)
    now = datetime.now().astimezone()
    uncompared = list(filter(counts, Overlaps(job, results).uncompared()))
    return Survey(
        details, schedule, results, uncompared, read_plans(job), read_logo(job), job.shortest, now
    )
