"""Running the steps of neighbouring photographs at once, so that a bad one fails alone."""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from ..errors import FGOSError
from ..io.files import printable
from ..job.photographs import memory_errors
from .steps import Steps, Task

# Larger photographs are worked on one at a time, since three of them would crowd the memory.
OVERLAP_PIXELS = 26_000_000


def overlap(
    steps: Steps, tasks: list[Task], on_progress: Callable[[float], None]
) -> Generator[Task, None, None]:
    """While the network looks at one photograph, decode the next and finish the one before."""

    def start(task: Task) -> None:
        with _failing_alone(task):
            steps.open(task)

    def finish(task: Task) -> Task:
        with task.opened, _failing_alone(task):
            if not task.error:
                steps.finish(task)
        task.photograph = task.raster = task.found = None
        steps.store.photographs.forget()
        return task

    ahead: Future[None] | None = None
    behind: Future[Task] | None = None
    with ThreadPoolExecutor(2) as pool:
        for task, following in zip(tasks, [*tasks[1:], None], strict=True):
            if ahead:
                ahead.result()
            else:
                start(task)
            alone = not (task.photograph and math.prod(task.photograph.size) <= OVERLAP_PIXELS)
            ahead = None
            if following and not alone:
                ahead = pool.submit(start, following)
            if behind and alone:
                behind.result()
            with _failing_alone(task):
                if not task.error:
                    steps.detect(task, on_progress)
            if behind:
                yield behind.result()
                behind = None
            if following and not alone:
                behind = pool.submit(finish, task)
            else:
                yield finish(task)


@contextmanager
def _failing_alone(task: Task) -> Iterator[None]:
    try:
        with memory_errors(task.given.image):
            try:
                yield
            except Exception:
                # Through what is open, so that a GeoTIFF can put its own faults in words.
                with task.opened:
                    raise
    except FGOSError as error:
        task.error = printable(str(error))
