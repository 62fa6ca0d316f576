"""What a person says of a whole job: who it is for, its width classes and what it may show."""

import io
from typing import Any

import msgspec
from PIL import Image, ImageOps

from ..errors import FGOSError
from ..job.job import StoredJob
from ..job.migrate import OLD_DETAILS
from .classes import OWN, SCHEMES, Scheme

MAX_LINE, MAX_REMARKS = 200, 20_000
MAX_LOGO_BYTES, LOGO_PX = 20_000_000, 1000
PAPERS = {"a4": (210.0, 297.0), "letter": (215.9, 279.4), "a3": (297.0, 420.0)}  # mm
TEXTS = {
    "title": "Title",
    "client": "Client",
    "site": "Site",
    "reference": "Job reference",
    "inspector": "Inspector",
    "organisation": "Organisation",
    "date": "Date of inspection",
    "remarks": "Remarks",
}


class Details(msgspec.Struct, frozen=True, kw_only=True):
    title: str = "Crack survey"
    client: str = ""
    site: str = ""
    reference: str = ""
    inspector: str = ""
    organisation: str = ""
    date: str = ""
    remarks: str = ""
    classes: str = ""  # a key of SCHEMES, "own", or "" for none
    own_classes: Scheme | None = None  # a copy, so that the job does not depend on their file
    paper: str = "a4"
    gps: bool = False  # whether documents may say where each photograph was taken
    non_commercial: bool = False  # the user's word, which some weights need before issuing

    def __post_init__(self) -> None:
        for name, label in TEXTS.items():
            limit = MAX_REMARKS if name == "remarks" else MAX_LINE
            if len(getattr(self, name)) > limit:
                raise FGOSError(f"{label} must be text of at most {limit:,} characters.")
        for value, choices in ((self.classes, (*SCHEMES, OWN, "")), (self.paper, PAPERS)):
            if value not in choices:
                raise FGOSError(f"{value!r} is not one of: {', '.join(filter(None, choices))}.")
        if self.classes == OWN and self.own_classes is None:
            raise FGOSError("This job has no classes of its own yet. Give a file of them first.")

    @property
    def scheme(self) -> Scheme | None:
        return self.own_classes if self.classes == OWN else SCHEMES.get(self.classes)

    def changed(self, /, **changes: Any) -> "Details":
        """A copy with these values, which are checked."""
        if unknown := sorted(changes.keys() - set(self.__struct_fields__)):
            raise FGOSError(f"A job has no detail named {unknown[0]!r}.")
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | changes, Details)
        except msgspec.ValidationError as error:
            raise FGOSError(f"These details cannot be used: {error}.") from None


def _first_details(job: StoredJob) -> Details:
    """Those that an earlier release kept in a file, or else the defaults."""
    for path in (job.out / name for name in OLD_DETAILS):
        if path.exists():
            try:
                return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Details)
            except (FGOSError, ValueError, msgspec.DecodeError) as error:
                raise FGOSError(
                    f"{path} cannot be read ({error}). Mend it, or delete it and give the "
                    "details again."
                ) from None
    return Details()


def read_details(job: StoredJob) -> Details:
    return job.stored("details", Details, None) or _first_details(job)


def change_details(job: StoredJob, /, **changes: Any) -> Details:
    """Save these values, and keep the others."""
    return job.update("details", Details, read_details(job), lambda old: old.changed(**changes))


def read_scheme(job: StoredJob) -> Scheme | None:
    """The width classes that this job uses. It has none until they are chosen."""
    return read_details(job).scheme


def as_logo(content: bytes, name: str) -> bytes:
    """A picture's file as a small upright PNG, without its metadata."""
    if len(content) > MAX_LOGO_BYTES:
        raise FGOSError(f"{name} is too large for a logo: over {MAX_LOGO_BYTES // 10**6} MB.")
    try:
        with Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "BMP", "WEBP")) as file:
            picture = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise FGOSError(f"{name} cannot be read as a logo. Save it as PNG or JPEG.") from None
    picture.thumbnail((LOGO_PX, LOGO_PX))
    picture.info.clear()
    picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def read_logo(job: StoredJob) -> bytes | None:
    return job.stored("logo", bytes, b"") or None


def save_logo(job: StoredJob, logo: bytes | None) -> None:
    """``logo`` is from ``as_logo``, or None to have none."""
    job.update("logo", bytes, b"", lambda old: logo or b"")
