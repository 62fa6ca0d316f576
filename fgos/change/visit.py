"""One folder of results, as the comparison needs it."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from ..alignment.features import Features, describe
from ..errors import FGOSError
from ..job.results import Result
from ..outputs.job import Job
from .pieces import dense
from .views import Sighting


def _centrelines(result: Result) -> dict[int, list[np.ndarray]]:
    return {
        crack.crack: [np.array(line, float) for line in crack.centrelines]
        for crack in result.cracks
    }


class Visit:
    def __init__(self, folder: Path, max_megapixels: float | None) -> None:
        self.job = Job(folder, read_only=True, max_megapixels=max_megapixels)
        self.results = self.job.results()
        if not self.results:
            raise FGOSError(
                f"{folder} holds no results. Run fgos predict on the photographs first."
            )
        self.usable: list[Result] = []
        self.features: list[Features] = []  # of the usable
        self.left_out: dict[str, str] = {}  # why, by name
        self.unreadable = 0

    def read(self, track: Callable[[list[Result]], Iterable[Result]]) -> None:
        """Describe every photograph that can be compared, and note why the others cannot."""
        for result in track(self.results):
            if result.error:
                self.left_out[result.name] = f"Its inspection failed: {result.error}"
            elif result.photograph is None:
                self.left_out[result.name] = "It is only a mask: give fgos measure its --photos."
            elif result.review == "retake":
                self.left_out[result.name] = "It is marked to be retaken."
            else:
                try:
                    self.features.append(self._describe(result))
                    self.usable.append(result)
                except FGOSError as error:
                    self.left_out[result.name] = str(error)
                    self.unreadable += 1

    def _describe(self, result: Result) -> Features:
        picture = self.job.picture(result.name)
        if result.marker:  # the same marker on two walls does not make them one
            sheets = [np.array(sheet).round().astype(np.int32) for sheet in result.marker]
            picture = cv2.fillPoly(picture.copy(), sheets, cv2.mean(picture))
        spacing = max(picture.shape) / 100
        lines = [dense(line, spacing) for crack in _centrelines(result).values() for line in crack]
        return describe(picture, np.concatenate([np.zeros((0, 2)), *lines]))

    def sighting(self, result: Result) -> Sighting:
        picture, mask = self.job.picture(result.name), self.job.mask(result.name)
        return Sighting(picture, mask, _centrelines(result))
