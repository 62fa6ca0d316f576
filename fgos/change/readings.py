"""All that one pair of photographs says of its cracks, in a form that outlives the pictures."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..measurement import widths_along
from .evidence import Evidence, State, examine
from .segments import Segments, cut_segments, find_twins, identify, merge_twins
from .views import Shot, Views

GAUGED_AT_ONCE = 60  # segments

Numbers = tuple[list[int], list[int]]  # what each photograph calls a crack


@dataclass(frozen=True)
class Readings:
    """Of N segments. Places and sizes are in px of the pair's earlier photograph."""

    crack: np.ndarray  # which of the pair's cracks it is part of
    run: np.ndarray  # equal for segments that follow one another
    ends: np.ndarray  # (N, 2, 2)
    length: np.ndarray
    radius: np.ndarray  # the mask's half-width
    side: np.ndarray  # the longer side of the overlap
    width: np.ndarray  # in the later photograph if it is added or wider, and else in the earlier
    # These are as in Evidence.
    state: np.ndarray
    cover: np.ndarray
    shortest: np.ndarray
    faintest: np.ndarray
    ratio: np.ndarray
    limit: np.ndarray
    # (N, 2) millimetres to a px, along the crack and across it; NaN without a scale
    mm_per_px: np.ndarray

    def __len__(self) -> int:
        return len(self.crack)

    def __getitem__(self, which: np.ndarray) -> "Readings":
        return Readings(*(values[which] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Readings"]) -> "Readings":
        every = [NOTHING, *parts]
        return cls(*(np.concatenate([getattr(p, f.name) for p in every]) for f in fields(cls)))

    def enlarged(self, factor: np.ndarray | float) -> "Readings":
        """With sizes in other pixels, of which ``factor`` make one of these. Places stay."""
        names = ("length", "radius", "side", "width", "shortest")
        sizes = {name: getattr(self, name) * factor for name in names}
        return replace(self, **sizes, mm_per_px=self.mm_per_px / np.reshape(factor, (-1, 1)))


NOTHING = Readings(
    **{field.name: np.zeros(0, int) for field in fields(Readings)}
    | {"ends": np.zeros((0, 2, 2)), "mm_per_px": np.zeros((0, 2))}
)


def _runs(segments: Segments) -> np.ndarray:
    ends = segments.xy[:, [0, -1]]
    apart = np.linalg.norm(ends[1:, 0] - ends[:-1, 1], axis=1) > segments.length[1:]
    return np.cumsum(np.append(0, apart | (np.diff(segments.line) != 0)))


def _gauge(views: Views, segments: Segments, evidence: Evidence, run: np.ndarray) -> np.ndarray:
    """(N,) widths in px of the frame. NaN for a run that no figure will come from."""
    later = np.isin(evidence.state, (State.ADDED, State.WIDER))
    wanted = np.isfinite(evidence.ratio) | np.isin(evidence.state, (State.ADDED, State.LOST))
    width = np.full(len(run), np.nan)
    cuts = np.flatnonzero((np.diff(run) != 0) | np.diff(later)) + 1
    for stretch in np.split(np.arange(len(run)), cuts):
        for part in np.array_split(stretch, len(stretch) // GAUGED_AT_ONCE + 1):
            if wanted[part].any():
                visit = int(later[part[0]])
                line = (segments.xy[part] + visit * segments.slip[part, None]).reshape(-1, 2)
                along = widths_along(
                    views.greys[visit], line, np.median(segments.radius[part])
                ).width
                middles = segments.length[part].cumsum() - segments.length[part] / 2
                width[part] = along[
                    (middles / segments.length[part].sum() * len(along)).astype(int)
                ]
    return width


def read_pair(before: Shot, after: Shot, views: Views) -> tuple[Readings, list[Numbers]]:
    """Each place once, and the numbers of each crack that lies in the overlap."""
    every = cut_segments(before, after, views)
    if not len(every.visit):
        return NOTHING, []
    twins = find_twins(every)
    identity = identify(every, twins)
    segments, kept = merge_twins(every, twins)
    evidence = examine(views, segments, identity[kept], twins[kept] >= 0)
    run = _runs(segments)

    numbers: list[Numbers] = [([], []) for _ in range(identity.max() + 1)]
    names = np.column_stack([identity, every.visit, every.crack])
    for crack, visit, number in np.unique(names, axis=0).tolist():
        numbers[crack][visit].append(number)
    readings = Readings(
        crack=identity[kept],
        run=run,
        ends=views.frame.to_photograph(segments.ends),
        length=segments.length,
        radius=segments.radius,
        side=np.full(len(run), max(views.frame.shape)),
        width=_gauge(views, segments, evidence, run),
        mm_per_px=np.full((len(run), 2), np.nan),
        **vars(evidence),
    )
    return readings.enlarged(1 / views.frame.scale), numbers
