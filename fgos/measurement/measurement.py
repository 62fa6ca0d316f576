"""Length, width and shape of each crack in a mask, in pixels."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import FGOSError
from .brightness import Brightness, Photo
from .centrelines import refine
from .courses import anchors, chips, count_branches, longest_paths, spans
from .crack import Crack
from .crack_widths import crack_widths
from .pieces import fill_pinholes
from .pruning import prune
from .regions import Region, components, least, spanning
from .skeleton import Branches, trace
from .stations import Course, degrees, preferred, quantiles

POLYLINE_TOLERANCE_PX = 0.4
BLOB_ELONGATION = 2.5  # of a centreline over its mean width, up to which a piece is a blob


def _rectangles(region: Region, label: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rectangle that has the area and moments of each label's runs.

    These are its (C, 2) centre, its (C, 2) long side as a vector, and its (C,) area.
    """
    size = region.sizes
    middle = np.column_stack([region.runs[:, 1] + (size - 1) / 2, region.runs[:, 0]])
    area = np.bincount(label, size)
    centre = np.column_stack([np.bincount(label, size * values) / area for values in middle.T])
    dx, dy = (middle - centre[label]).T
    products = (dx * dx + (size**2 - 1) / 12, dy * dy, dx * dy)
    xx, yy, xy = (np.bincount(label, size * values) / area for values in products)
    angle = np.arctan2(2 * xy, xx - yy) / 2
    side = np.sqrt(np.maximum(6 * (xx + yy + np.hypot(xx - yy, 2 * xy)) + 1, area))
    return centre, np.column_stack([side * np.cos(angle), side * np.sin(angle)]), area


def _confidence(region: Region, label: np.ndarray, probability: np.ndarray | None) -> np.ndarray:
    """(C,) the mean probability over each label's runs."""
    if probability is None:
        return np.full(label.max() + 1, None)
    total = np.bincount(np.repeat(label, region.sizes), probability[region.pixels()])
    full = 255 if probability.dtype == np.uint8 else 1
    return (total / np.bincount(label, region.sizes) / full).round(3)


