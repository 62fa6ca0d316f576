"""A survey as a DXF drawing: each surface true to size in millimetres, with a layer a class."""

import itertools
import math
import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

from ...measurement.homography import UNIT_SQUARE
from ...site.surfaces import Surface
from . import wording
from .figure import place_labels
from .findings import DEFECT_COLOUR, DOUBTFUL_COLOUR, Survey

PLAIN_FONT = ("Arial", "arial.ttf")  # has Latin, Greek, Cyrillic, Arabic and Hebrew
# Windows' fonts for other scripts, by how Unicode's names for their letters start.
FONTS = {
    ("HANGUL",): ("Malgun Gothic", "malgun.ttf"),
    ("HIRAGANA", "KATAKANA"): ("MS Gothic", "msgothic.ttc"),
    ("CJK",): ("Microsoft YaHei", "msyh.ttc"),
    ("THAI", "LAO", "KHMER"): ("Leelawadee UI", "LeelawUI.ttf"),
    (
        "DEVANAGARI",
        "BENGALI",
        "GUJARATI",
        "GURMUKHI",
        "TAMIL",
        "TELUGU",
        "KANNADA",
        "MALAYALAM",
        "SINHALA",
    ): (
        "Nirmala UI",
        "Nirmala.ttf",
    ),
}
PRINTED_MM, TEXT_MM = 250, 2.2
INK = 7  # the colour index that is black on paper, and white on a dark screen


def drawable(survey: Survey) -> list[Surface]:
    """Pixels have no place in a drawing in millimetres."""
    return [surface for surface in survey.schedule.surfaces if surface.plane]


def _plain(text: str) -> str:
    """One line, without the codes by which CAD programs write symbols."""
    text = " ".join(text.encode(errors="replace").decode().split())
    text = re.sub(r"%{2,}", lambda run: "%%%" * len(run[0]), text).replace("^", "^ ")
    return re.sub(r"[\0-\x1f]", "", text.replace("\\", "/"))


def _font(text: str) -> tuple[str, str]:
    names = [unicodedata.name(letter, "") for letter in text if not letter.isascii()]
    for scripts, font in FONTS.items():
        if any(name.startswith(scripts) for name in names):
            return font
    return PLAIN_FONT


class Sheet:
    """A DXF document that makes its layers and text styles as they are needed."""

    def __init__(self) -> None:
        import ezdxf

        self.document = ezdxf.new("R2013", units=ezdxf.units.MM)
        self.space = self.document.modelspace()
        self._layers: dict[str, str] = {}
        self._low, self._high = np.full(2, np.inf), np.full(2, -np.inf)
        self.document.styles.get("Standard").dxf.font = PLAIN_FONT[1]

    def layer(self, title: str, colour: str | None = None) -> str:
        """Its name. CAD refuses some characters, and takes no heed of case."""
        from ezdxf.colors import aci2rgb

        if title not in self._layers:
            name = re.sub(r'[<>/\\":;?*|=`,^\0-\x1f]', "_", title)[:200]
            if name in self.document.layers:
                name = f"{name} ({len(self._layers)})"
            layer = self.document.layers.add(name, color=INK)
            if colour:  # some programs read the index alone
                layer.rgb = rgb = ImageColor.getrgb(colour)[:3]
                layer.color = min(range(1, 255), key=lambda index: math.dist(aci2rgb(index), rgb))
            self._layers[title] = name
        return self._layers[title]

    def _include(self, points: np.ndarray) -> None:
        self._low = np.minimum(self._low, points.min(axis=0))
        self._high = np.maximum(self._high, points.max(axis=0))

    def write(self, text: str, at: ArrayLike, height: float, layer: str = "TITLES") -> None:
        text, corner = _plain(text), np.asarray(at, float)
        family, file = _font(text)
        if family not in self.document.styles:
            self.document.styles.add(family, font=file).set_extended_font_data(family)
        where = {"layer": self.layer(layer), "insert": corner.tolist(), "style": family}
        self.space.add_text(text, height=height, dxfattribs=where)
        self._include(corner + np.array([(0, 0), (len(text) * height, height)]))

    def trace(self, points: np.ndarray, layer: str, close: bool = False) -> None:
        line = self.space.add_lwpolyline([], close=close, dxfattribs={"layer": layer})
        # With no widths or bulges. Adding them one by one takes quadratic time.
        line.lwpoints.set(np.pad(points.round(3), ((0, 0), (0, 3))))
        self._include(points)

    def save(self, path: Path) -> None:
        from ezdxf import zoom

        low, high = self._low.tolist(), self._high.tolist()
        self.space.reset_extents((*low, 0), (*high, 0))
        self.space.reset_limits(low, high)
        zoom.window(self.space, low, high)
        self.document.saveas(path)


def _frames(survey: Survey, surface: Surface) -> list[np.ndarray]:
    """The photographs' outlines in mm. With the horizon in view, a box round what was measured."""
    plane = surface.plane
    assert plane is not None
    outlines = [view.outline for view in surface.views]
    if plane.covers(np.concatenate(outlines)).all():
        return [plane.to_mm(outline) for outline in outlines]
    cracks, defects = survey.schedule.cracks_on(surface), survey.schedule.defects_on(surface)
    lines = [line for crack in cracks if crack.length_mm is not None for line in crack.centrelines]
    lines += [line for defect in defects if defect.area_mm2 is not None for line in defect.outlines]
    corners = np.concatenate(outlines)
    points = plane.to_mm(np.concatenate([corners[plane.covers(corners)], *lines]))
    if len(points) < 2:
        return [100 * UNIT_SQUARE]
    return [points.min(axis=0) + np.ptp(points, axis=0) * (1.1 * UNIT_SQUARE - 0.05)]


