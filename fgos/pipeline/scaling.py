"""What the user said about millimetres, and the scale that each photograph gets from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..io.decoding import Size
from ..io.files import printable
from ..io.listing import some
from ..io.sources import Source
from ..job.records import Scales
from ..job.results import Result
from ..measurement.calibration import Calibration
from ..measurement.plane import Plane, positive
from ..measurement.scale import decide_scale
from .roster import Input

NO_SCALE = "none"


@dataclass
class _Named:
    image: str
    source: Path


def _is_none(value: object) -> bool:
    return isinstance(value, str) and value.lower() == NO_SCALE


class Scaling:
    def __init__(self, mm_per_px: float | str | Path | None, marker_mm: float | str | None) -> None:
        self.forget, self.no_marker = _is_none(mm_per_px), _is_none(marker_mm)
        self.calibration = Calibration(None if self.forget else mm_per_px)
        self.marker_mm = None
        if marker_mm is not None and not self.no_marker:
            self.marker_mm = positive(marker_mm, "--marker-mm")
        if self.marker_mm:
            from ..measurement.marker import check_size

            check_size(self.marker_mm)

    def job_marker(self, remembered: float | None) -> float | None:
        """The size of marker that new photographs are searched for, from now on."""
        return self.marker_mm or (None if self.no_marker else remembered)

    def given(self, inputs: Sequence[Input]) -> tuple[list[Plane | None], list[str]]:
        """Each input's scale by --mm-per-px, and warnings."""
        # A table may name a mask by its photograph, and a photograph by any of its copies.
        named = [_Named(each.image, each.photograph or each.path) for each in inputs]
        scales, warnings = self.calibration.match(named)
        table = self.calibration.table
        origin = ("table", printable(table.name)) if table else ("given", "")
        planes = [Plane.from_scale(scale, *origin) if scale else None for scale in scales]
        of_copy = {i.photograph_sha256: p for i, p in zip(inputs, planes, strict=True) if p}
        of_copy.pop(None, None)
        pairs = zip(inputs, planes, strict=True)
        return [plane or of_copy.get(each.photograph_sha256) for each, plane in pairs], warnings

    def choose(
        self,
        before: Scales,
        size: Size,
        given: Plane | None,
        job_marker_mm: float | None,
        photograph: Callable[[], Source | None],
        look_again: bool,
    ) -> Scales:
        """What this run does not say holds as it was."""
        marker_mm = self.marker_mm
        if not (marker_mm or self.no_marker):
            marker_mm = before.marker_mm or job_marker_mm
        markers = before.markers
        if marker_mm and (look_again or marker_mm != before.marker_mm) and (source := photograph()):
            from ..measurement.marker import find_markers

            markers = find_markers(source.reader(source.size)(0, source.size[0]), marker_mm)
        given = given or (None if self.forget else before.given)
        chosen = decide_scale(size, markers if marker_mm else None, given, before.own)
        return Scales(given, before.own, marker_mm, markers, chosen)

    def notes(self, result: Result, given: Plane | None) -> list[str]:
        if given and result.plane and result.plane != given and result.scale_source != "marker":
            return [f"The scale that was set in the review holds, not {given.mm_per_px:g}."]
        if result.plane or result.scale_refused:
            return []
        if table := self.calibration.table:
            return [f"{table} has no scale for it, so it is measured in px only."]
        if result.geo:
            return ["Its pixels are not square on the ground. For mm, reproject it, say to UTM."]
        return []

    def overall_notes(self, results: Sequence[Result], job_marker_mm: float | None) -> list[str]:
        bare = [result.image for result in results if not (result.error or result.plane)]
        explained = self.calibration.table or job_marker_mm
        if bare and not explained and any(result.plane for result in results):
            return [f"These have no scale, and are measured in px only: {some(bare)}."]
        return []
