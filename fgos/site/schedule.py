"""The schedule: each crack and defect of a job once. Every total comes from it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..io.listing import some
from ..job.job import StoredJob
from ..job.records import fingerprint
from ..job.results import Result
from .caching import memory_of, version
from .classes import CHECK_ON_SITE, Scheme, governing_width
from .cracks import cracks_of
from .defects import defects_of
from .entries import UNCLASSED, UNSCALED, Defect, Dispute, Sighting, SiteCrack
from .photographs import by_name, counts, natural
from .surfaces import Surface, View, read_surfaces


@dataclass(frozen=True)
class Total:
    """Of cracks in one class, or of defects of one kind."""

    label: str  # the class or the kind; "" for all together
    count: int
    amount: float | None  # mm of crack, or mm² of defect; None if there are some, but none scaled
    unscaled: int  # how many of them have no scale, and so are missing from ``amount``


def _total(label: str, amounts: Iterable[float | None]) -> Total:
    every = list(amounts)
    scaled = [amount for amount in every if amount is not None]
    amount = None if every and not scaled else sum(scaled)
    return Total(label, len(every), amount, len(every) - len(scaled))


@dataclass(frozen=True)
class Schedule:
    """Where a method takes an ``element``, None is the whole job and "" what is in no element."""

    scheme: Scheme | None
    surfaces: list[Surface]  # surface n is at n - 1
    cracks: list[SiteCrack]  # by surface, then number
    defects: list[Defect]
    left_out: list[Result]  # photographs that failed, or are to be retaken
    disputes: dict[int, list[Dispute]] = field(default_factory=dict)  # by surface

    @cached_property
    def elements(self) -> list[str]:
        """All that were photographed, with or without cracks."""
        found = {view.element for surface in self.surfaces for view in surface.views}
        return sorted(found, key=natural)

    def place_of(self, name: str) -> tuple[Surface, View] | None:
        """Where a photograph lies; None if it is left out."""
        return self._places.get(name)

    def crack_at(self, name: str, number: int) -> SiteCrack | None:
        """The real crack that a photograph shows under this number."""
        return self._sighted.get((name, number))

    def cracks_on(self, surface: Surface) -> list[SiteCrack]:
        return self._by_surface.get(surface.number, [])

    def defects_on(self, surface: Surface) -> list[Defect]:
        return [defect for defect in self.defects if defect.surface == surface.number]

    def total(self, element: str | None = None) -> Total:
        return _total("", (c.length_mm for c in self.cracks if element in (None, c.element)))

    def by_class(self, element: str | None = None) -> list[Total]:
        """Each crack counts whole. The scheme's own classes are listed even when empty."""
        lengths: dict[str, list[float | None]] = defaultdict(list)
        for crack in self.cracks:
            if element in (None, crack.element):
                lengths[crack.width_class].append(crack.length_mm)
        others = [label for label in (CHECK_ON_SITE, UNCLASSED, UNSCALED) if label in lengths]
        labels = [*(self.scheme.labels if self.scheme else ()), *others]
        return [_total(label, lengths[label]) for label in labels]

    def by_kind(self, element: str | None = None) -> list[Total]:
        """Of the defects."""
        areas: dict[str, list[float | None]] = defaultdict(list)
        for defect in self.defects:
            if element in (None, defect.element):
                areas[defect.kind].append(defect.area_mm2)
        return [_total(kind, areas[kind]) for kind in sorted(areas, key=natural)]

    @cached_property
    def _places(self) -> dict[str, tuple[Surface, View]]:
        return {v.result.name: (surface, v) for surface in self.surfaces for v in surface.views}

    @cached_property
    def _sighted(self) -> dict[tuple[str, int], SiteCrack]:
        return {(s.name, s.crack): crack for crack in self.cracks for s in crack.sightings}

    @cached_property
    def _by_surface(self) -> dict[int, list[SiteCrack]]:
        cracks = defaultdict(list)
        for crack in self.cracks:
            cracks[crack.surface].append(crack)
        return cracks


@dataclass(frozen=True)
class _Entries:
    """Of one surface."""

    cracks: list[SiteCrack]
    defects: list[Defect]
    disputes: list[Dispute]


def read_schedule(
    job: StoredJob, scheme: Scheme | None = None, results: list[Result] | None = None
) -> Schedule:
    """Photographs that are new to the job are first compared with the others.

    ``results`` are all the job's, by name, if the caller has just read them.
    """
    results, memory = by_name(job) if results is None else results, memory_of(job)
    surfaces = read_surfaces(job, results)
    code = version("measurement", "site")
    stamps = {
        surface.views[0].result.id: fingerprint(code, [(v.stamp, v.element) for v in surface.views])
        for surface in surfaces
    }
    with memory.lock:
        shelf = memory.shelf(job, "entries", _Entries)
        known, made = shelf.get(stamps), {}
        numbered: dict[object, _Entries] = {}
        for surface, (key, stamp) in zip(surfaces, stamps.items(), strict=True):
            if key not in known:
                cracks, disputes = cracks_of(surface)
                known[key] = _Entries(cracks, defects_of(surface), disputes)
                made[key] = stamp, known[key]
            place = stamp, surface.number, scheme
            numbered[place] = memory.numbered.get(place) or _numbered(known[key], surface, scheme)
        shelf.put(made)
        memory.numbered = numbered
    entries = list(numbered.values())
    return Schedule(
        scheme,
        list(map(_with_disputes, surfaces, entries)),
        [crack for each in entries for crack in each.cracks],
        [defect for each in entries for defect in each.defects],
        [result for result in results if not counts(result)],
        {
            s.number: each.disputes
            for s, each in zip(surfaces, entries, strict=True)
            if each.disputes
        },
    )


def _numbered(entries: _Entries, surface: Surface, scheme: Scheme | None) -> _Entries:
    """With what the cache leaves out, since it changes with the rest of the job."""
    cracks = []
    for crack in entries.cracks:
        row = crack.row()
        width, verdict = governing_width(row), scheme.classify_row(row) if scheme else None
        cracks.append(replace(crack, surface=surface.number, width=width, verdict=verdict))
    defects = [replace(defect, surface=surface.number) for defect in entries.defects]
    return _Entries(cracks, defects, entries.disputes)


def _with_disputes(surface: Surface, entries: _Entries) -> Surface:
    def images(sightings: Iterable[Sighting]) -> str:
        return some(list(dict.fromkeys(sighting.image for sighting in sightings)))

    notes = [
        f"What was rejected in {images(dispute.rejected)} still counts in "
        f"{images(dispute.counted)}, as all or part of crack {surface.label}-{dispute.crack}. "
        "Reject it there too, or restore it."
        for dispute in entries.disputes
    ]
    return replace(surface, notes=(*surface.notes, *notes)) if notes else surface
