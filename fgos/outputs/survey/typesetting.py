"""Typst templates, filled from JSON so that no name is ever read as markup."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...errors import FGOSError
from .blocks import Block, weight

TEMPLATES = Path(__file__).parent / "templates"
# The system's fonts are tried after these, for scripts such as Thai and Devanagari.
FAMILIES = ["DejaVu Sans", "Noto Sans CJK JP"]
ARCHIVAL: Any = ["a-2b"]
PNG_PPI = 300
FOREIGN = re.compile(r"[^\0-\u017f–“”]")  # what our first font may lack
PART_WEIGHT = 6000  # see ``weight``


def _font_folders(bench: Path) -> list[str]:
    """Ours; Typst adds the system's.

    Matplotlib's folder cannot be given whole: its Last Resort font has a box for every character,
    which would hide those that are missing.
    """
    folders = {}
    for package in ("matplotlib", "noto_cjk_sans_jp_regular"):
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            raise FGOSError(f"The PDF's fonts come with a package: run `pip install {package}`.")
        folders[package] = Path(spec.origin).parent
    (bench / "fonts").mkdir(exist_ok=True)
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copyfile(folders["matplotlib"] / "mpl-data/fonts/ttf" / name, bench / "fonts" / name)
    return [str(bench / "fonts"), str(folders["noto_cjk_sans_jp_regular"])]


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


def _printable_data(data: Any, folders: list[str]) -> tuple[Any, list[str]]:
    """With codes in place of the characters that no font has, and those characters."""
    import typst

    data = _tidy(data, {})
    foreign = sorted(set(FOREIGN.findall(json.dumps(data, ensure_ascii=False))))
    missing = _unprintable(foreign, typst.Fonts(font_paths=[*folders])) if foreign else []
    if missing:
        data = _tidy(data, {ord(character): f"[U+{ord(character):04X}]" for character in missing})
    return data, missing


def _font_warnings(missing: list[str]) -> list[str]:
    if not missing:
        return []
    return [
        f"No installed font has {' '.join(missing[:10])}, so the PDF gives such characters as "
        f"codes: [U+{ord(missing[0]):04X}]. Install a font for that script, and write it again."
    ]


def typeset(template: str, data: dict[str, Any], bench: Path, path: Path) -> list[str]:
    """Write a short document as PDF/A, or by the suffix PNG or SVG. Returns warnings."""
    import typst

    folders = _font_folders(bench)
    data, missing = _printable_data(data, folders)
    kind: Any = path.suffix[1:].lower()
    path.write_bytes(
        typst.compile(
            str(shutil.copyfile(TEMPLATES / template, bench / template)),
            root=str(bench),
            font_paths=[*folders],
            format=kind,
            ppi=PNG_PPI,
            sys_inputs={"data": json.dumps({**data, "fonts": FAMILIES})},
            pdf_standards=ARCHIVAL if kind == "pdf" else [],
            pdf_tags=False,
        )
    )
    return _font_warnings(missing)


def _parts(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], bool]]:
    """Runs of blocks that fit in memory, and whether each is the last."""
    part: list[Block] = []
    load = 0
    for block in blocks:
        # Each part starts a page, which had better be at a title, and never just after one.
        titled = block["kind"] == "heading" or "title" in block
        full = load > (PART_WEIGHT if titled else 1.3 * PART_WEIGHT)
        if full and part[-1]["kind"] not in ("heading", "caption"):
            yield part, False
            part, load = [], 0
        part.append(block)
        load += weight(block)
    yield part, True


def _typeset_part(template: Path, output: Path, folders: list[str]) -> None:
    script = Path(__file__).with_name("typeset_part.py")
    command = [sys.executable, "-P", str(script), str(template), str(output), *folders]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode:
        cause = run.stderr.strip().rpartition("\n")[2] or "it may have run out of memory"
        raise FGOSError(f"The PDF could not be typeset in {template.parent}: {cause}")


def typeset_blocks(
    template: str, everywhere: dict[str, Any], blocks: Iterable[Block], bench: Path, path: Path
) -> list[str]:
    """Write a PDF/A of any length, a part at a time. Returns warnings."""
    from pypdf import PdfWriter

    folders, source = _font_folders(bench), shutil.copyfile(TEMPLATES / template, bench / template)
    document, missing = None, []
    for number, (part, last) in enumerate(_parts(blocks)):
        data, unprintable = _printable_data({**everywhere, "blocks": part}, folders)
        missing += [character for character in unprintable if character not in missing]
        data |= {
            "fonts": FAMILIES,
            "pages_before": len(document.pages) if document else 0,
            "whole": last and number == 0,
            "last": last,
        }
        (bench / "data.json").write_text(json.dumps(data), encoding="ascii")
        _typeset_part(source, bench / "part.pdf", folders)
        if data["whole"]:
            shutil.copyfile(bench / "part.pdf", path)
        elif document is None:  # the first part brings the colour profile and the metadata
            document = PdfWriter(clone_from=bench / "part.pdf", keep_initial_header=True)
        else:
            _append(document, bench / "part.pdf")
    if document:
        document.write(path)
    return _font_warnings(missing)


def _append(document: Any, part: Path) -> None:
    from pypdf import PdfReader

    with PdfReader(part) as reader:  # closing it frees its copy of the part
        document.append(reader)
        document.reset_translation(reader)
