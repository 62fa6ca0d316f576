"""A crack that is rejected or restored in one view is so in the others, unless they are signed off.

Each other view gets an edit of its own, which names the edit that it follows.
"""

from collections.abc import Collection, Iterator
from typing import Any

from ..job.job import StoredJob
from ..job.records import Layer
from ..job.results import Result
from .details import read_scheme
from .matching import Matching
from .schedule import read_schedule
from .surfaces import Surface, surfaces_around

CHOICES = ("reject", "restore", "keep")
MOSTLY = 0.6


def _leads(edit: dict[str, Any]) -> bool:
    """Whether other views follow this one of a ``Result.edits``."""
    return edit["kind"] in CHOICES and not edit.get("follows")


def followers(job: StoredJob, edit_id: str) -> list[tuple[Result, dict[str, Any]]]:
    """The photographs that an edit was repeated on, each with its own edit."""
    return [(r, edit) for r in job.results() for edit in r.edits if edit.get("follows") == edit_id]


def follow(job: StoredJob, name: str, edit: dict[str, Any]) -> None:
    if not _leads(edit):
        return
    for surface in surfaces_around(job, job[name]):
        names = [view.result.name for view in surface.views]
        if name in names and len(names) > 1:
            _repeat(job, surface, names.index(name), edit, range(len(names)))


def follow_undo(job: StoredJob, edit: dict[str, Any]) -> None:
    if not _leads(edit):
        return
    for result, own in followers(job, edit["id"]):
        if not result.signed_off:
            job.undo(result.name, own["id"])


def catch_up(job: StoredJob, every: list[Result]) -> None:
    """Repeat earlier rejections on photographs that nobody has touched, such as new ones.

    ``every`` holds all the job's results, by name.
    """
    if not any(_leads(edit) for result in every for edit in result.edits):
        return
    schedule = read_schedule(job, read_scheme(job), every)
    for surface in (schedule.surfaces[number - 1] for number in schedule.disputes):
        results = [view.result for view in surface.views]
        untouched = [n for n, result in enumerate(results) if not (result.edits or result.undone)]
        for index, result in enumerate(results):
            for edit in result.edits:
                if untouched and _leads(edit) and edit["kind"] != "restore":
                    _repeat(job, surface, index, edit, untouched)


def _repeat(
    job: StoredJob, surface: Surface, source: int, edit: dict[str, Any], among: Collection[int]
) -> None:
    if edit["kind"] == "keep":  # which rejects all else
        pieces = surface.views[source].result.pieces
        others = [piece.crack.crack for piece in pieces if piece.layer == Layer.REJECTED]
        edit = edit | {"kind": "reject", "cracks": others}
    numbers: dict[int, set[int]] = {}
    for view, number in _counterparts(Matching(surface), source, edit):
        if view in among:
            numbers.setdefault(view, set()).add(number)
    for view, chosen in numbers.items():
        result = job[surface.views[view].result.name]
        if edit["kind"] == "reject":
            chosen &= {crack.crack for crack in result.cracks}
        if chosen and not result.signed_off:
            job.edit(result.name, edit["kind"], crack=sorted(chosen), follows=edit["id"])


def _counterparts(
    matching: Matching, source: int, edit: dict[str, Any]
) -> Iterator[tuple[int, int]]:
    """The views and numbers of the same cracks, where the edit has not had its way yet."""
    restoring = edit["kind"] == "restore"
    for group in matching.groups(mixed=True):
        own = [node for node in group if node[0] == source]
        done = [node for node in own if matching.counts(node) == restoring]
        chosen = [node for node in done if matching.piece(node).crack.crack in edit["cracks"]]
        if not chosen:
            continue
        for node in group:
            if node[0] == source or matching.counts(node) == restoring:
                continue
            # Of a crack that was chosen only in part, only what lies along that part follows.
            along = matching.along[node]
            if done == own or sum(along[n].share for n in chosen if n in along) >= MOSTLY:
                yield node[0], matching.piece(node).crack.crack
