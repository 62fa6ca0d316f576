"""What a run shows while it works."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from .files import printable

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)

# Of a photograph's time, about this much goes to the network.
NETWORK_SHARE = 0.8

Item = TypeVar("Item")


class Screen:
    """Collects warnings and, if ``shown``, prints them above a progress bar."""

    def __init__(self, warnings: list[str], shown: bool) -> None:
        self.warnings, self.shown = warnings, shown
        self._bar: Progress | None = None

    def say(self, message: str) -> None:
        if self.shown:
            print(printable(message), file=sys.stderr)

    def warn(self, messages: Iterable[str]) -> None:
        for message in map(printable, messages):
            self.warnings.append(message)
            if self.shown:
                log.warning(message)

    @contextmanager
    def bar(self, total: int) -> Iterator[None]:
        if not (self.shown and sys.stderr.isatty()):
            yield
            return
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)
        with Progress(console=console) as self._bar:
            self._bar.add_task(f"0/{total}", total=total)
            yield

    def track(self, items: Sequence[Item], step: str) -> Iterator[Item]:
        """The items, with a bar of their own."""
        with self.bar(len(items)):
            for done, item in enumerate(items):
                if self._bar:
                    self._bar.update(self._bar.task_ids[0], completed=done, description=step)
                yield item
            if self._bar:
                self._bar.update(self._bar.task_ids[0], completed=len(items))

    def advance(self, share: float) -> None:
        if self._bar:
            self._bar.advance(self._bar.task_ids[0], NETWORK_SHARE * share)

    def count(self, done: int) -> None:
        if self._bar:
            (task,) = self._bar.tasks
            completed = max(done, task.completed + 1 - NETWORK_SHARE)
            self._bar.update(task.id, completed=completed, description=f"{done}/{task.total:.0f}")
