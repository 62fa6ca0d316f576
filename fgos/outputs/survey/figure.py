"""A picture for the PDF: a JPEG, lines over it as an SVG, and a place found for each label."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor

from ...io.images import resize_image

PX_PER_MM = 8
LINE_MM, CASING_MM = 0.4, 0.85  # a white casing sets a line off from any surface
SMOOTHING_MM = 0.05
LABEL_MM, DIGIT_MM = 3.4, 1.5
GAPS_MM = (2.5, 6, 10, 15, 21)  # from a crack to its number
SMALLEST_MM = 6


def fitted(size: tuple[int, ...], box_mm: tuple[float, float]) -> np.ndarray:
    """The millimetres, wide and high, of an (H, W) picture that fills a box."""
    pixels = np.array(size[1::-1], float)
    return np.maximum(pixels * min(box_mm / pixels), SMALLEST_MM)


def place_labels(
    anchors: list[np.ndarray], widths_mm: list[float], drawn: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray] | None]:
    """For each label a point of its crack and its own middle, in mm; None if there is no room.

    ``anchors`` are (N, 2) points to choose from. ``drawn`` is bool (H, W) with a pixel for each
    millimetre, and is covered only if nothing else is free.
    """
    taken = np.zeros_like(drawn)
    turns = np.radians(np.r_[-45:315:90, 0:360:90, 22.5:360:45])
    ring = np.column_stack([np.cos(turns), np.sin(turns)])
    places: list[tuple[np.ndarray, np.ndarray] | None] = []
    for points, width in zip(anchors, widths_mm, strict=True):
        half, best = np.array([width, LABEL_MM]) / 2, None
        for gap, point, step in itertools.product(GAPS_MM, points, ring):
            if best and gap > GAPS_MM[1]:  # a long line is worse than a crack covered
                break
            middle = point + step * (half + gap)
            (left, top), (right, bottom) = np.floor(middle - half), np.ceil(middle + half)
            box = np.s_[int(top) : int(bottom), int(left) : int(right)]
            if min(left, top) < 0 or right > drawn.shape[1] or bottom > len(drawn):
                continue
            if not taken[box].any() and (best is None or not drawn[box].any()):
                best = point, middle, box
                if not drawn[box].any():
                    break
        if best:
            taken[best[2]] = True
        places.append(best[:2] if best else None)
    return places


class Figure:
    """``picture`` is uint8 (H, W, 3) RGB. ``place`` takes (N, 2) points to its pixels."""

    def __init__(
        self,
        picture: np.ndarray,
        box_mm: tuple[float, float],
        place: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.size = fitted(picture.shape, box_mm)
        self._picture, self._place = picture, place
        self._mm_per_px = self.size / picture.shape[1::-1]
        self._casings: list[str] = []
        self._shapes: list[str] = []
        self._labels: list[tuple[str, str, np.ndarray]] = []
        self._drawn = np.zeros(self.size[::-1].astype(int), np.uint8)  # a pixel a millimetre

    def _on_page(self, points: ArrayLike) -> np.ndarray:
        placed = self._place(np.asarray(points, float).reshape(-1, 2))
        return (placed + 0.5) * self._mm_per_px

    def _path(self, lines: Iterable[ArrayLike], closed: bool, mark: bool = True) -> str:
        parts = []
        for line in lines:
            exact = self._on_page(line).astype(np.float32)
            points = cv2.approxPolyDP(exact, SMOOTHING_MM, False)[:, 0]
            steps = " ".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist())
            parts.append(f"M{steps}{'z' if closed else ''}")
            if mark:
                cv2.polylines(self._drawn, [points.astype(np.int32)], closed, 1)
        return " ".join(parts)

    def lines(
        self, lines: Iterable[ArrayLike], colour: str, pattern: str = "", closed: bool = False
    ) -> None:
        path = self._path(lines, closed)
        if not path:
            return
        dashes = f' stroke-dasharray="{pattern}"' if pattern else ""
        self._casings.append(f'<path d="{path}"{dashes}/>')
        self._shapes.append(f'<path d="{path}" stroke="{colour}"{dashes}/>')

    def areas(self, outlines: Iterable[ArrayLike], colour: str) -> None:
        path = self._path(outlines, closed=True)
        self._casings.append(f'<path d="{path}" fill="{colour}" fill-opacity="0.25"/>')
        self._shapes.append(f'<path d="{path}" stroke="{colour}"/>')

    def veil(self, polygon: ArrayLike, outside: bool = False) -> None:
        """Make an area pale, or all but that area."""
        path = self._path([polygon], closed=True, mark=False)
        if outside:
            path += f" M0,0 H{self.size[0]:.2f} V{self.size[1]:.2f} H0z"
        self._casings.append(f'<path d="{path}" fill="white" fill-opacity="0.6" stroke="none"/>')

    def ring(self, point: ArrayLike, fill: str = "none") -> None:
        x, y = self._on_page(point)[0]
        circle = f'<circle cx="{x:.2f}" cy="{y:.2f}" r="0.9"'
        self._casings.append(f"{circle}/>")
        self._shapes.append(f'{circle} stroke="black" stroke-width="0.25" fill="{fill}"/>')

    def label(self, text: str, colour: str, points: ArrayLike) -> None:
        """It will point to one of ``points``, the first if there is room."""
        anchors = self._on_page(points)
        anchors = anchors[((anchors >= 0) & (anchors <= self.size)).all(axis=1)]
        if len(anchors):
            self._labels.append((text, colour, anchors))

    def _placed_labels(self) -> list[dict[str, Any]]:
        widths = [1.8 + DIGIT_MM * len(text) for text, _, _ in self._labels]
        places = place_labels([points for _, _, points in self._labels], widths, self._drawn > 0)
        labels = []
        for (text, colour, _), width, place in zip(self._labels, widths, places, strict=True):
            if place is None:
                continue
            (x, y), (left, top) = place[0], place[1]
            leader = f'<path d="M{x:.2f},{y:.2f} {left:.2f},{top:.2f}"'
            self._casings.append(f'{leader} stroke-width="0.45"/>')
            self._shapes.append(f'{leader} stroke="black" stroke-width="0.15"/>')
            light = ImageColor.getcolor(colour, "L") > 135  # type: ignore[operator]
            labels.append(
                {
                    "text": text,
                    "colour": colour,
                    "ink": "#000000" if light else "#ffffff",
                    "at": place[1].tolist(),
                    "size": [width, LABEL_MM],
                }
            )
        return labels

    def save(self, stem: Path, quality: int = 75, px_per_mm: float = PX_PER_MM) -> dict[str, Any]:
        """Write its two files, and give what the template needs, in millimetres on the page."""
        width, height = np.minimum(self.size * px_per_mm, self._picture.shape[1::-1]).round()
        picture = resize_image(self._picture, (int(height), int(width)))
        Image.fromarray(picture).save(stem.with_suffix(".jpg"), quality=quality)
        labels = self._placed_labels()
        wide, high = self.size.tolist()
        stem.with_suffix(".svg").write_text(
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {wide} {high}" fill="none" '
            'fill-rule="evenodd" stroke-linecap="round" stroke-linejoin="round">'
            f'<g stroke="white" stroke-opacity="0.75" stroke-width="{CASING_MM}">'
            f'{"".join(self._casings)}</g><g stroke-width="{LINE_MM}">'
            f"{''.join(self._shapes)}</g></svg>",
            encoding="ascii",
        )
        return {
            "file": stem.name,
            "size": [wide, high],
            "labels": labels,
            "unlabelled": len(self._labels) - len(labels),
        }
