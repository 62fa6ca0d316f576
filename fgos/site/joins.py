"""A person's word on surfaces: splitting one, and joining two."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from ..alignment.links import clicked_link, sharpened
from ..errors import FGOSError
from ..job.edits import timestamp
from ..job.job import StoredJob
from .groups import KEY, Decision, Join, Split, StoredLink, read_decisions
from .overlaps import Overlaps
from .photographs import counts
from .surfaces import read_surfaces

MAX_CLICKS = 100


def split(job: StoredJob, names: Iterable[str]) -> str:
    """Part these photographs from the rest of their surface. Returns a key for ``take_back``."""
    chosen = {job[name].id for name in names}
    others = {
        result.id
        for component in Overlaps(job).components()
        if chosen.intersection(result.id for result in component.results)
        for result in component.results
    }
    if not chosen or others <= chosen:
        raise FGOSError("To split a surface, choose some of its photographs, but not all.")
    sides = sorted(chosen), sorted(others - chosen)
    return _decide(job, Split(secrets.token_hex(6), timestamp(), sides))


def join(job: StoredJob, first: str, second: str, points: Any) -> str:
    """Join the surfaces of two photographs. Returns a key for ``take_back``.

    ``points`` are two or more spots, each as [[x, y] in the first, [x, y] in the second].
    """
    one, other = job[first], job[second]
    if one.id == other.id or not (counts(one) and counts(other)):
        raise FGOSError("Choose two photographs, neither of which failed or is to be retaken.")
    clicks: np.ndarray = np.empty(0)
    with suppress(TypeError, ValueError, OverflowError):
        clicks = np.array(points, float)
    if clicks.shape[1:] != (2, 2) or not 2 <= len(clicks) <= MAX_CLICKS:
        raise FGOSError(f"Mark from 2 to {MAX_CLICKS} spots, each in both photographs.")
    for surface in read_surfaces(job):
        if {one.id, other.id} <= {view.result.id for view in surface.views}:
            raise FGOSError(
                f"Both are on {surface.label} already. To move one, split it off first."
            )

    link = clicked_link(clicks, (one.size, other.size))
    if one.photograph and other.photograph:
        features = Overlaps(job).features
        with suppress(FGOSError):  # with a photograph away, the clicks alone must do
            link = sharpened(link, clicks, features(one.id), features(other.id))
    pair = one.id, other.id
    return _decide(
        job, Join(secrets.token_hex(6), timestamp(), pair, clicks.tolist(), StoredLink.of(link))
    )


def decisions(job: StoredJob) -> list[dict[str, Any]]:
    """The splits and joins, oldest first: "key", "time", "kind", and the "names" moved."""
    names = {result.id: result.name for result in job.results()}
    listed = []
    for each in read_decisions(job):
        kind, ids = ("split", each.sides[0]) if isinstance(each, Split) else ("join", [*each.pair])
        shown = [names[key] for key in ids if key in names]
        listed.append({"key": each.key, "time": each.time, "kind": kind, "names": shown})
    return listed


def take_back(job: StoredJob, key: str) -> None:
    def change(old: list[Decision]) -> list[Decision]:
        if not any(decision.key == key for decision in old):
            raise FGOSError("There is no such split or join to take back.")
        return [decision for decision in old if decision.key != key]

    job.update(KEY, list[Decision], list[Decision](), change)


def _decide(job: StoredJob, decision: Decision) -> str:
    job.update(KEY, list[Decision], list[Decision](), lambda old: [*old, decision])
    return decision.key
