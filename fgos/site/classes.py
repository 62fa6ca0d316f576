"""Width classes. A class is a suggestion: each scheme also weighs what a photograph cannot show."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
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
# Rows that a spreadsheet may have under its table, as they are written in common languages.
TOTAL = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaa?lt?|sum|summe|summa|suma|somme|soma|gesamt(summe)?|"
    r"razem|celkem|toplam|итого|всего|合計|合计|总计|합계|average|mean|count)"
    r"( of .*| general| général| rows| classes)?\W*\d*\W*",
    re.IGNORECASE,
)
FOOTNOTE = re.compile(
    r"^([*†‡§¹²³©※(\[]|\d\)|(notes?|n\.?b|sources?|see|after|based|from the|all|widths?|limits|"
    r"values|prepared|printed|generated|exported|checked|page|rev|revision|end of)\b)|:|\w{4}\.$",
    re.IGNORECASE,
)
MAX_OPEN_LABEL = 40  # a longer name with no limit beside it is a sentence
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
    if row.get("width_p95_uncertainty_mm") is not None:
        return Width(mm, row["width_p95_uncertainty_mm"], "photograph")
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
    """Classes from narrow to wide, with a limit between each two."""

    name: str
    title: str
    use: str
    labels: tuple[str, ...]
    limits_mm: tuple[float, ...]
    # A width equal to one of these limits is in the wider class; on any other, in the narrower.
    exclusive_mm: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        in_order = self.limits_mm == tuple(sorted(self.limits_mm))
        if len(self.labels) != len(self.limits_mm) + 1 or not in_order:
            raise ValueError("the classes and their limits do not match")

    def _index(self, width_mm: float) -> int:
        width_mm = round(width_mm, 9)
        return bisect_left(self.limits_mm, width_mm) + (width_mm in self.exclusive_mm)

    def classify(self, width_mm: float, uncertainty_mm: float = 0.0) -> Verdict:
        low, high = self._index(width_mm - uncertainty_mm), self._index(width_mm + uncertainty_mm)
        return Verdict(self.labels[low : high + 1])

    def verdict(self, width: Width | None) -> Verdict | None:
        """Without a width in millimetres there is no class, unless every crack has the same."""
        if width is None:
            return None if self.limits_mm else Verdict(self.labels)
        return self.classify(width.mm, width.uncertainty_mm)

    def classify_row(self, row: dict[str, Any]) -> Verdict | None:
        """For a row of cracks.csv."""
        return self.verdict(governing_width(row))

    @property
    def ranges(self) -> list[str]:
        """The widths of each class, in words."""
        if not self.limits_mm:
            return ["any width"]
        starts, ends = [], []
        for limit in self.limits_mm:
            exclusive = limit in self.exclusive_mm
            ends.append(f"{'under' if exclusive else 'up to'} {limit:g}")
            starts.append(f"{'from' if exclusive else 'over'} {limit:g}")
        between = (f"{start}, {end}" for start, end in zip(starts, ends[1:], strict=False))
        return [f"{words} mm" for words in (ends[0], *between, starts[-1])]

    @property
    def description(self) -> str:
        if self.name == OWN:
            return f"the inspector's own, from {self.title}"
        return f"{self.title}, for {self.use}"


def _one_limit(name: str, title: str, use: str, limit_mm: float) -> Scheme:
    return Scheme(name, title, use, ("Within limit", "Over limit"), (limit_mm,))


def _aashto(name: str, use: str, *limits_in: float) -> Scheme:
    """Its limits are in inches, and State 2 includes both."""
    limits = tuple(round(25.4 * inches, 6) for inches in limits_in)
    states = ("State 1", "State 2", "State 3")
    return Scheme(name, "AASHTO bridge elements", use, states, limits, exclusive_mm=limits[:1])


_ACI, _EC2 = "ACI 224R, table 4.1", "Eurocode 2 (2004), table 7.1N"
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme(
            "bre-251",
            "BRE Digest 251",
            "low-rise masonry",
            tuple(f"Category {number}" for number in range(6)),
            (0.1, 1, 5, 15, 25),
            exclusive_mm=(0.1,),
        ),
        _one_limit("aci-dry", _ACI, "reinforced concrete in dry air", 0.41),
        _one_limit("aci-moist", _ACI, "reinforced concrete in moist air or soil", 0.30),
        _one_limit("aci-deicers", _ACI, "reinforced concrete exposed to de-icers", 0.18),
        _one_limit("aci-seawater", _ACI, "reinforced concrete in seawater", 0.15),
        _one_limit("aci-water-retaining", _ACI, "water-retaining reinforced concrete", 0.10),
        _one_limit("ec2-dry", _EC2, "reinforced concrete, exposure X0 or XC1", 0.4),
        _one_limit("ec2", _EC2, "reinforced concrete, exposure XC2 to XC4, XD or XS", 0.3),
        _one_limit(
            "ec2-prestressed",
            _EC2,
            "prestressed concrete with bonded tendons, exposure X0 or XC only (not XD or XS)",
            0.2,
        ),
        Scheme(
            "any-crack",
            "Any crack is referred",
            "members that must stay uncracked, such as those with bonded tendons in XD or XS",
            ("Refer to engineer",),
            (),
        ),
        _aashto("aashto", "reinforced concrete (1130)", 0.012, 0.05),
        _aashto("aashto-prestressed", "prestressed concrete (1110)", 0.004, 0.009),
        Scheme(
            "pci",
            "Pavement Condition Index",
            "unfilled cracks in road asphalt",
            ("Low", "Medium", "High"),
            (10, 75),
            exclusive_mm=(10,),
        ),
    )
}


def _wordy(label: str) -> bool:
    return bool(FOOTNOTE.search(label)) or len(label) > MAX_OPEN_LABEL


def _why_no_class(label: str, limit: float | None, earlier: dict[float, str], gap: bool) -> str:
    """Why a row looks like a sum or a footnote, or "". ``gap`` says that it follows a blank row."""
    finite = [each for each in earlier if each < math.inf]
    adds_up = len(finite) > 1 and limit is not None and math.isclose(limit, sum(finite))
    if TOTAL.fullmatch(label) or (adds_up and (gap or math.inf in earlier)):
        return "a total"
    unlike_the_others = _wordy(label) and not any(map(_wordy, earlier.values()))
    signs = sum((limit is None, gap, unlike_the_others))
    return "a note" if signs > 1 else ""


def _read(path: Path) -> Scheme:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FGOSError(f"{path} is too large to be a list of up to {MAX_CLASSES} width classes.")
    rows = read_number_table(path, ("class", "up_to_mm"), "width")
    steps = [0, *(later[0] - earlier[0] for earlier, later in pairwise(rows))]
    usual_step = min(steps[1:], default=1)  # some files have a blank row after every row
    labels: dict[float, str] = {}  # by limit
    for (line, name, limit), step in zip(rows, steps, strict=False):
        where, label = f"{path}, line {line}", " ".join(re.sub(r"[\0-\x1f]", " ", name).split())
        if not label:
            raise FGOSError(f"{where}: the class has no name. Give it one.")
        if kind := _why_no_class(label, limit, labels, gap=step > usual_step):
            raise FGOSError(
                f"{where}: {label!r} looks like {kind}, not a class. Remove that row. If it is a "
                "class, give it a short plain name, directly under the others."
            )
        if label.casefold() in (*map(str.casefold, labels.values()), CHECK_ON_SITE, NO_SCALE):
            raise FGOSError(f"{where}: the name {label!r} is taken. Give each class its own.")
        if other := labels.get(limit or math.inf):
            raise FGOSError(
                f"{where}: {label!r} and {other!r} have the same limit. Give each class its own, "
                "leave only that of the widest empty, and remove any row that is no class."
            )
        labels[limit or math.inf] = label
    finite = sorted(limit for limit in labels if limit < math.inf)
    if not 0 < len(finite) < MAX_CLASSES:
        raise FGOSError(f"{path} must give from 1 to {MAX_CLASSES - 1} limits under up_to_mm.")
    in_order = [limit for limit in labels if limit < math.inf] == finite
    if len(finite) > 1 and in_order and math.inf in list(labels)[:-1]:
        raise FGOSError(
            f"{path}: {labels[math.inf]!r} has no limit, but wider classes seem to follow it. "
            "Give it one or, if it is the widest, put it last."
        )
    widest = labels.get(math.inf, f"Over {finite[-1]:g} mm")
    return Scheme(OWN, path.name, "", (*(labels[limit] for limit in finite), widest), tuple(finite))


def load_scheme(given: str | Path) -> Scheme:
    """A built-in scheme by its name, or a CSV file with the columns class and up_to_mm."""
    if isinstance(given, str) and given.lower() in SCHEMES:
        return SCHEMES[given.lower()]
    if as_path(str(given)).is_file():
        return _read(as_path(str(given)))
    raise FGOSError(
        f"{given} is neither a CSV file of width classes nor one of: {', '.join(SCHEMES)}."
    )