def _number(
    sheet: Sheet, labels: dict[str, np.ndarray], corner: np.ndarray, size: np.ndarray
) -> None:
    """Write each label near its point, clear of the others, with a line to it."""
    # Labels are placed as if the surface were printed, larger where there are many.
    unit = float(size.max()) / max(PRINTED_MM, 30 * math.sqrt(len(labels)))
    free = np.zeros(np.ceil(size[::-1] / unit).astype(int), bool)
    widths = [1 + 0.8 * TEXT_MM * len(text) for text in labels]
    anchors = [(point[None] - corner) / unit for point in labels.values()]
    places = place_labels(anchors, widths, free)
    for (text, point), width, place in zip(labels.items(), widths, places, strict=True):
        middle = point if place is None else corner + place[1] * unit
        half = unit * np.array([width, TEXT_MM]) / 2
        sheet.write(text, middle - half, TEXT_MM * unit, "NUMBERS")
        nearest = np.clip(point, middle - half, middle + half)
        sheet.space.add_line(point.tolist(), nearest.tolist(), {"layer": sheet.layer("NUMBERS")})


def _draw_surface(sheet: Sheet, survey: Survey, surface: Surface, corner: np.ndarray) -> np.ndarray:
    """With its lower left at ``corner``. Returns the room that it takes, wide and high."""
    plane, frames = surface.plane, [frame * (1, -1) for frame in _frames(survey, surface)]
    assert plane is not None
    size = np.ptp(np.concatenate(frames), axis=0)
    shift, letter = corner - np.concatenate(frames).min(axis=0), float(size.max()) / 70

    def place(points: ArrayLike) -> np.ndarray:
        return plane.to_mm(points) * (1, -1) + shift

    for frame in frames:
        sheet.trace(frame + shift, sheet.layer("FRAMES", "gray"), close=True)
    first, *others = (view.result.image for view in surface.views)
    title = f"{surface.label}: {first}" + (f" and {len(others):,} more" if others else "")
    sheet.write(title, corner + (0, size[1] + 2.8 * letter), letter)
    sheet.write(wording.scale(plane), corner + (0, size[1] + letter), 0.8 * letter)
    labels = {}
    for crack in survey.schedule.cracks_on(surface):
        if crack.length_mm is None:
            continue
        name = f"CRACKS {crack.width_class}" if survey.schedule.scheme else "CRACKS"
        for line in (*crack.centrelines, *crack.bridges):
            sheet.trace(place(line), sheet.layer(name, survey.colours[crack.width_class]))
        labels[crack.label] = place((crack.x_px, crack.y_px))
        for reading in crack.gauges:
            at, layer = place(reading.in_frame), sheet.layer("GAUGES", "magenta")
            sheet.space.add_circle(at.tolist(), letter / 3, dxfattribs={"layer": layer})
            sheet.write(wording.gauge(reading.width_mm), at + (letter, -letter), letter, "GAUGES")
    for defect in survey.schedule.defects_on(surface):
        if defect.area_mm2 is None:
            continue
        for outline in defect.outlines:
            layer = sheet.layer(f"DEFECTS {defect.kind}", DEFECT_COLOUR)
            sheet.trace(place(outline), layer, close=True)
        labels[defect.label] = place((defect.x_px, defect.y_px))
    _number(sheet, labels, corner, size)
    for view in surface.views:
        for doubtful in survey.unjudged.get(view.result.name, []):
            for line in doubtful.centrelines:
                points = view.warp.forward(np.array(line, float))
                if plane.covers(points).all():
                    sheet.trace(place(points), sheet.layer("DOUBTFUL", DOUBTFUL_COLOUR))
    return np.maximum(size, (50 * letter, 0)) + (10 * letter, 12 * letter)


def write_drawing(path: Path, survey: Survey) -> None:
    """The surfaces lie side by side, and each element starts a new row."""
    sheet, surfaces = Sheet(), drawable(survey)
    per_row = max(4, math.ceil(math.sqrt(len(surfaces))))
    extent = np.zeros(2)
    for _, group in itertools.groupby(surfaces, key=lambda surface: surface.element):
        on_element = list(group)
        for start in range(0, len(on_element), per_row):
            corner = np.array([0, extent[1]])
            for surface in on_element[start : start + per_row]:
                room = _draw_surface(sheet, survey, surface, corner)
                extent = np.maximum(extent, corner + room)
                corner = corner + (room[0], 0)
    letter = float(extent.max()) / 60
    title = f"{survey.details.title}. {survey.standing}. Millimetres."
    sheet.write(title, (0, -3 * letter), letter)
    if left_out := len(survey.schedule.surfaces) - len(surfaces):
        note = f"Not drawn, having no scale: {wording.count(left_out, 'surface')}."
        sheet.write(note, (0, -5 * letter), 0.8 * letter)
    sheet.save(path)
