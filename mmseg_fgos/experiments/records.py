"""The JSON files of a results folder: one for each run, and one for each speed measurement."""

import json
import math
import re
from pathlib import Path
from typing import Any

from fgos.errors import FGOSError
from fgos.io.files import check_version, write_text

FORMAT_VERSION = 1
VALIDATED = "_validated"  # ends the name of a score at the threshold chosen on validation
Record = dict[str, Any]
_REQUIRED = {
    "run": (
        *("id", "keys", "name", "data", "dataset", "options", "seed", "epochs", "lr", "amp"),
        *("pretraining", "parameters", "selected_by", "splits", "scores", "images", "per_image"),
        *("curves", "hardware", "commit", "time"),
    ),
    "training": ("commit", "hardware", "train_s", "resumed", "best_epoch"),
    "profile": ("network", "gflops", "latency_ms", "hardware"),
}


def slug(text: str) -> str:
    """``text`` as a short part of a file name."""
    return re.sub(r"[^\w.-]+", "_", text).lstrip(".")[:48]


def is_outside(run: Record) -> bool:
    """Whether it scores a given checkpoint or given predictions, whose training is unknown."""
    return "source" in run


def write_record(path: Path, kind: str, content: Record) -> None:
    """Write a line for each key, so that the settings stay readable beside the long counts."""
    record = {"format_version": FORMAT_VERSION, "kind": kind, **content}
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, separators=(',', ':'), allow_nan=False)}"
        for key, value in record.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_json(path: str | Path) -> Any:
    try:
        return json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise FGOSError(f"{path} is not JSON in UTF-8 ({error}). Mend or remove it.") from error


def read_record(path: Path, kind: str) -> Record | None:
    """The record at ``path``, or None where there is none of that ``kind``."""
    record = read_json(path) if path.is_file() else None
    if not isinstance(record, dict) or record.get("kind") != kind:
        return None
    if not isinstance(record.get("format_version"), int):
        raise FGOSError(f"{path} lacks format_version. Remove it, and it is made again.")
    check_version(path, record["format_version"], FORMAT_VERSION)
    if missing := [key for key in _REQUIRED[kind] if key not in record]:
        raise FGOSError(f"{path} lacks {', '.join(missing)}. Remove it, and it is made again.")
    return record


def read_records(folder: Path, kind: str) -> list[Record]:
    """Every record of that ``kind`` under ``folder``. Other JSON files may lie there too."""
    paths = sorted(path for path in folder.rglob("*.json") if not path.name.startswith("."))
    return [record for path in paths if (record := read_record(path, kind))]


def validation_score(run: Record) -> float:
    """The score by which the run chose its checkpoint, signed so that more is better."""
    if is_outside(run):
        return -math.inf
    name, metrics = run["selected_by"], run["scores"]["val"]["metrics"]
    # Only training's own validation knows the source photographs, which SourceIoU needs.
    score = metrics.get(name, run.get("selected_score"))
    return metrics["mIoU"] if score is None else score * (-1 if name == "Betti0Error" else 1)
