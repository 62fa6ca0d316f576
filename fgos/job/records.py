"""The stored form of a result. All that is read is checked, since disks and people alter it."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import FGOSError
from ..io.files import atomic_path, write_json
from ..measurement.crack import Crack
from ..measurement.plane import Plane
from .results import FILES, LAYERS, MARKER, REVIEWS, Contents, Piece, Result, fingerprint

STORE_VERSION = 2
LARGEST_NUMBER = 1e30
LARGEST_COORDINATE = 1e7
PATHS = ("source", "photograph")
PLANES = ("run_plane", "plane")
NAMED_SETTINGS = ("weights", "weights_sha256", "licence")
SUMS, LATER_SUMS = ("cracks", "length_px", "area_px"), ("doubtful", "doubtful_to_check", "rejected")
NOT_STORED = ("out", "name", "contents")
FAULTS = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)

# The latest contents with the text that they are stored as, which takes long to parse and check
_recent: deque[tuple[bytes, Contents]] = deque(maxlen=4)


class Newer(FGOSError):
    """A later release wrote this file."""


@contextmanager
def reading(path: Path, advice: str) -> Iterator[None]:
    """Turn whatever goes wrong with the file's content into one message."""
    try:
        yield
    except Newer as error:
        raise FGOSError(f"{path} {error}. Upgrade mmseg-fgos, or choose another --out.") from None
    except OSError as error:
        raise FGOSError(f"{path} cannot be read: {error.strerror}.") from None
    except (*FAULTS, FGOSError):
        raise FGOSError(f"{path} is damaged. {advice}") from None


def require(condition: object) -> None:
    if not condition:
        raise ValueError


def parse_versioned(text: bytes) -> dict[str, Any]:
    content = json.loads(text)
    version = content["format_version"]
    require(type(version) is int and version > 0)
    if version > STORE_VERSION:
        raise Newer(f"has format version {version}, and this release reads version {STORE_VERSION}")
    return content


def folder_version(out: Path) -> int:
    with reading(out / MARKER, f'It should hold {{"format_version": {STORE_VERSION}}}.'):
        return parse_versioned((out / MARKER).read_bytes())["format_version"]


def mark_folder(out: Path) -> None:
    """From now on, releases that know nothing of edits leave the folder alone."""
    write_json(out / MARKER, {"format_version": STORE_VERSION})


def is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < LARGEST_NUMBER  # type: ignore[arg-type]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value == value.encode(errors="replace").decode()


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, (*value, *value.values())))
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, bool) or is_number(value) or _is_text(value)


@cache
def checker(kind: Any) -> Callable[[Any], bool]:
    """A test of whether a value from JSON has this type."""
    inner = [checker(argument) for argument in get_args(kind)]
    if isinstance(kind, UnionType):
        return lambda value: any(check(value) for check in inner)
    if get_origin(kind) is list:
        return lambda value: isinstance(value, list) and all(map(inner[0], value))
    if get_origin(kind) is dict:
        return lambda value: (
            isinstance(value, dict)
            and all(map(inner[0], value))
            and all(map(inner[1], value.values()))
        )
    special: dict[Any, Callable[[Any], bool]] = {
        Any: _is_plain,
        str: _is_text,
        float: is_number,
        int: lambda value: type(value) is int and is_number(value),
    }
    return special.get(kind, lambda value: isinstance(value, kind))


@cache
def _checkers(cls: type) -> dict[str, Callable[[Any], bool]]:
    return {name: checker(kind) for name, kind in get_type_hints(cls).items()}


def _build(cls: type, stored: dict[str, Any], **made: Any) -> Any:
    """A dataclass from ``made``, and from those keys of ``stored`` that it knows."""
    checks = _checkers(cls)
    values = {key: stored[key] for key in checks if key in stored and key not in made}
    require(all(checks[key](value) for key, value in values.items()))
    return cls(**values, **made)


def is_table(rows: Any, columns: int = 2, least: int = 1) -> bool:
    """Whether these are at least so many rows of finite numbers, as the points of a line are."""
    try:
        array = np.array(rows)
    except ValueError:
        return False
    if not isinstance(rows, list) or array.dtype.kind not in "if" or len(rows) < least:
        return False
    sane = (np.abs(array.astype(float)) < LARGEST_COORDINATE).all()
    return not rows or (array.shape[1:] == (columns,) and bool(sane))


def _piece(stored: dict[str, Any]) -> Piece:
    lines, stations = stored["centrelines"], stored.get("stations", [])
    require(isinstance(lines, list) and lines and all(map(is_table, lines)))
    require(is_table(stations, 6, 0))
    crack = _build(Crack, stored, centrelines=lines, stations=stations)
    require(is_table([[crack.x_px, crack.y_px, crack.width_median_px, crack.width_max_px]], 4))
    require(all(station[3] >= 0 and station[4] >= 0 for station in stations))
    piece = _build(Piece, {"layer": "cracks"} | stored, crack=crack)
    require(piece.layer in LAYERS and is_table([list(piece.box)], 4))
    return piece


