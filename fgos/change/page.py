"""changes.html, which opens from its folder and blinks between the visits."""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..io.files import write_text
from ..job.records import fingerprint
from ..measurement.rounding import format_width
from ..web.pages import COMMON, Layout, parts, render
from .amounts import WIDTHS
from .evidence import State
from .merging import Part, RealCrack
from .pairs import ReadPair
from .pictures import FOLDER, pair_files
from .table import Row, pair_row
from .verdicts import CHANGED, CHANGES

LAYOUT = Layout("change/page.html", COMMON + parts("change", "facts stretches blink sheets page"))
SUMMARY = (
    *("label", "element", "change", "note", "image_before", "image_after", "text"),
    *("length_change_px", "length_change_mm", "width_change_px", "width_change_mm"),
)

Line = list[list[float]]


def _width_text(width: float) -> str:
    """Without its sign."""
    text = format_width(abs(width))
    return "<0.01" if width and not float(text) else text


def _shown(row: Row) -> Row:
    """A row of changes.csv, with its label and its widths as people read them."""
    widths = [f"{name}_{unit}" for name in WIDTHS for unit in ("px", "mm")]
    return row | {
        "label": f"{row['surface']}-{row['crack']}" if row["surface"] else "",
        "text": {column: _width_text(row[column]) for column in widths if column in row},
    }


def _stretches(part: Part, change: str) -> dict[str, list[Line]]:
    """Polylines in px of the pair's pictures, by the name of their State."""
    state, ends = part.readings.state, part.pair.frame.from_photograph(part.readings.ends)
    if change not in CHANGED:  # too little came or went to count
        state = np.where(state > State.SAME, State.UNCLEAR, state)
    cuts = np.flatnonzero((np.diff(part.readings.run) != 0) | (np.diff(state) != 0)) + 1
    lines = defaultdict(list)
    for run in np.split(np.arange(len(ends)), cuts):
        points = np.vstack([ends[run, 0], ends[run[-1], 1]])
        lines[State(state[run[0]]).name.lower()].append(points.round(1).tolist())
    return lines


def _pair_entry(pair: ReadPair, cracks: list[Row]) -> dict[str, Any]:
    row = pair_row(pair)
    before, after, thumbnail, script = (
        f"{FOLDER}/{path.name}" for path in pair_files(Path(), pair.number)
    )
    version = fingerprint([view.result.id for view in pair.views], json.dumps(cracks))
    return row | {
        "name": str(pair.number),
        "image": f"{row['image_before']} → {row['image_after']}",
        "surface": f"S{pair.surfaces[0]}",
        "element": pair.views[0].element or pair.views[1].element,
        "counts": Counter(crack["change"] for crack in cracks),
        "image_height_px": pair.frame.shape[0],
        "image_width_px": pair.frame.shape[1],
        "urls": {"preview": before, "later": after, "thumbnail": thumbnail, "details": script},
        "version": version,
        "revision": version,
    }


def _unpaired_entry(each: Row) -> dict[str, Any]:
    name = f"{each['visit']}:{each['image']}"
    return each | {"name": name, "failed": True, "counts": {}, "urls": {}}


def write_page(
    path: Path,
    names: list[str],
    pairs: list[ReadPair],
    cracks: list[tuple[RealCrack, Row]],
    unpaired: list[Row],
) -> None:
    """The page, and each pair's cracks as a script: a page in a folder may not fetch JSON."""
    rows = [_shown(row) for _, row in cracks]
    in_pair = defaultdict(list)
    for key, ((crack, _), row) in enumerate(zip(cracks, rows, strict=True), start=1):
        for part in crack.parts:
            lines = _stretches(part, row["change"])
            in_pair[part.pair.number].append(row | {"crack": key, "lines": lines})
        if not crack.parts and "pair" in row:
            in_pair[row["pair"]].append(row | {"crack": key, "lines": {}})
    for pair in pairs:
        content = json.dumps(in_pair[pair.number], allow_nan=False)
        write_text(pair_files(path.parent, pair.number)[-1], f"receive({content});\n")

    entries = [_pair_entry(pair, in_pair[pair.number]) for pair in pairs]
    job = {
        "title": "Changes from {} to {}".format(*names),
        "photographs": entries + list(map(_unpaired_entry, unpaired)),
        "changes": CHANGES,
        "changed": CHANGED,
        "cracks": [{name: row[name] for name in SUMMARY if name in row} for row in rows],
    }
    write_text(path, render(LAYOUT, job))
