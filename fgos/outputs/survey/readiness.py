"""What stands between a survey and its issue."""

from dataclasses import dataclass

from ...errors import FGOSError
from ...io.listing import some
from . import statements
from .findings import Survey


@dataclass(frozen=True)
class Obstacle:
    text: str
    advice: str = ""  # for the command line


class NotReady(FGOSError):
    """A survey cannot be issued yet."""

    def __init__(self, obstacles: list[Obstacle]) -> None:
        super().__init__("\n".join(f"{each.text} {each.advice}".strip() for each in obstacles))
        self.obstacles = obstacles


def obstacles(survey: Survey) -> list[Obstacle]:
    found = []
    if lost := [result.image for result in survey.missing]:
        text = f"The job has no result for {some(lost)}, so it cannot be issued."
        found.append(Obstacle(text, "Run fgos predict, or fgos measure, again."))
    if waiting := [result.image for result in survey.unreviewed]:
        text = f"A draft cannot be issued. Not yet reviewed: {some(waiting)}."
        found.append(Obstacle(text, "Finish in fgos review."))
    if unread := [result.image for result in survey.uncompared]:
        found.append(
            Obstacle(
                f"A crack might count twice, because {some(unread)} cannot be read and compared "
                "with the other photographs. Put each back, or mark it to be retaken."
            )
        )
    if not (survey.assessed or lost):
        found.append(
            Obstacle("There is nothing to issue: every photograph failed or is to be retaken.")
        )
    if not survey.details.inspector.strip():
        found.append(Obstacle("An issued survey names its inspector.", "Give --inspector."))
    if statements.restricted(survey) and not survey.details.non_commercial:
        found.append(
            Obstacle(
                "These cracks were found with weights that are for non-commercial use only. To "
                "issue, declare that this work is non-commercial, or find them again with the "
                "weights named open.",
                "Add --non-commercial, or run fgos predict with --weights open and a new --out.",
            )
        )
    return found
