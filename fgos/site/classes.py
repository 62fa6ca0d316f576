"""Width classes. A class is a suggestion: each scheme also weighs what a photograph cannot show."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import FGOSError
from ..io.files import as_path
from ..measurement.number_table import read_number_table

CHECK_ON_SITE = "check on site"
NO_SCALE = "no scale"
OWN = "own"
MAX_CLASSES = 20
MAX_FILE_BYTES = 100_000
# A mask's width has no measured uncertainty. These allowances stand in for one.
DRAWN_MASK_PX = 1.0
MODEL_MASK_PX, MODEL_MASK_SHARE = 3.0, 0.5


@dataclass(frozen=True)
class Width:
    """The width by which a crack is classed."""

    mm: float
    uncertainty_mm: float
    basis: str  # gauge, photograph or mask


def measured_width(row: dict[str, Any]) -> Width | None:
    """The 95th percentile, from a row of cracks.csv: the maximum would follow a single chip."""
    mm = row.get("width_p95_mm")
    if mm is None:
        return None
    if row.get("width_uncertainty_mm") is not None:
        return Width(mm, row["width_uncertainty_mm"], "photograph")
    mm_per_px = mm / max(row["width_p95_px"], 0.01)
    if row.get("confidence") is None:
        return Width(mm, DRAWN_MASK_PX * mm_per_px, "mask")
    return Width(mm, max(MODEL_MASK_PX * mm_per_px, MODEL_MASK_SHARE * mm), "mask")


def governing_width(row: dict[str, Any]) -> Width | None:
    """A gauge reading if there is one, which needs no scale, or else the measured width."""
    gauge = row.get("gauge_width_mm")
    return measured_width(row) if gauge is None else Width(gauge, 0.0, "gauge")


@dataclass(frozen=True)
class Verdict:
    candidates: tuple[str, ...]  # the classes that the width may be in, narrowest first

    @property
    def certain(self) -> bool:
        return len(self.candidates) == 1

    @property
    def label(self) -> str:
        return self.candidates[0] if self.certain else CHECK_ON_SITE


@dataclass(frozen=True)
class Scheme:
    """Each class runs up to and including its limit. The last has none."""

    name: str
    title: str
    use: str
    labels: tuple[str, ...]
    limits_mm: tuple[float, ...]

    def classify(self, width_mm: float, uncertainty_mm: float = 0.0) -> Verdict:
        low, high = (
            bisect_left(self.limits_mm, round(width_mm + sign * uncertainty_mm, 9))
            for sign in (-1, 1)
        )
        return Verdict(self.labels[low : high + 1])

    def classify_row(self, row: dict[str, Any]) -> Verdict | None:
        """For a row of cracks.csv. Without a width in millimetres there is no class."""
        width = governing_width(row)
        return None if width is None else self.classify(width.mm, width.uncertainty_mm)

    @property
    def ranges(self) -> list[str]:
        """The widths of each class, in words."""
        limits = [f"{limit:g}" for limit in self.limits_mm]
        between = (f"over {a}, up to {b} mm" for a, b in zip(limits, limits[1:], strict=False))
        return [f"up to {limits[0]} mm", *between, f"over {limits[-1]} mm"]


def _one_limit(name: str, title: str, use: str, limit_mm: float) -> Scheme:
    return Scheme(name, title, use, ("Within limit", "Over limit"), (limit_mm,))


_ACI, _EC2 = "ACI 224R, table 4.1", "Eurocode 2 (2004), table 7.1N"
_AASHTO, _STATES = "AASHTO bridge elements", ("State 1", "State 2", "State 3")
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme(
            "bre-251",
            "BRE Digest 251",
            "low-rise masonry",
            tuple(f"Category {number}" for number in range(6)),
            (0.1, 1, 5, 15, 25),
        ),
        _one_limit("aci-dry", _ACI, "reinforced concrete in dry air", 0.41),
        _one_limit("aci-moist", _ACI, "reinforced concrete in moist air or soil", 0.30),
        _one_limit("aci-deicers", _ACI, "reinforced concrete exposed to de-icers", 0.18),
        _one_limit("aci-seawater", _ACI, "reinforced concrete in seawater", 0.15),
        _one_limit("aci-water-retaining", _ACI, "water-retaining reinforced concrete", 0.10),
        _one_limit("ec2-dry", _EC2, "reinforced concrete, exposure X0 or XC1", 0.4),
        _one_limit("ec2", _EC2, "reinforced concrete, exposure other than X0 and XC1", 0.3),
        _one_limit("ec2-prestressed", _EC2, "prestressed concrete", 0.2),
        Scheme("aashto", _AASHTO, "reinforced concrete (1130)", _STATES, (0.30, 1.27)),
        Scheme("aashto-prestressed", _AASHTO, "prestressed concrete (1110)", _STATES, (0.10, 0.23)),
        Scheme(
            "pci",
            "Pavement Condition Index",
            "unfilled cracks in road asphalt",
            ("Low", "Medium", "High"),
            (10, 75),
        ),
    )
}


def _read(path: Path) -> Scheme:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FGOSError(f"{path} is too large to be a list of up to {MAX_CLASSES} width classes.")
    labels: dict[str, str] = {}
    limits: dict[float, str] = {}
    for line, name, limit in read_number_table(path, ("class", "up_to_mm"), "width"):
        where, label = f"{path}, line {line}", " ".join(re.sub(r"[\0-\x1f]", " ", name).split())
        if not label:
            raise FGOSError(f"{where}: the class has no name. Give it one.")
        if label.casefold() in (*labels, CHECK_ON_SITE, NO_SCALE):
            raise FGOSError(f"{where}: the name {label!r} is taken. Give each class its own.")
        if other := limits.get(limit or float("inf")):
            raise FGOSError(
                f"{where}: {label!r} and {other!r} have the same limit. Give each class its own, "
                "and leave only that of the widest empty."
            )
        labels[label.casefold()] = limits[limit or float("inf")] = label
    finite = sorted(limit for limit in limits if limit < float("inf"))
    if not 0 < len(finite) < MAX_CLASSES:
        raise FGOSError(f"{path} must give from 1 to {MAX_CLASSES - 1} limits under up_to_mm.")
    widest = limits.get(float("inf"), f"Over {finite[-1]:g} mm")
    return Scheme(OWN, path.name, "", (*map(limits.__getitem__, finite), widest), tuple(finite))


def load_scheme(given: str | Path) -> Scheme:
    """A built-in scheme by its name, or a CSV file with the columns class and up_to_mm."""
    if isinstance(given, str) and given.lower() in SCHEMES:
        return SCHEMES[given.lower()]
    if as_path(str(given)).is_file():
        return _read(as_path(str(given)))
    raise FGOSError(
        f"{given} is neither a CSV file of width classes nor one of: {', '.join(SCHEMES)}."
    )
