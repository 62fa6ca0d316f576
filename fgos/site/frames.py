"""The frame of a surface: its photographs laid out, and set face on."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from ..alignment.facing import Facing, face_on, jacobians
from ..alignment.layout import bending_nodes, centred, lay_out, seams, unroll, walk
from ..alignment.links import Link
from ..alignment.warp import Warp
from ..job.records import fingerprint
from ..job.results import Result
from ..measurement.homography import UNIT_SQUARE, project
from ..measurement.regions import components
from .caching import Array, version
from .overlaps import Component, Overlaps

# Most photographs are taken roughly face on: the scale in a corner is within this share of that
# in the middle. One with a scale that takes it to be face on is trusted more.
USUAL_SKEW, FACE_ON_SKEW, LEAST_SKEW = 0.3, 0.12, 0.005
# A view is too oblique to be laid with others if its far side is this many times as far as its
# near side, or if it is stretched this much.
MAX_DEPTHS, MAX_STRETCH = 5, 3.5
NEARLY_AS_WIDE = 0.8

Errors = dict[tuple[int, int], float]  # of links, between photographs by their places in a list


class Layout(Struct, frozen=True):
    homographies: Array
    shifts: list[Array]
    errors: list[tuple[int, int, float]]
    seams: list[tuple[int, int]]


@dataclass(frozen=True)
class Framed:
    """Photographs in one frame, the widest first."""

    results: list[Result]
    warps: list[Warp]
    size: tuple[int, int]
    errors: Errors
    seams: list[tuple[str, str]]  # the ids of photographs that overlap, but do not in the frame
    tilt: float  # as in ``Facing``, over one px of the frame
    stretch: float


def corners(size: tuple[int, int]) -> np.ndarray:
    """(4, 2) of an (H, W) picture, clockwise from the top left."""
    return UNIT_SQUARE * size[::-1] - 0.5


def middle(size: tuple[int, int]) -> np.ndarray:
    return (np.array(size[::-1]) - 1) / 2


def read_layouts(overlaps: Overlaps, wanted: list[Component]) -> list[Layout]:
    shelf = overlaps.memory.shelf(overlaps.job, "layout", Layout)
    stamps = {
        each.key: fingerprint(
            version("alignment"), [r.id for r in each.results], sorted(each.errors.items())
        )
        for each in wanted
    }
    layouts, made = shelf.get(stamps), {}
    for each in wanted:
        if each.key not in layouts:
            layouts[each.key] = _layout(overlaps, each)
            made[each.key] = stamps[each.key], layouts[each.key]
    shelf.put(made)
    return [layouts[key] for key in stamps]


def _links(overlaps: Overlaps, component: Component) -> dict[tuple[int, int], Link]:
    place = {result.id: index for index, result in enumerate(component.results)}
    return {(place[a], place[b]): link for (a, b), link in overlaps.links(component).items()}


def _layout(overlaps: Overlaps, component: Component) -> Layout:
    shapes, links = [result.size for result in component.results], _links(overlaps, component)
    warps = lay_out(shapes, links)
    return Layout(
        Array.of(np.array([warp.homography for warp in warps])),
        [Array.of(warp.shifts.astype("<f4")) for warp in warps],
        [(*pair, link.error) for pair, link in links.items()],
        seams(shapes, links, warps),
    )


def unrolled_frame(overlaps: Overlaps, component: Component) -> Framed | None:
    """For a column or a tunnel: the photographs side by side, each taken to be face on."""
    results, shapes = component.results, [result.size for result in component.results]
    if len(results) < 3 or not (unrolled := unroll(shapes, _links(overlaps, component))):
        return None
    warps, links = unrolled
    errors = {pair: link.error for pair, link in links.items()}
    return _framed(results, warps, errors, seams(shapes, links, warps), Facing(np.eye(3), 0, 0))


def frames_of(results: list[Result], layout: Layout) -> list[Framed]:
    """One frame, unless the photographs turn too far for that.

    A photograph that can be laid with no other is in none.
    """
    warps = [
        Warp(matrix, shifts.values(), bending_nodes(result.size))
        for result, matrix, shifts in zip(
            results, layout.homographies.values(), layout.shifts, strict=True
        )
    ]
    errors = {(first, second): error for first, second, error in layout.errors}
    evidence = [_evidence(*each) for each in zip(results, warps, strict=True)]
    waiting, frames = [list(range(len(results)))], []
    while waiting:
        chosen = waiting.pop()
        if len(chosen) == 1:
            continue
        views, weights = zip(*(each for n in chosen for each in evidence[n]), strict=True)
        facing = face_on(np.array(views), np.array(weights))
        flat = _flat(facing.matrix @ np.array([evidence[n][0][0] for n in chosen]))
        if flat.all():
            own = [results[n] for n in chosen], [warps[n] for n in chosen]
            broken = list(_among(dict.fromkeys(layout.seams, 0), chosen))
            frames.append(_framed(*own, _among(errors, chosen), broken, facing))
            continue
        if not flat.any():
            nearest = [here for here, *_ in walk(_among(errors, chosen), {0: 0})]
            flat[nearest[: len(chosen) // 2]] = True
        for part in (np.array(chosen)[flat], np.array(chosen)[~flat]):
            edges = np.array(list(_among(errors, part.tolist())), int).reshape(-1, 2)
            labels = components(edges, len(part))
            waiting += [part[labels == label].tolist() for label in range(labels.max() + 1)]
    return frames


def _among(errors: Errors, chosen: list[int]) -> Errors:
    place = {index: number for number, index in enumerate(chosen)}
    return {(place[a], place[b]): e for (a, b), e in errors.items() if a in place and b in place}


def _evidence(result: Result, warp: Warp) -> list[tuple[np.ndarray, float]]:
    """Squares on the wall, as ``face_on`` takes them: the photograph, and what its scale says."""
    view, plane = warp.homography @ np.linalg.inv(centred(result.size)), result.plane
    if plane is None:
        return [(view, 1)]
    if plane.uniform:
        skew = LEAST_SKEW if plane.source == "geotiff" else FACE_ON_SKEW
        return [(view, (USUAL_SKEW / skew) ** 2)]
    skew = np.clip(plane.relative_error(corners(result.size)).mean(), LEAST_SKEW, USUAL_SKEW)
    half_mm = plane.mm_per_px * max(result.size) / 2
    square = warp.homography @ np.linalg.inv(plane.matrix) @ np.diag([half_mm, half_mm, 1])
    return [(view, 1), (square, float(USUAL_SKEW / skew) ** 2)]


def _flat(views: np.ndarray) -> np.ndarray:
    """Which of (N, 3, 3) views of the wall look at it squarely enough."""
    depths = views[:, 2, 2:] + views[:, 2, :2] @ (2 * UNIT_SQUARE - 1).T
    sides = np.linalg.svd(jacobians(views), compute_uv=False)
    near = depths.min(axis=1) * MAX_DEPTHS > depths.max(axis=1).clip(min=0)
    return near & (sides[:, 0] < MAX_STRETCH * sides[:, 1])


def _framed(
    results: list[Result],
    warps: list[Warp],
    errors: Errors,
    broken: list[tuple[int, int]],
    facing: Facing,
) -> Framed:
    to_px = np.linalg.inv([centred(result.size) for result in results])
    slopes = jacobians(facing.matrix @ np.array([warp.homography for warp in warps]) @ to_px)
    areas = np.linalg.det(slopes) * [min(r.size) / max(r.size) for r in results]
    first = int(np.argmax(areas >= NEARLY_AS_WIDE * areas.max()))
    # The first photograph stands upright, and its pixels keep their size.
    left, sides, right = np.linalg.svd(slopes[first])
    zoom = max(results[first].size) / 2 / np.sqrt(sides.prod())
    matrix = np.eye(3)
    matrix[:2, :2] = zoom * (left @ right).T
    matrix = matrix @ facing.matrix

    outlines = [
        project(matrix @ warp.homography, corners(r.size) + warp.shift(corners(r.size)))
        for r, warp in zip(results, warps, strict=True)
    ]
    low, high = np.min(outlines, axis=(0, 1)), np.max(outlines, axis=(0, 1))
    matrix[:2] -= np.outer(low + 0.5, matrix[2])
    width, height = np.ceil(high - low).astype(int).tolist()
    order = [first, *(index for index in range(len(results)) if index != first)]
    placed = []
    for index in order:
        depth = (matrix @ warps[index].homography)[2] @ (*middle(results[index].size), 1)
        placed.append(warps[index].then(matrix / depth))
    return Framed(
        [results[index] for index in order],
        placed,
        (height, width),
        _among(errors, order),
        [(results[one].id, results[other].id) for one, other in broken],
        facing.tilt / zoom,
        facing.stretch,
    )
