"""The entries of a schedule: real cracks and other defects, each once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, get_args

from ..job.edits import Priority
from .classes import Verdict, Width

PRIORITIES = tuple(filter(None, get_args(Priority)))  # most pressing first; "" is none
DEFECT_KINDS = ("spalling", "exposed bars", "damp", "efflorescence")  # any other will do too
UNCLASSED, UNSCALED = "not classed", "no scale"

Line = list[list[float]]  # of [x, y]


@dataclass(frozen=True)
class Sighting:
    """A crack as one photograph shows it."""

    name: str  # as in ``job[name]``
    image: str
    crack: int  # its number there, and in cracks.csv


@dataclass(frozen=True)
class GaugeReading:
    width_mm: float
    name: str  # of the photograph on which it was entered
    in_photograph: tuple[float, float]  # px
    in_frame: tuple[float, float]


@dataclass(frozen=True)
class SiteCrack:
    """One real crack. Its px are those of its surface's frame."""

    surface: int  # its surface's number
    number: int  # on that surface
    element: str
    sightings: tuple[Sighting, ...]  # the photograph that shows most of it comes first
    centrelines: list[Line]  # each stretch once
    x_px: float  # a point on it, for its number
    y_px: float
    length_px: float
    width_median_px: float
    width_p95_px: float
    width_max_px: float
    width_uncertainty_px: float | None  # a mask's width has none
    width_p95_uncertainty_px: float | None
    width_max_uncertainty_px: float | None
    length_mm: float | None
    width_median_mm: float | None
    width_p95_mm: float | None
    width_max_mm: float | None
    width_uncertainty_mm: float | None
    width_p95_uncertainty_mm: float | None
    width_max_uncertainty_mm: float | None
    scale_error_percent: float | None  # which holds for its length too
    width_source: str  # "photograph" or "mask"
    width_flags: str
    confidence: float | None
    gauges: tuple[GaugeReading, ...]
    note: str
    orientation_deg: float = 0.0  # of its main axis, anticlockwise from the frame's x, 0 to 180
    bridges: list[Line] = field(default_factory=list)  # gaps that its length includes
    priority: str = ""
    recommendation: str = ""
    width: Width | None = None  # by which it is classed
    verdict: Verdict | None = None  # None without a scheme, or without ``width``

    @property
    def label(self) -> str:
        """What people call it, in every view and document."""
        return f"S{self.surface}-{self.number}"

    @property
    def gauge_width_mm(self) -> float | None:
        return max((gauge.width_mm for gauge in self.gauges), default=None)

    @property
    def width_class(self) -> str:
        if self.verdict:
            return self.verdict.label
        return UNCLASSED if self.width else UNSCALED

    def row(self) -> dict[str, Any]:
        """Its figures, under the names that cracks.csv has for them."""
        return {**vars(self), "gauge_width_mm": self.gauge_width_mm}


@dataclass(frozen=True)
class Drawing:
    """A defect as a person drew it on one photograph."""

    key: str
    name: str
    image: str
    points: Line  # px of that photograph


@dataclass(frozen=True)
class Defect:
    """Something other than a crack. Its px are those of its surface's frame."""

    surface: int
    number: int  # on that surface
    element: str
    kind: str
    drawings: tuple[Drawing, ...]
    outlines: list[Line]  # of the drawings' union
    x_px: float
    y_px: float
    area_px: float
    area_mm2: float | None
    note: str = ""
    priority: str = ""
    recommendation: str = ""

    @property
    def label(self) -> str:
        return f"S{self.surface}-D{self.number}"


@dataclass(frozen=True)
class Dispute:
    """A crack that counts from some photographs, though a person rejected it in others."""

    crack: int  # its number on the surface
    rejected: tuple[Sighting, ...]
    counted: tuple[Sighting, ...]


def most_pressing(priorities: Iterable[str]) -> str:
    return min(filter(None, priorities), key=PRIORITIES.index, default="")


def all_said(texts: Iterable[str]) -> str:
    """What was said of one thing in several places, each text once."""
    return "\n".join(dict.fromkeys(filter(None, texts)))
