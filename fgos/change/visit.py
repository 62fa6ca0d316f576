"""One folder of results, as the comparison needs it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..alignment.features import Features
from ..errors import FGOSError
from ..job.edits import Review
from ..job.job import StoredJob
from ..job.results import Result
from ..site.overlaps import Overlaps, Track
from ..site.schedule import Schedule, read_schedule
from ..site.surfaces import Surface, View
from .segments import dense
from .views import Shot

VISITS = ("before", "after")


def _centrelines(result: Result) -> dict[int, list[np.ndarray]]:
    return {
        crack.crack: [np.array(line, float) for line in crack.centrelines]
        for crack in result.cracks
    }


class Visit:
    def __init__(self, folder: Path, max_megapixels: float | None) -> None:
        self.folder = folder
        self.job = StoredJob(folder, read_only=True, max_megapixels=max_megapixels)
        self.results = self.job.results()
        if not self.results:
            raise FGOSError(
                f"{folder} holds no results. Run fgos predict on the photographs first."
            )
        self.usable: list[Result] = []
        self.features: list[Features] = []  # of the usable
        self.left_out: dict[str, str] = {}  # why, by name
        self.unreadable = 0

    @cached_property
    def schedule(self) -> Schedule:
        return read_schedule(self.job)

    def place_of(self, name: str) -> tuple[Surface, View]:
        place = self.schedule.place_of(name)
        if place is None:
            raise FGOSError(f"{self.folder} was changed while it was being read. Run this again.")
        return place

    def read(self, track: Track, step: str) -> None:
        """Describe every photograph that can be compared, and note why the others cannot."""
        overlaps = Overlaps(self.job)
        for result in track(self.results, step):
            if result.error:
                self.left_out[result.name] = f"It has no result: {result.error}"
                self.unreadable += result.missing
            elif result.photograph is None:
                self.left_out[result.name] = "It is only a mask: give fgos measure its --photos."
            elif result.review == Review.RETAKE:
                self.left_out[result.name] = "It is marked to be retaken."
            else:
                try:
                    self.features.append(self._describe(result, overlaps))
                    self.usable.append(result)
                except FGOSError as error:
                    self.left_out[result.name] = str(error)
                    self.unreadable += 1
        if not self.usable:
            why = next(iter(self.left_out.values()))
            raise FGOSError(f"No photograph of {self.folder} can be compared. The first: {why}")
        overlaps.find(track)

    def _describe(self, result: Result, overlaps: Overlaps) -> Features:
        self.job.picture(result.name)  # its features may be cached, though its file is gone
        spacing = max(result.size) / 100
        lines = [dense(line, spacing) for crack in _centrelines(result).values() for line in crack]
        cracks = np.concatenate([np.zeros((0, 2)), *lines])
        return replace(overlaps.features(result.id), cracks=cracks)

    def shot(self, result: Result) -> Shot:
        """With the cracks that the schedule counts."""
        name, (_, view) = result.name, self.place_of(result.name)
        cracks = _centrelines(view.result)
        counted = {n: lines for n, lines in cracks.items() if self.schedule.crack_at(name, n)}
        return Shot(self.job.picture(name), self.job.mask(name), counted)
