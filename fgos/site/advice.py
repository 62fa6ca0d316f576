"""A priority and a recommendation, for a crack or a defect, whichever photographs show it."""

from ..job.job import StoredJob
from .defects import drawings_on
from .entries import Defect, SiteCrack


def advise(job: StoredJob, entry: SiteCrack | Defect, priority: str, recommendation: str) -> None:
    """Replace what was advised for an entry of the schedule. Empty texts remove it.

    It is an edit of the photographs that had advice for it, or else of the first that shows it.
    """
    advice = {"priority": priority, "recommendation": recommendation}
    if isinstance(entry, Defect):
        places = [
            (drawing.name, {"key": drawing.key})
            for drawing in entry.drawings
            for edit in drawings_on(job[drawing.name])
            if edit["key"] == drawing.key and (edit["priority"] or edit["recommendation"])
        ]
        first = entry.drawings[0]
        for name, place in places or [(first.name, {"key": first.key})]:
            job.edit(name, "defect", **place, **advice)
        return

    advised = [
        seen
        for seen in entry.sightings
        if any(job[seen.name].crack_advice.get(str(seen.crack), {}).values())
    ]
    for seen in advised or entry.sightings[:1]:
        job.edit(seen.name, "advice", crack=seen.crack, **advice)