def _check(result: Result) -> None:
    require(set(result.files) <= FILES.keys() and result.review in REVIEWS)
    require(all(value is None or is_number(value) for value in result.totals.values()))
    require(all(is_table(polygon) for polygon in (*result.marker, *result.excluded)))
    require(result.outline is None or is_table(result.outline))
    for gauge in result.gauges:
        require(is_table([[gauge["x_px"], gauge["y_px"], gauge["width_mm"]]], 3))
        require(gauge["crack"] is None or is_number(gauge["crack"]))
    require(all(isinstance(edit[key], str) for edit in result.edits for key in ("kind", "id")))
    require(all(checker(str | None)(result.settings.get(key)) for key in NAMED_SETTINGS))
    require(checker(float | None)(result.settings.get("threshold")))
    if not result.error:
        require(all(0 < side < LARGEST_COORDINATE for side in result.size))
        sums = SUMS + LATER_SUMS * (result.basis is not None)
        require(all(is_number(result.totals[key]) for key in sums))


def _planes(stored: dict[str, Any]) -> dict[str, Plane | None]:
    if stored["format_version"] > 1:
        return {key: Plane.from_json(stored[key]) if stored.get(key) else None for key in PLANES}
    plane, scale = None, stored.get("mm_per_px")
    with suppress(FGOSError):  # format 1 could hold a scale that no table could be written with
        source = "geotiff" if scale == stored.get("file_mm_per_px") else "given"
        plane = Plane.from_scale(scale, source) if scale else None
    return dict.fromkeys(PLANES, plane)


def read_record(out: Path, name: str, whole: bool = False) -> Result:
    """A stored result. Unless ``whole``, only the file's first line may be parsed."""
    path = out / FILES["record"].format(name)
    with reading(path, "Delete it, and run the inspection again."), path.open("rb") as file:
        head = file.readline()
        split = head.startswith(b'{"format_version"') and head.endswith(b",\n")
        body = file.read() if whole or not split else b""
        contents = next((known for text, known in _recent.copy() if split and text == body), None)
        brief = split and (contents is not None or not whole)
        stored = parse_versioned(head[:-2] + b"}" if brief else head + body)
        require(stored["source"])
        paths = {
            key: Path(os.path.normpath(out / stored[key])) if stored.get(key) else None
            for key in PATHS
        }
        require(not any(b"\0" in os.fsencode(path) for path in paths.values() if path))
        if not brief:
            pieces = list(map(_piece, stored["cracks"]))
            require(len({piece.crack.crack for piece in pieces}) == len(pieces))
            contents = _build(Contents, stored, pieces=pieces)
            _recent.extend([(body, contents)] * (split and bool(body)))
        made = {"out": out, "name": name, "contents": contents, **paths, **_planes(stored)}
        result = _build(Result, stored, **made)
        _check(result)
    return result


def _head(result: Result) -> dict[str, Any]:
    head = {f.name: getattr(result, f.name) for f in fields(Result) if f.name not in NOT_STORED}
    head.update({key: head[key].to_json() for key in PLANES if head[key]})
    for key in filter(head.get, PATHS):
        head[key] = str(head[key])
        # Relative, so that photographs and results can move together; not across drives.
        with suppress(ValueError):
            head[key] = Path(os.path.relpath(head[key], result.out)).as_posix()
    return head


def revision_of(result: Result) -> str:
    return fingerprint(result.name, _head(result) | {"revision": ""})


def write_record(result: Result) -> None:
    """One JSON object. Its first line holds all that a list of photographs needs."""
    contents = result.contents or Contents()
    pieces = [vars(piece) | vars(piece.crack) for piece in contents.pieces]
    head = json.dumps({"format_version": STORE_VERSION, **_head(result)}, allow_nan=False)
    body = json.dumps({"retired": contents.retired, "cracks": pieces}, allow_nan=False)
    rest = f"{body[1:]}\n".encode()
    with atomic_path(result.path("record")) as partial:
        partial.write_bytes(f"{head[:-1]},\n".encode() + rest)
    _recent.append((rest, contents))


def read_ledger(path: Path) -> dict[str, str]:
    """Digests of what was last written. Without them, files are only checked or written again."""
    with suppress(OSError, *FAULTS):
        ledger = json.loads(path.read_bytes())
        if checker(dict[str, str])(ledger):
            return ledger
    return {}


def update_ledger(path: Path, **digests: str) -> None:
    ledger = read_ledger(path)
    if ledger | digests != ledger:
        write_json(path, ledger | digests)
