"""Surfaces: photographs that overlap, laid in one frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import Struct

from ..alignment.layout import bending_nodes
from ..alignment.warp import UNMOVED, Warp
from ..job.job import StoredJob
from ..job.records import fingerprint
from ..job.results import Result
from ..measurement.plane import Plane
from .caching import Array, version
from .elements import read_elements
from .frames import Framed, Layout, corners, frames_of, read_layouts, unrolled_frame
from .overlaps import Component, Overlaps, linked_with
from .photographs import counts, in_order
from .scales import TYPED_ALLOWANCE, Scales, share_scale

UNCOMPARED = (
    "{} has not been compared with the other photographs, so a crack that they share would count "
    "twice. It is compared as soon as its file can be read."
)
SEAM = (
    "{} overlaps {}, but they cannot be laid flat together. A crack that both show counts twice: "
    "leave the overlap out of one."
)
CURVED = "It is unrolled as a curved surface, with each photograph taken to face it."
READ_SINGLY = 12  # photographs; more are quicker to read with the whole job


@dataclass(frozen=True, eq=False)
class View:
    """A photograph in its place on a surface."""

    result: Result
    element: str
    warp: Warp  # from its px to the frame's: ``forward``, ``backward`` and ``homography``
    plane: Plane | None  # from its px to mm: its own scale, or the one that the surface lends it
    rough: bool = False  # whether it was placed by a person's clicks alone

    @cached_property
    def stamp(self) -> str:
        """Changes with anything that it shows, and with its place and its scale."""
        place = self.warp.homography.tobytes(), self.warp.shifts.tobytes(), self.rough
        return fingerprint(self.result.revision, place, self.plane)

    @property
    def outline(self) -> np.ndarray:
        """(4, 2): its corners in the frame, clockwise from the top left."""
        return self.warp.forward(corners(self.result.size))


@dataclass(frozen=True, eq=False)
class Surface:
    """The frame of a single photograph is that photograph.

    The frame of several is their wall seen face on, in pixels as large as the first view's.
    """

    number: int  # from 1, in the order of the photographs' names
    views: tuple[View, ...]  # the widest first
    size: tuple[int, int]  # (H, W) of the frame
    plane: Plane | None  # from px of the frame to mm
    notes: tuple[str, ...] = ()  # warnings, for the user to read

    @property
    def label(self) -> str:
        return f"S{self.number}"

    @property
    def element(self) -> str:
        return self.views[0].element


class _Laid(Struct, frozen=True):
    """A surface of several photographs, as the cache holds it."""

    ids: list[str]
    homographies: Array
    shifts: list[Array]
    size: tuple[int, int]
    scales: Scales
    seams: list[tuple[str, str]]
    curved: bool


def read_surfaces(job: StoredJob, results: list[Result] | None = None) -> list[Surface]:
    """Every photograph that counts is on exactly one. ``results`` are all the job's, by name."""
    overlaps = Overlaps(job, results)
    with overlaps.memory.lock:
        if overlaps.memory.comparing:
            overlaps.find()
        return _surfaces(overlaps)


def surfaces_around(job: StoredJob, result: Result) -> list[Surface]:
    """Some surfaces, among them any that the photograph shares with others.

    If few are linked with it, only those are read, so numbers and elements need not be the job's.
    """
    linked = linked_with(job, result.id)
    if linked == {result.id}:
        return []
    if linked and len(linked) <= READ_SINGLY:
        results = [each for key in linked for each in job.store.results("id", key)]
        overlaps = Overlaps(job, in_order(results))
        if not overlaps.uncompared():
            return _surfaces(overlaps)
    return read_surfaces(job)


def _surfaces(overlaps: Overlaps) -> list[Surface]:
    job, results = overlaps.job, overlaps.results
    with overlaps.memory.lock:
        components = overlaps.components()
        notes = {result.id: [UNCOMPARED.format(result.image)] for result in overlaps.uncompared()}
        linked = [component for component in components if component.errors]
        laid_out = _read_laid(overlaps, linked)

    by_id = {result.id: result for result in results}
    laid_of = {key: laid for each in laid_out for laid in each for key in laid.ids}
    for first, second in (pair for component in linked for pair in component.errors):
        laid = laid_of.get(first)
        if laid is None or laid is not laid_of.get(second) or (first, second) in laid.seams:
            notes.setdefault(second, [SEAM.format(by_id[second].image, by_id[first].image)])
    rough = {key for each in linked for join in each.joins if join.link.rough for key in join.pair}
    elements, placed = read_elements(job, results), set()
    surfaces: list[Surface] = []
    for result in filter(counts, results):
        if result.id in placed:
            continue
        number, laid = len(surfaces) + 1, laid_of.get(result.id)
        ids = laid.ids if laid else [result.id]
        placed.update(ids)
        said = tuple(note for key in ids for note in notes.get(key, ()))
        if laid is None:
            view = View(result, elements[result.id], UNMOVED, result.plane)
            surfaces.append(Surface(number, (view,), result.size, result.plane, said))
            continue
        views = []
        for index, key in enumerate(ids):
            matrix, shifts = laid.homographies.values()[index], laid.shifts[index].values()
            warp = Warp(matrix, shifts, bending_nodes(by_id[key].size))
            plane = laid.scales.views[index]
            seen = by_id[key] if by_id[key].plane else replace(by_id[key], lent=plane)
            views.append(View(seen, elements[key], warp, plane, key in rough))
        said += laid.scales.notes + ((CURVED,) if laid.curved else ())
        surfaces.append(Surface(number, tuple(views), laid.size, laid.scales.surface, said))
    return surfaces


def _read_laid(overlaps: Overlaps, linked: list[Component]) -> list[list[_Laid]]:
    """The surfaces that each component makes: nearly always one."""
    code = version("alignment", "measurement", "site")
    stamps = {}
    for component in linked:
        shown = [(r.id, r.image, r.plane, r.scale_refused) for r in component.results]
        stamps[component.key] = fingerprint(code, shown, sorted(component.errors.items()))
    shelf = overlaps.memory.shelf(overlaps.job, "frames", list[_Laid])
    known = shelf.get(stamps)
    stale = [component for component in linked if component.key not in known]
    for component, layout in zip(stale, read_layouts(overlaps, stale), strict=True):
        known[component.key] = _lay(overlaps, component, layout)
    shelf.put({each.key: (stamps[each.key], known[each.key]) for each in stale})
    return [known[key] for key in stamps]


def _lay(overlaps: Overlaps, component: Component, layout: Layout) -> list[_Laid]:
    """Flat, or else unrolled, if the photographs or their scales fit no flat wall."""
    laid = list(map(_laid, frames_of(component.results, layout)))
    # An oblique photograph or two do not make a wall curved.
    torn = len(component.results) - max((len(each.ids) for each in laid), default=0) > 2
    disagree = any(each.scales.disagree for each in laid)
    if (torn or disagree) and (framed := unrolled_frame(overlaps, component)):
        unrolled = _laid(framed, curved=True)
        # Unrolling has errors of its own, under which a wrong scale must not pass.
        if torn or (unrolled.scales.spread < TYPED_ALLOWANCE and not unrolled.scales.disagree):
            return [unrolled]
    return laid


def _laid(framed: Framed, curved: bool = False) -> _Laid:
    return _Laid(
        [result.id for result in framed.results],
        Array.of(np.array([warp.homography for warp in framed.warps])),
        [Array.of(warp.shifts) for warp in framed.warps],
        framed.size,
        share_scale(framed),
        framed.seams,
        curved,
    )
