"""Elements: the parts of a structure, such as a pier or a wall, that photographs belong to."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import FGOSError
from ..io.files import printable
from ..job.job import StoredJob
from ..job.results import Result

KEY = "elements"
MAX_NAME = 200


def read_elements(job: StoredJob, results: list[Result]) -> dict[str, str]:
    """By ``Result.id``: what a person chose, or else its folder. "" is no element."""
    folders = {result.id: result.image.rpartition("/")[0] for result in results}
    # Folders that were given one by one are in no photograph's name.
    parents = {result.id: os.path.dirname(result.source) for result in results}
    homes = {parents[key] for key, folder in folders.items() if not folder}
    if homes and not all(Path(each).is_relative_to(max(homes)) for each in set(parents.values())):
        for result in results:
            folders[result.id] = folders[result.id] or printable(result.source.parent.name)
    return folders | job.stored(KEY, dict[str, str], {})


def set_element(job: StoredJob, names: Iterable[str], element: str | None) -> None:
    """Put photographs in an element. "" is none, and None goes back to their folders' names."""
    chosen = {job[name].id for name in names}
    if element is not None and (not isinstance(element, str) or len(element) > MAX_NAME):
        raise FGOSError(f"An element's name is text of at most {MAX_NAME} characters.")
    new = {} if element is None else dict.fromkeys(chosen, " ".join(printable(element).split()))

    def change(old: dict[str, str]) -> dict[str, str]:
        return {key: name for key, name in old.items() if key not in chosen} | new

    job.update(KEY, dict[str, str], dict[str, str](), change)
