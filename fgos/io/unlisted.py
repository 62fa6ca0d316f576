"""Recognising the outputs of version 0.1 that it kept in no ledger. This list never grows."""

import json
import zlib
from pathlib import Path

DEMO_MARKER = ".fgos-demo"

_PAGE_BANNER = b"<!-- Written by fgos compare --page"
_REPORT_KEYS = (
    {"format_version", "layout", "splits", "errors"},  # fgos check
    {"format_version", "metrics", "per_image", "curve"},  # fgos score
    {"format_version", "mode", "rows"},  # fgos benchmark
    {"format_version", "cores", "rows"},  # this one and the next two are those of tools/
    {"format_version", "parts"},
    {"cracks", "crack_free"},
)


def written_without_ledger(path: Path) -> bool:
    try:
        if path.suffix == ".png":
            return _is_class_map_or_plot(path)
        if path.suffix == ".jpg":  # the contact sheet, at its default place
            return path.parts[-3:-1] == ("work_dirs", "check")
        with path.open("rb") as file:
            start = file.read(len(_PAGE_BANNER))
            if start.startswith(b"{"):
                keys = json.loads(start + file.read()).keys()
                return any(keys >= known for known in _REPORT_KEYS)
        return start == _PAGE_BANNER
    except (OSError, ValueError, SyntaxError, RecursionError):
        return False


def _is_class_map_or_plot(path: Path) -> bool:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as picture:
        if "fgos-pixels" in picture.info:
            return picture.info["fgos-pixels"] == str(zlib.crc32(picture.tobytes()))
        by_matplotlib = str(picture.info.get("Software")).startswith("Matplotlib")
        return by_matplotlib and path.parent.name == "plots"
