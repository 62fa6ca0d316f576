"""changes.html, which opens from its folder and blinks between the visits."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image
from xstatic.pkg import leaflet

from ..alignment.features import smooth
from ..io.files import atomic_path, write_text
from ..io.images import fit, resize_image
from ..web.pages import TEMPLATES as SHARED
from .evidence import State
from .verdicts import CHANGES, NOT_SEEN, UNCHANGED, Verdict
from .views import Views

TEMPLATES = Path(__file__).with_name("templates")
PICTURE_SIDE = 4096
THUMBNAIL_SIDE = 160
FILES = ("before.jpg", "after.jpg", "thumbnail.jpg", "cracks.js")


def pair_files(out: Path, number: int) -> list[Path]:
    return [out / "pairs" / f"{number}-{name}" for name in FILES]


def _relit(views: Views) -> list[np.ndarray]:
    """Both pictures under one light, so that only what has changed flashes."""
    size = fit(views.frame.shape, PICTURE_SIDE)
    pictures = [resize_image(picture, size) for picture in views.pictures]
    coarse = fit(size, 64)[::-1]
    weight, *tones = (
        cv2.resize(values, coarse, interpolation=cv2.INTER_AREA).astype(np.float32)
        for values in (views.surface * np.uint8(255), *pictures)
    )
    weight = (weight[..., None] + 1) * np.ones(3, np.float32)
    gain = smooth(weight * np.log((tones[1] + 4) / (tones[0] + 4)), 4) / smooth(weight, 4)
    before, after = (
        cv2.multiply(picture, cv2.resize(np.exp(half * gain), size[::-1]), dtype=cv2.CV_8U)
        for picture, half in zip(pictures, (0.5, -0.5), strict=True)
    )
    outside = (
        cv2.resize(views.seen.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST) == 0
    )
    before[outside] = after[outside] = before[outside] // 3
    return [before, after]


def _stretches(verdict: Verdict) -> dict[str, list[list[list[float]]]]:
    """Polylines in the frame's px, by the name of their State."""
    pieces, evidence = verdict.pieces, verdict.evidence
    if pieces is None or evidence is None:
        return {}
    state = evidence.state
    if verdict.change in (UNCHANGED, NOT_SEEN):  # too little came or went to count
        state = np.where(state > State.SAME, State.UNCLEAR, state)
    ends = pieces.xy[:, [0, -1]]
    apart = np.linalg.norm(ends[1:, 0] - ends[:-1, 1], axis=1) > pieces.length[1:]
    cuts = np.flatnonzero(apart | (np.diff(pieces.line) != 0) | (np.diff(state) != 0)) + 1
    lines: dict[str, list[list[list[float]]]] = {}
    for run in np.split(np.arange(len(ends)), cuts):
        points = np.vstack([ends[run, 0], ends[run[-1], 1]]) + 0.5
        lines.setdefault(State(state[run[0]]).name.lower(), []).append(points.round(1).tolist())
    return lines


def write_pair(
    out: Path, number: int, views: Views, verdicts: list[Verdict], rows: list[dict[str, Any]]
) -> None:
    """Its pictures, and its cracks as a script: a page in a folder may not fetch JSON."""
    *paths, script = pair_files(out, number)
    before, after = _relit(views)
    thumbnail = resize_image(after, fit(after.shape, THUMBNAIL_SIDE))
    for path, picture in zip(paths, (before, after, thumbnail), strict=True):
        with atomic_path(path) as partial:
            Image.fromarray(picture).save(partial, quality=90)
    cracks = [row | {"lines": _stretches(each)} for each, row in zip(verdicts, rows, strict=True)]
    content = {"number": number, "shape": views.frame.shape, "cracks": cracks}
    write_text(script, f"receivePair({json.dumps(content, allow_nan=False)});\n")


def write_page(path: Path, job: dict[str, Any]) -> None:
    environment = Environment(
        loader=FileSystemLoader([TEMPLATES, SHARED]), autoescape=True, undefined=StrictUndefined
    )
    library = Path(leaflet.BASE_DIR)
    style, script = (
        Markup((library / name).read_text(encoding="utf-8").partition("//# sourceMappingURL")[0])
        for name in ("leaflet.css", "leaflet.js")
    )
    template = environment.get_template("changes.html")
    page = template.render(job=job | {"changes": CHANGES}, leaflet_css=style, leaflet_js=script)
    write_text(path, page)
