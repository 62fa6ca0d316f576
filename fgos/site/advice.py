"""A priority and a recommendation, for a crack or a defect, whichever photographs show it."""

from ..errors import FGOSError
from ..job.job import StoredJob
from .cracks import advice_by_crack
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

    points = [
        (sighting.name, edit["points"])
        for sighting in entry.sightings
        for edit in advice_by_crack(job[sighting.name]).get(sighting.crack, ())
    ]
    if not points:
        seen = entry.sightings[0]
        cracks = (crack for crack in job[seen.name].cracks if crack.crack == seen.crack)
        points = [(seen.name, [[crack.x_px, crack.y_px]]) for crack in cracks]
    if not points:
        raise FGOSError(f"Crack {entry.label} was changed elsewhere. Look at it again.")
    for name, point in points:
        job.edit(name, "advice", points=point, **advice)
