"""Photographs' own tables, with the scales that their surfaces give them."""

from dataclasses import replace
from typing import Any

from ..job.job import StoredJob
from ..job.records import Note, NoteKind
from ..job.results import Result
from ..job.summary import totals_of
from .caching import memory_of, version
from .photographs import in_order
from .surfaces import read_surfaces


def scaled_results(job: StoredJob, results: list[Result]) -> list[Result]:
    """All the job's results, each with the scale of its surface and the totals that follow."""
    surfaces = read_surfaces(job, in_order(results))
    changed = {
        view.result.id: (surface, view)
        for surface in surfaces
        for view in surface.views
        if view.plane != view.result.plane
    }
    code, memory = version("measurement", "job"), memory_of(job)
    stamps = {key: code + view.stamp for key, (_, view) in changed.items()}
    with memory.lock:
        shelf = memory.shelf(job, "totals", dict[str, Any])
        known, scaled, made = shelf.get(stamps), {}, {}
        for key, (surface, view) in changed.items():
            result = scaled[key] = replace(view.result, plane=view.plane)
            if key not in known:
                known[key] = totals_of(result, result.pieces, result.size)
                made[key] = stamps[key], known[key]
            result.totals = known[key]
            if view.plane is None:
                said = [Note(NoteKind.SCALE, text) for text in surface.notes]
                result.notes, result.scale_refused = result.notes + said, True
            elif view.result.plane is None:
                result.notes = [note for note in result.notes if note.kind != NoteKind.SCALE]
        shelf.put(made)
    return [scaled.get(result.id, result) for result in results]
