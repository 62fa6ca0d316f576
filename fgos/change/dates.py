"""Refusing visits that are given in the wrong order, which would swap "new" and "gone"."""

from collections.abc import Iterable
from datetime import datetime

from ..errors import FGOSError
from ..job.results import Result
from .visit import Visit


def _taken(result: Result) -> datetime:
    return datetime.fromisoformat(result.captured or "")


def _clock(result: Result) -> datetime:
    return _taken(result).replace(tzinfo=None)


def _reversed(before: Result, after: Result) -> bool:
    if _taken(before).tzinfo and _taken(after).tzinfo:
        return _taken(before) > _taken(after)
    return _clock(before) > _clock(after)


def check_pairs(visits: list[Visit], pairs: Iterable[tuple[Result, Result]]) -> None:
    """Raise FGOSError if the earlier photograph of any pair is dated after its partner."""
    # A photograph that both folders hold belongs to neither date.
    shared = set.intersection(*({result.id for result in visit.results} for visit in visits))
    dated = [pair for pair in pairs if all(r.captured and r.id not in shared for r in pair)]
    wrong = [pair for pair in dated if _reversed(*pair)]
    if not wrong:
        return
    first, second = (
        f"{result.image} of {visit.folder} ({_clock(result)})"
        for visit, result in zip(visits, wrong[0], strict=True)
    )
    if len(wrong) == len(dated):
        advice = "Give the earlier visit first."
    else:
        advice = f"That is so in {len(wrong)} of {len(dated)} pairs: are the visits mixed up?"
    raise FGOSError(
        f"{first} was taken after {second}, so new cracks would be called gone. {advice} If a "
        "camera's clock was wrong, add --ignore-dates."
    )


def check_visits(visits: list[Visit]) -> None:
    """The same before any work is done, if every photograph of the first is dated later."""
    before, after = ([result for result in visit.results if result.captured] for visit in visits)
    if before and after:
        check_pairs(visits, [(min(before, key=_clock), max(after, key=_clock))])
