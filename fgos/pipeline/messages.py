"""What a run tells the user of its photographs."""

from collections import Counter
from collections.abc import Mapping

from ..detection.detector import NON_COMMERCIAL
from ..io.listing import some
from ..io.screen import Screen
from ..job.records import NoteKind
from ..job.results import Result
from ..site.schedule import Schedule
from .scaling import Scaling
from .steps import Task


def say_terms(settings: Mapping[str, object], screen: Screen) -> None:
    """Before any work is done, and so before any is reviewed."""
    if "weights" in settings:
        terms = settings["licence"] or "not stated"
        screen.say(f"Weights: {settings['weights']}. Their terms: {terms}.")
    if settings.get("licence") == NON_COMMERCIAL:
        screen.say(
            "These results are for non-commercial use only. For paid work, give --weights "
            "open before you review them."
        )


def say_outcome(task: Task, screen: Screen) -> None:
    if task.error:
        screen.say(f"Skipped: {task.error}")
    elif result := task.result:
        notes = [note for note in result.notes if note.kind != NoteKind.SCALE]
        screen.warn([*task.warnings, *(f"{result.image}: {note}" for note in notes)])


def say_scales(results: list[Result], tasks: list[Task], scaling: Scaling, screen: Screen) -> None:
    """Only now, since a photograph that lacked a scale may have its surface's."""
    scaled = {result.id: result for result in results}
    for task in tasks:
        if (own := task.result) and not task.error:
            result = task.result = scaled.get(own.id, own)
            notes = [note.text for note in own.notes if note.kind == NoteKind.SCALE]
            if own.plane or not result.plane:
                notes += scaling.notes(own, task.plane)
                screen.warn(f"{own.image}: {note}" for note in notes)


def say_surfaces(schedule: Schedule, results: list[Result], screen: Screen) -> int:
    """Returns how many real cracks the results show."""
    names = {result.name for result in results}
    surfaces = schedule.surfaces
    screen.warn(f"{each.label}: {note}" for each in surfaces for note in each.notes)
    if joined := [len(each.views) for each in surfaces if len(each.views) > 1]:
        screen.say(
            f"{sum(joined):,} photographs overlap, on {len(joined):,} of {len(surfaces):,} "
            "surfaces. Each crack counts once."
        )
    return sum(any(seen.name in names for seen in crack.sightings) for crack in schedule.cracks)


def overall_notes(tasks: list[Task]) -> list[str]:
    runs = [task.result.run for task in tasks if task.result]
    reasons = Counter(
        str(run.second_opinion).partition(": ")[2] for run in runs if run.lacked_dinov2
    )
    notes = [
        "Pictures judged without DINOv2, in which a few more joints may pass for cracks: "
        f"{number}. {reason}"
        for reason, number in reasons.items()
    ]
    if outdated := [task.given.image for task in tasks if task.outdated]:
        notes.append(
            f"Each of these has a verdict, and stays as it was reviewed: {some(outdated)}. To "
            "find its cracks again, mark it as unreviewed."
        )
    return notes
