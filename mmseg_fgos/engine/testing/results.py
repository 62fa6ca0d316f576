"""Naming a test's result file, so that no test replaces that of other weights or other data."""

import hashlib
import json
from pathlib import Path
from typing import Any

from fgos.io.files import write_json

from ..running.work_folder import BEST

FORMAT_VERSION = 1
Result = dict[str, Any]


def _identity(result: Result) -> str:
    """Eight hex digits for what was tested on what, and how."""
    second = result.get("at_threshold") or {}
    keys = ("checkpoint_sha256", "data", "split_hash", "threshold", "tolerance", "second_opinion")
    settings = [*map(result.get, keys), second.get("threshold")]
    if "checkpoint_sha256" not in result:  # from an earlier release
        settings.append(result)
    return hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:8]


def _stored(path: Path) -> Result:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and "metrics" in content else {}


def _plain_path(work_dir: str | Path, result: Result) -> Path:
    weights = Path(result["checkpoint"])
    suffix = "_tta" if result["tta"] else ""
    if weights.name != BEST:
        suffix += f"_{weights.stem}"
    return Path(work_dir, f"{result['split']}_{result['resolution']}{suffix}.json").expanduser()


def _marked(path: Path, result: Result) -> Path:
    return path.with_stem(f"{path.stem}_{_identity(result)}")


def result_path(work_dir: str | Path, result: Result) -> Path:
    """Return where ``test`` wrote ``result``. The plain name stays with the first file tested."""
    path = _plain_path(work_dir, result)
    stored = _stored(path)
    same_file = stored.get("checkpoint") == result["checkpoint"]
    if not path.exists() or same_file or _identity(stored) == _identity(result):
        return path
    return _marked(path, result)


def write_result(work_dir: str | Path, result: Result) -> None:
    path = result_path(work_dir, result)
    # After training again, scripts expect the new result under the old name.
    if (earlier := _stored(path)) and _identity(earlier) != _identity(result):
        path.replace(_marked(path, earlier))
    write_json(path, result)
