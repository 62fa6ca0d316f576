"""The rows of changes.csv and pairs.csv."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..outputs.tables import write_csv
from ..site.entries import SiteCrack
from .amounts import AMOUNTS, amounts
from .evidence import State
from .merging import Part, RealCrack
from .pairs import ReadPair
from .verdicts import CHANGED, NOT_SEEN, OUTSIDE, decide
from .visit import VISITS, Visit

Row = dict[str, Any]

NO_PARTNER = "No photograph of the other visit shows this place."
NAMES = ("image_before", "image_after", "crack", "change", "cracks_before", "cracks_after")
GAUGES = ("gauge_before_mm", "gauge_after_mm")
PLACES = ("surface", "element", "schedule_before", "schedule_after")
LISTS = ("cracks_before", "cracks_after", "schedule_before", "schedule_after")
PAIR_COLUMNS = ("image_before", "image_after", "agreement_percent", "error_px", "zoom", "note")


def _telling(part: Part, change: str) -> list[np.ndarray]:
    """The segments that show the change, those that were judged, and all that it speaks for."""
    state = part.readings.state
    changed = (state > State.SAME) & (change in CHANGED)
    return [part.speaks & changed, part.speaks & (state >= State.SAME), part.speaks]


def _judged(crack: RealCrack) -> tuple[ReadPair, Row]:
    """The pair that shows most of the change, or else of the crack; and the crack's figures."""
    readings = crack.readings()
    verdict = decide(readings, (bool(crack.listed[0]), bool(crack.listed[1])), crack.whole)

    def shown(part: Part) -> list[float]:
        lengths = part.readings.length.clip(1e-9) * part.pixel
        return [lengths[which].sum() for which in _telling(part, verdict.change)]

    main = max(crack.parts, key=shown)
    ends = main.readings.ends[next(each for each in _telling(main, verdict.change) if each.any())]
    x, y = ends[len(ends) // 2].mean(axis=0).round(1).tolist()
    row: Row = {"change": verdict.change, "note": verdict.note, "x_px": x, "y_px": y}
    row |= amounts(verdict, readings, main.pixel)
    if "length_change_mm" in row:
        row["scale_source"] = main.pair.scale_source
    return main.pair, row | {"judged_percent": round(100 * verdict.judged)}


def _listing(visit: str, listed: list[SiteCrack], name: str | None) -> Row:
    """What one visit says of a crack. ``name`` is that of the row's photograph."""
    sightings = (sighting for crack in listed for sighting in crack.sightings)
    readings = (gauge.width_mm for crack in listed for gauge in crack.gauges)
    return {
        f"cracks_{visit}": sorted(each.crack for each in sightings if each.name == name),
        f"schedule_{visit}": [crack.label for crack in listed],
        f"gauge_{visit}_mm": max(readings, default=None),
    }


class Rows:
    """Makes the row of each real crack."""

    def __init__(self, visits: list[Visit], pairs: list[ReadPair]) -> None:
        self._visits = visits
        self._pair_of = {
            (visit, view.result.name): pair
            for pair in reversed(pairs)
            for visit, view in enumerate(pair.views)
        }
        self._unused = cache(self._unused_numbers)

    def unpaired(self) -> list[Row]:
        """Each photograph that has no partner, with its "visit", "image" and "note"."""
        return [
            {"visit": VISITS[index], "image": result.image, "note": self._why(index, result.name)}
            for index, visit in enumerate(self._visits)
            for result in visit.results
            if (index, result.name) not in self._pair_of
        ]

    def of(self, crack: RealCrack) -> Row:
        """Its "pair" is the number of the one that it is from, if any."""
        pair, row = _judged(crack) if crack.parts else self._unseen(crack)
        names = [view.result.name for view in pair.views] if pair else row.pop("names")
        if pair:
            row |= {"pair": pair.number, **_images(pair)}
        for visit, listed, name in zip(VISITS, crack.listed, names, strict=True):
            row |= _listing(visit, listed, name)

        before, after = crack.listed
        elements = (listed.element for listed in (*before, *after))
        row["element"] = next(filter(None, elements), "")
        if before:
            return row | {"surface": f"S{before[0].surface}", "crack": before[0].number}
        if pair and crack.parts:
            surface = pair.surfaces[0]
            row["element"] = pair.views[0].element or row["element"]
            return row | {"surface": f"S{surface}", "crack": next(self._unused(surface))}
        return row | {"surface": "", "crack": after[0].number}

    def _unseen(self, crack: RealCrack) -> tuple[ReadPair | None, Row]:
        visit = 0 if crack.listed[0] else 1
        (listed,) = crack.listed[visit]
        sighting = listed.sightings[0]
        pair = self._pair_of.get((visit, sighting.name))
        row: Row = {
            "change": NOT_SEEN,
            "judged_percent": 0,
            f"image_{VISITS[visit]}": sighting.image,
        }
        if visit == 0:
            _, view = self._visits[0].place_of(sighting.name)
            own = next(each for each in view.result.cracks if each.crack == sighting.crack)
            row |= {"x_px": own.x_px, "y_px": own.y_px}
        if pair:
            return pair, row | {"note": OUTSIDE}
        names = (None, sighting.name) if visit else (sighting.name, None)
        return None, row | {"note": self._why(visit, sighting.name), "names": names}

    def _why(self, visit: int, name: str) -> str:
        return self._visits[visit].left_out.get(name, NO_PARTNER)

    def _unused_numbers(self, number: int) -> Iterator[int]:
        """Those that nothing on an earlier surface has, not even a doubtful or rejected piece."""
        schedule = self._visits[0].schedule
        surface = schedule.surfaces[number - 1]
        used = [crack.number for crack in schedule.cracks_on(surface)]
        used += [piece.crack.crack for view in surface.views for piece in view.result.pieces]
        return count(1 + max(used, default=0))


def _images(pair: ReadPair) -> Row:
    views = zip(VISITS, pair.views, strict=True)
    return {f"image_{visit}": view.result.image for visit, view in views}


def pair_row(pair: ReadPair) -> Row:
    before, after = (view.result for view in pair.views)
    return {
        "number": pair.number,
        **_images(pair),
        "captured_before": before.captured,
        "captured_after": after.captured,
        "agreement_percent": round(100 * pair.alignment.agreement),
        "error_px": round(float(pair.alignment.error_px), 2),
        "zoom": round(pair.zoom, 3),
        "note": " ".join(pair.notes),
    }


def write_changes(path: Path, rows: list[Row]) -> None:
    columns = [*NAMES, *(f"{name}_px" for name in AMOUNTS)]
    if any("scale_source" in row for row in rows):
        columns += [*(f"{name}_mm" for name in AMOUNTS), "scale_source"]
    if any(row[column] for row in rows for column in GAUGES):
        columns += GAUGES
    columns += ["judged_percent", "x_px", "y_px", "note", *PLACES]
    # With a space alone, a spreadsheet would read "1 234" as one number.
    cells = (row | {key: " + ".join(map(str, row[key])) for key in LISTS} for row in rows)
    write_csv(path, columns, cells)


def write_pairs(path: Path, pairs: list[Row], unpaired: list[Row]) -> None:
    alone = [{f"image_{each['visit']}": each["image"], **each} for each in unpaired]
    write_csv(path, PAIR_COLUMNS, pairs + alone)
