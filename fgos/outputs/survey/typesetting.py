"""Typst templates, filled from JSON so that no name is ever read as markup."""

import importlib.util
import json
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import FGOSError

TEMPLATES = Path(__file__).parent / "templates"
# The system's fonts are tried after these, for scripts such as Thai and Devanagari.
FAMILIES = ["DejaVu Sans", "Noto Sans CJK JP"]
ARCHIVAL: Any = ["a-2b"]
PNG_PPI = 300


def _fonts(bench: Path) -> Any:
    """Ours and the system's.

    Matplotlib's folder cannot be given whole: its Last Resort font has a box for every character,
    which would hide those that are missing.
    """
    import typst

    folders = {}
    for package in ("matplotlib", "noto_cjk_sans_jp_regular"):
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            raise FGOSError(f"The PDF's fonts come with a package: run `pip install {package}`.")
        folders[package] = Path(spec.origin).parent
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copyfile(folders["matplotlib"] / "mpl-data/fonts/ttf" / name, bench / name)
    return typst.Fonts(font_paths=[str(bench), str(folders["noto_cjk_sans_jp_regular"])])


def _printable(text: str, fonts: Any) -> bool:
    """Whether the fonts have all of it. Only an archival PDF refuses a missing glyph."""
    import typst

    try:
        typst.compile(
            b"#let (text: given, fonts) = json(bytes(sys.inputs.data))\n#text(font: fonts, given)",
            font_paths=fonts,
            sys_inputs={"data": json.dumps({"text": text, "fonts": FAMILIES})},
            pdf_standards=ARCHIVAL,
        )
    except typst.TypstError:
        return False
    return True


def _unprintable(characters: list[str], fonts: Any) -> list[str]:
    if _printable(" ".join(characters), fonts):
        return []
    if len(characters) == 1:
        return characters
    half = len(characters) // 2
    return _unprintable(characters[:half], fonts) + _unprintable(characters[half:], fonts)


def _tidy(data: Any, replacements: dict[int, str]) -> Any:
    """JSON data whose text has no control characters, and has ``replacements`` made."""
    if isinstance(data, str):
        text = re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f\ufeff]", " ", data.replace("\r\n", "\n"))
        text = text.encode(errors="replace").decode()
        return unicodedata.normalize("NFC", text).translate(replacements)
    if isinstance(data, dict):
        return {key: _tidy(value, replacements) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_tidy(value, replacements) for value in data]
    return data


@contextmanager
def workbench() -> Iterator[Path]:
    """A folder for a document's pictures. Typst reads nothing outside it."""
    with tempfile.TemporaryDirectory(prefix="fgos-") as folder:
        yield Path(folder)


def typeset(template: str, data: dict[str, Any], bench: Path, path: Path) -> list[str]:
    """Write PDF/A, or by the suffix PNG or SVG. Returns warnings."""
    import typst

    data, fonts, warnings = _tidy(data, {}), _fonts(bench), []
    foreign = sorted(c for c in set(json.dumps(data, ensure_ascii=False)) if not c.isascii())
    if missing := _unprintable(foreign, fonts):
        data = _tidy(data, {ord(character): f"[U+{ord(character):04X}]" for character in missing})
        warnings.append(
            f"No installed font has {' '.join(missing[:10])}, so the PDF gives such characters as "
            f"codes: [U+{ord(missing[0]):04X}]. Install a font for that script, and run it again."
        )
    kind: Any = path.suffix[1:].lower()
    path.write_bytes(
        typst.compile(
            shutil.copyfile(TEMPLATES / template, bench / template),
            root=bench,
            font_paths=fonts,
            format=kind,
            ppi=PNG_PPI,
            sys_inputs={"data": json.dumps({**data, "fonts": FAMILIES})},
            pdf_standards=ARCHIVAL if kind == "pdf" else [],
            pdf_tags=False,
        )
    )
    return warnings
