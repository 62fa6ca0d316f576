"""The sheet to print, with a marker and a ruler."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import FGOSError
from ...io.files import atomic_path
from ...io.guard import guard_outputs
from ...measurement.marker_paper import BAR, BORDER, MIN_SIZE_MM, RULER_MM, card_mm
from ...measurement.marker_search import OUR_IDS, pattern_of
from ...site.details import PAPERS
from .typesetting import PNG_PPI, typeset, workbench

SUFFIXES = (".pdf", ".png", ".svg")
MAX_SIZE_MM = {"a4": 150, "letter": 150, "a3": 210}


def write_sheet(path: Path, size_mm: float = 50, marker_id: int = 0, paper: str = "a4") -> None:
    """Write one page at true size. ``size_mm`` is the side of the black square."""
    if path.suffix.lower() not in SUFFIXES:
        raise FGOSError(f"{path} must end in {', '.join(SUFFIXES)}. A PDF prints best.")
    if not 0 <= marker_id < OUR_IDS:
        raise FGOSError(f"--id must be from 0 to {OUR_IDS - 1}.")
    if not MIN_SIZE_MM <= size_mm <= MAX_SIZE_MM[paper]:
        raise FGOSError(
            f"A marker on {paper} paper can be from {MIN_SIZE_MM} to {MAX_SIZE_MM[paper]} mm, not "
            f"{size_mm:g}. With --paper a3, it can be up to {MAX_SIZE_MM['a3']} mm."
        )
    data = {
        "page": PAPERS[paper],
        "size": size_mm,
        "size_text": f"{size_mm:g}",
        "id": marker_id,
        "black": np.argwhere(~pattern_of(marker_id)).tolist(),
        "card": card_mm(size_mm),
        "bar": [(1 + BORDER) * size_mm, BAR * size_mm],
        "ruler": RULER_MM,
    }
    with guard_outputs({"--out": path}), atomic_path(path) as partial, workbench() as bench:
        typeset("marker.typ", data, bench, partial)
        if path.suffix.lower() == ".png":
            with Image.open(partial) as picture:
                grey = picture.convert("L")
            grey.save(partial, dpi=(PNG_PPI, PNG_PPI))  # or it would have no size on paper
