"""The PDF's pictures: a surface's crack map, a single photograph, and a plan with its pins."""

import io
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...errors import FGOSError
from ...io.images import fit
from ...job.job import StoredJob
from ...job.results import Result
from ...site.entries import Line, SiteCrack
from ...site.mosaic import mosaic
from ...site.photographs import any_picture
from ...site.plans import Plan
from ...site.surfaces import Surface, View
from . import wording
from .figure import PX_PER_MM, Figure, fitted
from .findings import DEFECT_COLOUR, DOUBTFUL_COLOUR, Survey

Box = tuple[float, float]  # the most that a picture takes, in mm wide and high
DASHED, DOTTED = "1.2 1", "0.01 0.9"  # mm drawn, and mm left out
WHITE, NAVY, BLACK = "#ffffff", "#17324d", "#000000"
PLAN_PX_PER_MM, PLAN_QUALITY = 14, 88  # a drawing has fine lines and small print


def _scaling(size: tuple[int, ...], picture: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From the pixels of something (H, W) to those of a picture of it."""
    factors = np.divide(picture.shape[1::-1], size[1::-1])
    return lambda points: (points + 0.5) * factors - 0.5


def _anchors(first: tuple[float, float], lines: list[Line]) -> list[Any]:
    longest = max(lines, key=len)
    return [first, *(longest[len(longest) * fifth // 5] for fifth in (2, 3, 1, 4))]


def _scale_bar(width_mm: float, true_mm: float) -> dict[str, Any]:
    """A round length of at most a third of a picture, which shows ``true_mm`` in ``width_mm``."""
    most = true_mm / 3
    power = 10.0 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))
    text = f"{length / 1000:g} m" if length >= 1000 else f"{length:g} mm"
    return {"width": width_mm * length / true_mm, "text": text}


class Maps:
    """Draws into ``bench``, and gives what the template needs to show each picture."""

    def __init__(self, job: StoredJob, survey: Survey, bench: Path) -> None:
        self.job, self.survey, self.bench = job, survey, bench
        self.missing: list[str] = []  # what had to be drawn on a blank
        self._count = 0

    def _save(self, figure: Figure, **quality: Any) -> dict[str, Any]:
        self._count += 1
        return figure.save(self.bench / str(self._count), **quality)

    def _blank(self, name: str, size: tuple[int, int]) -> np.ndarray:
        self.missing.append(name)
        return np.full((*fit(size, 200), 3), 235, np.uint8)

    def _photograph(self, result: Result, box: Box) -> np.ndarray:
        try:
            return any_picture(self.job, result, round(max(box) * PX_PER_MM))
        except FGOSError:
            return self._blank(result.image, result.size)

    def _add_review(self, figure: Figure, view: View, move: Callable, veils: bool) -> None:
        """What a photograph's reviewer left out or has yet to judge, and the scale's reference."""
        result = view.result
        if veils:
            if result.outline:
                figure.veil(move(np.array(result.outline)), outside=True)
            for polygon in result.excluded:
                figure.veil(move(np.array(polygon)))
        if result.plane and result.plane.points:
            points = move(np.array(result.plane.points))
            figure.lines([points], BLACK, DASHED, closed=len(points) > 2)
        for doubtful in self.survey.unjudged.get(result.name, []):
            lines = [move(np.array(line, float)) for line in doubtful.centrelines]
            figure.lines(lines, DOUBTFUL_COLOUR, DASHED)

    def _add_gauge(self, figure: Figure, width_mm: float, point: tuple[float, float]) -> None:
        figure.ring(point)
        figure.label(f"G {wording.gauge(width_mm)}", WHITE, [point])

    def surface(self, surface: Surface, box: Box, numbered: Iterable[SiteCrack]) -> dict[str, Any]:
        side = round(fitted(surface.size, box).max() * PX_PER_MM)
        place: Callable[[np.ndarray], np.ndarray]
        try:
            laid = mosaic(self.job, surface, side)
            picture, place, mm_per_px = laid.picture, laid.place, laid.mm_per_px
        except FGOSError:
            picture, mm_per_px = self._blank(surface.label, surface.size), None
            place = _scaling(surface.size, picture)
        figure, schedule = Figure(picture, box, place), self.survey.schedule
        for view in surface.views:
            # What one photograph leaves out, another may assess.
            self._add_review(figure, view, view.warp.forward, veils=len(surface.views) == 1)
        for defect in schedule.defects_on(surface):
            figure.areas(defect.outlines, DEFECT_COLOUR)
            figure.label(f"D{defect.number}", DEFECT_COLOUR, [(defect.x_px, defect.y_px)])
        for crack in schedule.cracks_on(surface):
            figure.lines(crack.centrelines, self.survey.colours[crack.width_class])
            figure.lines(crack.bridges, self.survey.colours[crack.width_class], DOTTED)
            for reading in crack.gauges:
                self._add_gauge(figure, reading.width_mm, reading.in_frame)
        for crack in numbered:
            anchors = _anchors((crack.x_px, crack.y_px), crack.centrelines)
            figure.label(str(crack.number), self.survey.colours[crack.width_class], anchors)
        shown = self._save(figure)
        if mm_per_px:
            shown["bar"] = _scale_bar(shown["size"][0], mm_per_px * picture.shape[1])
        return shown

    def view(self, view: View, box: Box, numbered: bool = False) -> dict[str, Any]:
        result = view.result
        picture = self._photograph(result, box)
        figure = Figure(picture, box, _scaling(result.size, picture))
        self._add_review(figure, view, lambda points: points, veils=True)
        if not numbered:  # at that size, lines would hide the cracks
            return self._save(figure)
        for defect in self.survey.defects_in(result):
            drawn = [each.points for each in defect.drawings if each.name == result.name]
            figure.areas(drawn, DEFECT_COLOUR)
            figure.label(f"D{defect.number}", DEFECT_COLOUR, drawn[0])
        for seen in result.cracks:
            if crack := self.survey.schedule.crack_at(result.name, seen.crack):
                colour = self.survey.colours[crack.width_class]
                figure.lines(seen.centrelines, colour)
                anchors = _anchors((seen.x_px, seen.y_px), seen.centrelines)
                figure.label(str(crack.number), colour, anchors)
        return self._save(figure)

    def plan(self, plan: Plan, box: Box) -> dict[str, Any]:
        with Image.open(io.BytesIO(plan.picture)) as stored:
            picture = np.asarray(stored.convert("RGB"))
        figure = Figure(picture, box, _scaling(plan.size, picture))
        for pin in plan.pins:
            if number := self.survey.numbers.get(pin.name):
                figure.ring((pin.x_px, pin.y_px), fill="red")
                figure.label(number, NAVY, [(pin.x_px, pin.y_px)])
        return self._save(figure, quality=PLAN_QUALITY, px_per_mm=PLAN_PX_PER_MM)