def _centrelines(region: Region) -> tuple[Branches, np.ndarray, np.ndarray]:
    """Centrelines of all pieces, with each point's piece and whether it gauges a width.

    A speck or blob has no course to follow. It gets the axis and breadth of its rectangle.
    """
    centre, side, area = _rectangles(region, region.labels)
    box, corner = region.framed()
    fill_pinholes(box)
    skeleton = prune(trace(box))
    piece_of_node = np.zeros(skeleton.node.max(initial=0) + 1, int)
    piece_of_node[skeleton.node] = region.labels[region.run_at(skeleton.xy + corner)]
    lines, gauged = refine(box, skeleton)
    piece, steps = piece_of_node[lines.node], lines.steps()
    length = np.bincount(piece, steps, area.size)
    girth = np.bincount(piece, steps * 2 * lines.radius, area.size)
    keep = (length**2 > BLOB_ELONGATION * girth)[piece]
    lines, piece, gauged = lines.select(keep), piece[keep], gauged[keep]

    blobs = np.repeat(np.flatnonzero(np.bincount(piece, minlength=area.size) == 0), 2)
    tips = np.arange(blobs.size)
    axes = centre[blobs] + side[blobs] * (tips % 2 - 0.5)[:, None]
    lines = Branches(
        np.append(lines.branch, lines.first.size + tips // 2),
        np.append(lines.node, piece_of_node.size + tips),
        np.append(lines.degree, np.ones_like(tips)),
        np.concatenate([lines.xy + corner, axes]),
        np.append(lines.radius, (area / np.hypot(*side.T))[blobs] / 2),
    )
    return lines, np.append(piece, blobs), np.append(gauged, np.ones(blobs.size, bool))


def _polylines(lines: Branches, label: np.ndarray, corner: np.ndarray) -> dict[int, list]:
    points = lines.xy.clip(0, corner).astype(np.float32)
    polylines = defaultdict(list)
    for first, last in zip(lines.first, lines.last, strict=True):
        line = cv2.approxPolyDP(points[first : last + 1], POLYLINE_TOLERANCE_PX, False)[:, 0]
        line = line if len(line) > 1 else points[[first, last]]
        polylines[label[first]].append(line.astype(float).round(1).tolist())
    return polylines


def _checked_bridges(bridges: ArrayLike, region: Region) -> np.ndarray:
    try:
        ends = np.array(bridges, float).reshape(-1, 2, 2)
    except (TypeError, ValueError):
        raise FGOSError("A bridge is two points, each an x and a y.") from None
    if not (np.isfinite(ends).all() and region.holds(ends.reshape(-1, 2)).all()):
        raise FGOSError("Both ends of a bridge must lie on the mask.")
    return ends


def measure_mask(
    mask: np.ndarray,
    probability: np.ndarray | None = None,
    photo: Photo | None = None,
    bridges: ArrayLike = (),
) -> list[Crack]:
    """Measure the cracks of an (H, W) mask, where non-zero is crack; longest first.

    ``probability`` (H, W), as floats from 0 to 1 or uint8 from 0 to 255, gives the confidence.
    With ``photo``, uint8 (H, W, 3) RGB or (H, W), widths are read from its brightness.
    Each 8-connected piece is a crack, unless ``bridges`` join it to others. Those are pairs of the
    mask's pixels, as (x, y), such as ``group_pieces`` finds.
    """
    mask = np.asarray(mask)
    if mask.ndim != 2 or (probability is not None and probability.shape != mask.shape):
        raise FGOSError(f"A mask and its probability must both be (H, W); the mask is {mask.shape}")
    brightness = None if photo is None else Brightness(photo, mask)
    region = Region.of(mask.astype(bool, copy=False))
    ends = _checked_bridges(bridges, region)
    cracks = measure_region(region, mask.shape, ends, probability, brightness)
    cracks.sort(key=lambda crack: -crack.length_px)
    return [replace(crack, crack=number) for number, crack in enumerate(cracks, start=1)]


def measure_region(
    region: Region,
    shape: tuple[int, ...],
    bridges: np.ndarray,
    probability: np.ndarray | None,
    brightness: Brightness | None,
) -> list[Crack]:
    """The cracks in some pixels of an (H, W) picture, unnumbered, in the order of their first."""
    if not region.area:
        return []
    lines, piece, gauged = _centrelines(region)
    on = region.labels[region.run_at(bridges.reshape(-1, 2))].reshape(-1, 2)
    crack_of_piece = components(on, piece.max() + 1)
    run_label = crack_of_piece[region.labels]
    centre, side, area = _rectangles(region, run_label)

    needed = spanning(on)
    links = anchors(lines, piece, bridges[needed], on[needed])
    keep = ~chips(lines, piece, links, np.hypot(*side.T)[crack_of_piece])[piece]
    links = (np.cumsum(keep) - 1)[links[keep[links].all(axis=1)]]
    lines, label, gauged = lines.select(keep), crack_of_piece[piece[keep]], gauged[keep]

    steps = lines.steps()
    bridged = np.bincount(label[links[:, 0]], spans(lines, links), area.size).astype(float)
    used = preferred(gauged, label)
    # A point stands for the stretch around it. A diagonal has fewer points for its length.
    stretch = (steps + np.roll(steps, -1)) / 2
    of_mask = quantiles(2 * lines.radius[used], stretch[used], label[used])
    course = Course.along(lines.branch, lines.xy, lines.radius, gauged)
    widths = crack_widths(course, label[lines.first][course.stations.path], of_mask, brightness)

    position = lines.xy[least(np.hypot(*(lines.xy - centre[label]).T), label)]
    position = np.where((np.bincount(label) == 2)[:, None], centre, position)
    boxes = region.boxes(run_label)
    columns = {
        "length_px": (np.bincount(label, steps) + bridged).round(2),
        "area_px": area.astype(int),
        "longest_path_px": longest_paths(lines, label, links).round(2),
        "orientation_deg": degrees(side),
        "branches": count_branches(lines, label, links),
        "x_px": position[:, 0].round(1),
        "y_px": position[:, 1].round(1),
        **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), boxes.T, strict=True)),
        "confidence": _confidence(region, run_label, probability),
        "pieces": np.bincount(crack_of_piece),
        "bridged_px": bridged.round(2),
    }
    values: dict[str, Any] = widths | {name: column.tolist() for name, column in columns.items()}
    corner = np.array(shape[::-1]) - 1
    values["centrelines"] = _polylines(lines, label, corner)
    values["bridges"] = defaultdict(list)
    for link in links:
        values["bridges"][label[link[0]]].append(lines.xy[link].clip(0, corner).round(1).tolist())
    return [
        Crack(crack=0, **{name: column[index] for name, column in values.items()})
        for index in range(area.size)
    ]
