"""Keeps a job's tables, masks and report up with its edits, while no edit waits for them."""

import threading

from ..errors import FGOSError
from ..outputs.job import Job

PAUSE_S = 1.5
RETRY_S = 10.0


class Refresher:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.warnings: list[str] = []
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._working = False
        self._wanted.set()  # an earlier run may have been killed between an edit and this
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        return not (self._wanted.is_set() or self._working)

    def request(self) -> None:
        self._wanted.set()

    def now(self) -> None:
        try:
            self.warnings = self.job.refresh()
        except (FGOSError, OSError, MemoryError) as error:
            self.warnings = [f"The edits are saved, but the tables and masks lag behind: {error}"]

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        self._thread.join()
        self.now()

    def _run(self) -> None:
        while True:
            # A table that a spreadsheet holds open is tried again.
            self._wanted.wait(RETRY_S if self.warnings else None)
            self._working = True
            if self._closing.wait(PAUSE_S):  # edits come in bursts
                return
            self._wanted.clear()
            self.now()
            self._working = False
            if self._closing.is_set():
                return
