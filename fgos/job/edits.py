"""The file of a person's edits to one photograph. Each is a shape or a value, never a number."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from ..io.files import write_text
from ..measurement.plane import MM_PER_PX_RANGE, Plane
from .records import (
    STORE_VERSION,
    Newer,
    checker,
    is_number,
    is_table,
    parse_versioned,
    reading,
    require,
)
from .results import FREE, REVIEWS, UNREVIEWED, Result

Edit = dict[str, Any]

MAX_STROKE_PX = 1000
ADDING = ("trace", "restore", "mask")
SHAPING = (*ADDING, "reject", "cut", "outline", "exclude")
PRIVATE = ("runs", "basis", "reach_px", "photograph", "plane")

_text = checker(str)


def _points(least: int) -> Callable[[Any], bool]:
    return lambda points: is_table(points, 2, least)


def _stroke(value: Any) -> bool:
    return is_number(value) and 0 < value <= MAX_STROKE_PX


def _millimetres(value: Any) -> bool:
    return is_number(value) and MM_PER_PX_RANGE[0] <= value <= MM_PER_PX_RANGE[1]


def _runs(runs: Any) -> bool:
    return is_table(runs, 3, 0) and all(
        type(y) is type(left) is type(right) is int and y >= 0 <= left < right
        for y, left, right in runs
    )


_COMMON = {"id": _text, "time": _text, "photograph": _text}
_CHOSEN = {
    "runs": lambda runs: _runs(runs) and bool(runs),
    "basis": _text,
    "reach_px": _stroke,
    "cracks": checker(list[int]),  # their numbers then, for people to read
}
FIELDS: dict[str, dict[str, Callable[[Any], bool]]] = {
    "reject": _CHOSEN,
    "restore": _CHOSEN,
    "cut": {"points": _points(2)},
    "outline": {"points": lambda points: points == [] or is_table(points, 2, 3)},
    "exclude": {"points": _points(3)},
    "trace": {"points": _points(2), "width_px": _stroke},
    "gauge": {"points": _points(1), "width_mm": lambda mm: mm is None or _millimetres(mm)},
    "scale": {
        "plane": lambda plane: plane is None or bool(Plane.from_json(plane)),
        "description": _text,
    },
    "status": {"status": lambda status: status in REVIEWS},
    "note": {"points": _points(0), "text": _text},
    "mask": {"runs": _runs, "copy": _text},
}


def new_edit(result: Result, kind: str, **fields: Any) -> Edit:
    time = datetime.now().astimezone().isoformat(timespec="seconds")
    common = {"id": secrets.token_hex(6), "time": time, "photograph": result.identity}
    return {"kind": kind, **common, **fields}


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return _encode([])


def _encode(edits: list[Edit]) -> bytes:
    lines = ",\n".join(json.dumps(edit, allow_nan=False) for edit in edits)
    return f'{{"format_version": {STORE_VERSION}, "edits": [\n{lines}\n]}}\n'.encode()


def edits_digest(edits: list[Edit] | Path) -> str:
    """The same for a list and for the file that it was written to."""
    if isinstance(edits, list):
        return hashlib.sha256(_encode(edits)).hexdigest()
    with reading(edits, ""):
        return hashlib.sha256(_content(edits).replace(b"\r\n", b"\n")).hexdigest()


def read_edits(path: Path) -> list[Edit]:
    """All edits, those of earlier pictures under the same name too."""
    with reading(path, "It holds a person's edits: put back a copy, or move it away."):
        edits = []
        stored = parse_versioned(_content(path))["edits"]
        require(isinstance(stored, list))
        for edit in stored:
            require(_text(edit["kind"]))
            if edit["kind"] not in FIELDS:
                raise Newer(f"holds an edit of an unknown kind, {edit['kind'][:20]!r}")
            checks = {"kind": _text} | _COMMON | FIELDS[edit["kind"]]
            require(all(check(edit[key]) for key, check in checks.items()))
            edits.append({key: edit[key] for key in edit if key in checks})
    return edits


def write_edits(path: Path, edits: list[Edit]) -> None:
    write_text(path, _encode(edits).decode())


def public(edit: Edit) -> Edit:
    return {key: value for key, value in edit.items() if key not in PRIVATE}


def review_of(edits: list[Edit]) -> str:
    review = UNREVIEWED
    for edit in edits:
        if edit["kind"] == "status":
            review = edit["status"]
        elif edit["kind"] in ADDING and review == FREE:
            review = UNREVIEWED
    return review


def shaping(edits: list[Edit]) -> list[Edit]:
    """Those that bear on the mask, in order.

    "Free of cracks" rejects all that there is. Another status takes that back, but a crack that
    is added first builds on the empty mask.
    """
    kept, outlined, overruled = [], False, False
    for edit in reversed(edits):
        kind = edit["kind"]
        if kind == "status":
            kept += [edit] * (edit["status"] == FREE and not overruled)
            overruled = True
        elif kind == "outline":
            kept += [edit] * (bool(edit["points"]) and not outlined)
            outlined = True
        elif kind in SHAPING:
            kept.append(edit)
            overruled &= kind not in ADDING
    return kept[::-1]


def describe_changes(edits: list[Edit], gauges: int, scaled: bool, detected: bool) -> str:
    """What a person changed, in a few words."""
    counts: Counter[str] = Counter()
    for edit in shaping(edits):
        counts[edit["kind"]] += len(edit["cracks"]) if "cracks" in edit else 1
    counts.update(gauge=gauges, scale=scaled)
    counts["status"] *= detected
    words = {
        "mask": "mask corrected in an image editor",
        "status": "all detections rejected",
        "reject": "{} rejected",
        "restore": "{} restored",
        "cut": "{} cut",
        "trace": "{} traced",
        "outline": "surface outlined",
        "exclude": "{} area{s} left out",
        "gauge": "{} gauge reading{s}",
        "scale": "scale set",
    }
    return ", ".join(
        text.format(counts[kind], s="s" * (counts[kind] > 1))
        for kind, text in words.items()
        if counts[kind]
    )
