"""Plans and elevations, on which photographs are pinned."""

import io
import secrets
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from PIL import Image

from ..errors import FGOSError, TooLarge
from ..io.files import printable
from ..io.images import fit, read_image, resize_image
from ..job.job import StoredJob
from .photographs import by_name, counts

KEY = "plans"
MAX_BYTES, MAX_PLANS, MAX_TITLE = 100_000_000, 200, 200
SIDE_PX = 5000
MAX_PNG_BYTES = 4_000_000  # a picture that packs no smaller is a photograph or a scan

_PDFIUM = threading.Lock()  # it is not safe for threads


@dataclass(frozen=True)
class Pin:
    name: str
    image: str
    x_px: float
    y_px: float


@dataclass(frozen=True)
class Plan:
    key: str
    title: str
    picture: bytes  # PNG or JPEG
    size: tuple[int, int]  # (H, W)
    pins: list[Pin]


class _Stored(Struct):
    title: str
    size: tuple[int, int]
    pins: dict[str, tuple[float, float]] = {}  # by ``Result.id``


_Plans = dict[str, _Stored]


def read_plans(job: StoredJob, pictures: bool = True) -> list[Plan]:
    """With the pins of the photographs that count. Without ``pictures``, those are empty."""
    stored: _Plans = job.stored(KEY, _Plans, {})
    results = list(filter(counts, by_name(job))) if stored else []
    return [
        Plan(
            key,
            plan.title,
            plan_picture(job, key) if pictures else b"",
            plan.size,
            [Pin(r.name, r.image, *plan.pins[r.id]) for r in results if r.id in plan.pins],
        )
        for key, plan in stored.items()
    ]


def plan_picture(job: StoredJob, key: str) -> bytes:
    if not (picture := job.stored(f"plan {key}", bytes, b"")):
        raise FGOSError("There is no such plan.")
    return picture


def add_plan(job: StoredJob, content: bytes, title: str, page: int = 1) -> str:
    """Keep a picture, or a page of a PDF, with the job. Returns the plan's key."""
    title = _title(title)
    if len(content) > MAX_BYTES:
        raise FGOSError(f"A plan's file may have at most {MAX_BYTES // 1_000_000} MB.")
    if len(job.stored(KEY, _Plans, {})) >= MAX_PLANS:
        raise FGOSError(f"A job may have at most {MAX_PLANS} plans.")
    if not isinstance(page, int) or page < 1:
        raise FGOSError("A plan's page is a whole number, from 1.")
    is_pdf = b"%PDF-" in content[:1024]
    pixels = _render(content, title, page) if is_pdf else _decode(content, title)
    key, picture = secrets.token_hex(6), _encode(pixels)
    job.update(f"plan {key}", bytes, b"", lambda old: picture)
    plan = _Stored(title, (pixels.shape[0], pixels.shape[1]))
    job.update(KEY, _Plans, _Plans(), lambda old: old | {key: plan})
    return key


def rename_plan(job: StoredJob, key: str, title: str) -> None:
    checked = _title(title)
    _change(job, key, lambda plans: setattr(plans[key], "title", checked))


def remove_plan(job: StoredJob, key: str) -> None:
    """With its pins."""
    _change(job, key, lambda plans: plans.pop(key))
    job.update(f"plan {key}", bytes, b"", lambda old: b"")


def pin(job: StoredJob, key: str, name: str, point: Any) -> None:
    """Put a photograph at [x, y] px of a plan, or with None take it off. It may be on several."""
    photograph = job[name].id

    def change(plans: _Plans) -> None:
        plan = plans[key]
        if point is None:
            plan.pins.pop(photograph, None)
            return
        try:
            x, y = msgspec.convert(point, tuple[float, float])
        except msgspec.ValidationError:
            raise FGOSError("A pin's place is [x, y], in pixels of the plan.") from None
        if not (-0.5 <= x <= plan.size[1] and -0.5 <= y <= plan.size[0]):
            raise FGOSError("That point lies outside the plan.")
        plan.pins[photograph] = round(x, 1), round(y, 1)

    _change(job, key, change)


def _change(job: StoredJob, key: str, change: Callable[[_Plans], object]) -> None:
    def changed(plans: _Plans) -> _Plans:
        if not isinstance(key, str) or key not in plans:
            raise FGOSError("There is no such plan.")
        change(plans)
        return plans

    job.update(KEY, _Plans, _Plans(), changed)


def _title(title: str) -> str:
    if not isinstance(title, str) or not 0 < len(title.strip()) <= MAX_TITLE:
        raise FGOSError(f"A plan's title is text of 1 to {MAX_TITLE} characters.")
    return " ".join(printable(title).split())


def _render(content: bytes, title: str, page: int) -> np.ndarray:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            if page > len(document):
                raise FGOSError(f"{title} has no page {page}: its last is {len(document)}.")
            sheet = document[page - 1]
            bitmap = sheet.render(scale=(SIDE_PX - 1) / max(sheet.get_size()))
            return np.array(bitmap.to_pil().convert("RGB"))
    except pypdfium2.PdfiumError as error:
        raise FGOSError(f"{title} is a damaged PDF, or needs a password. {error}") from None


def _decode(content: bytes, title: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plan")
        path.write_bytes(content)
        try:
            pixels = read_image(path)
        except TooLarge:
            raise FGOSError(f"{title} has too many pixels. Save it as a smaller picture.") from None
        except FGOSError as error:
            raise FGOSError(str(error).replace(str(path), title)) from None
    return resize_image(pixels, fit(pixels.shape, SIDE_PX))


def _encode(pixels: np.ndarray) -> bytes:
    picture, packed = Image.fromarray(pixels), io.BytesIO()
    picture.save(packed, "PNG", compress_level=3)
    if packed.tell() > MAX_PNG_BYTES:
        picture.save(packed := io.BytesIO(), "JPEG", quality=88)
    return packed.getvalue()
