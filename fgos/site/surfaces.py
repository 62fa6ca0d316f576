"""Surfaces: photographs that overlap, laid in one frame."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from ..alignment.warp import UNMOVED, Warp
from ..job.edits import Review
from ..job.job import StoredJob
from ..job.results import Result
from ..measurement.plane import Plane


@dataclass(frozen=True, eq=False)
class View:
    """A photograph in its place on a surface."""

    result: Result
    element: str
    warp: Warp  # from its px to the frame's: ``forward``, ``backward`` and ``homography``
    plane: Plane | None  # from its px to mm: its own scale, or the one that the surface lends it

    @property
    def outline(self) -> np.ndarray:
        """(4, 2): its corners in the frame, clockwise from the top left."""
        height, width = self.result.size
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
        return self.warp.forward(corners)


@dataclass(frozen=True, eq=False)
class Surface:
    """Its frame has the pixels of its first view, moved so that every view lies in ``size``."""

    number: int  # from 1, in the order of the photographs' names
    views: tuple[View, ...]
    size: tuple[int, int]  # (H, W) of the frame
    plane: Plane | None  # from px of the frame to mm
    notes: tuple[str, ...] = ()  # warnings, for the user to read

    @property
    def label(self) -> str:
        return f"S{self.number}"

    @property
    def element(self) -> str:
        return self.views[0].element


def counts(result: Result) -> bool:
    """A photograph that failed, or is to be retaken, says nothing of the structure."""
    return not result.error and result.review != Review.RETAKE


def natural(name: str) -> list[str | int]:
    """A key that sorts whatever the case, and IMG_9 before IMG_10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def read_surfaces(job: StoredJob) -> list[Surface]:
    """Every photograph that counts is on exactly one."""
    results = sorted(filter(counts, job.results()), key=lambda result: natural(result.image))
    surfaces = []
    for number, result in enumerate(results, start=1):
        element = "/".join(PurePosixPath(result.image).parts[:-1])
        view = View(result, element, UNMOVED, result.plane)
        surfaces.append(Surface(number, (view,), result.size, result.plane))
    return surfaces
