"""Finding the files in a folder, and naming whatever is passed over."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import FGOSError

HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
CAMERA_SUFFIXES = HEIC_SUFFIXES | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".avif"}
IMAGE_SUFFIXES = CAMERA_SUFFIXES | {".png", ".tif", ".tiff", ".bmp", ".gif"}

_LITTER = frozenset({"__macosx", "@eadir", "thumbs.db", "desktop.ini"})
RAW = "camera raw; export as JPEG or TIFF"
VIDEO = "a video; export its frames"
_UNREAD_KINDS = {
    RAW: ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .orf .rw2 .rwl .raw .raf .pef .srw .gpr "
    ".3fr .fff .iiq .mos .mef .mrw .erf .kdc .dcr .x3f",
    VIDEO: ".mp4 .mov .avi .mkv .m4v .mts .m2ts .webm .wmv .mpg .mpeg .3gp .insv .lrv .lrf .mxf",
    "a point cloud or a 3D model; export an orthophoto": ".las .laz .e57 .ply .obj .glb",
    "an archive; unpack it": ".zip .7z .rar .tar .gz .tgz",
    "a format that is not read; export as PNG or TIFF": (
        ".jp2 .j2k .jxl .psd .xcf .pdf .svg .exr .hdr .tga .ppm .pgm .pbm .pnm .ecw .dcm .npy"
    ),
}
_REASONS = {suffix: why for why, suffixes in _UNREAD_KINDS.items() for suffix in suffixes.split()}
RAW_SUFFIXES = frozenset(_UNREAD_KINDS[RAW].split())
# World files are named after their picture's format, as .tfw or .tifw is after .tif.
_SIDECAR = re.compile(
    r"\.(xmp|aux\.xml|ovr|prj|wld|(tf|tiff?|jg|jpe?g|pg|png|bp|bmp|gf|gif)w)$", re.I
)
# As Dropbox, Nextcloud, ownCloud, Syncthing, Seafile, Google Drive and Synology name them.
_CONFLICTED_COPY = re.compile(
    r"\([^()]*conflicted copy[^()]*\)|[._](sync-)?conflict-\d{8}-\d{6}|\(SFConflict |\[Conflict\]"
    r"|_[a-z]{3}-\d\d-\d{6}-\d{4}_\w*Conflict",
    re.IGNORECASE,
)
OTHER_KIND = "not a picture"


class LeftOut(NamedTuple):
    path: Path
    reason: str


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def find_files(
    folder: str | Path, suffixes: frozenset[str] = IMAGE_SUFFIXES, recursive: bool = True
) -> Listing:
    """The regular files with these suffixes, sorted, and all else but sidecars and litter."""
    if not os.path.isdir(folder):
        raise FGOSError(f"{folder} is not a folder.")
    listing, visited = Listing(), set()
    folders = [Path(folder)]
    for current in folders:
        if current.resolve() in visited:  # a link may lead back to a parent
            continue
        visited.add(current.resolve())
        try:
            paths = sorted(current.iterdir())
        except OSError as error:
            if current is folders[0]:
                raise FGOSError(f"{folder} cannot be read: {error.strerror}.") from None
            listing.left_out.append(LeftOut(current, f"cannot be read: {error.strerror}"))
            continue
        for path in paths:
            reason = None
            if is_stray(path):
                reason = "hidden" if _hides_something(path, suffixes) else None
            elif is_conflicted_copy(path):
                reason = "a sync tool's conflicted copy; rename it to use it"
            elif os.path.isdir(path) and recursive:
                folders.append(path)
            elif os.path.isdir(path):
                reason = "a subfolder"
            elif unreadable := why_unreadable(path):
                reason = unreadable
            elif is_sidecar(path):
                continue
            elif path.suffix.lower() in suffixes:
                listing.files.append(path)
            else:
                reason = unread_kind(path) or OTHER_KIND
            if reason:
                listing.left_out.append(LeftOut(path, reason))
    listing.files.sort()
    return listing


def list_files(folder: str | Path, suffixes: frozenset[str], recursive: bool) -> list[Path]:
    return find_files(folder, suffixes, recursive).files


def why_unreadable(path: str | Path) -> str | None:
    """Why a path is neither a file nor a folder, if so. Opening a pipe would wait for ever."""
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return "a link that leads nowhere" if os.path.islink(path) else str(error.strerror)
    return None if stat.S_ISREG(mode) or stat.S_ISDIR(mode) else "a pipe or a device, not a file"


def describe_left_out(left_out: Iterable[LeftOut], shown: int = 20) -> list[str]:
    """A line for each reason, with the first ``shown`` of its files."""
    by_reason = defaultdict(list)
    for path, reason in dict.fromkeys(left_out):
        by_reason[reason].append(str(path))
    return [f"Left out ({why}): {some(paths, shown)}." for why, paths in by_reason.items()]


def some(names: Sequence[object], shown: int = 5) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more


def fold(text: str) -> str:
    """Text as it is compared: file systems differ in case and in how they store accents."""
    return unicodedata.normalize("NFC", text).casefold()


def is_stray(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _LITTER


def unread_kind(path: Path) -> str | None:
    """What a file is by its suffix, and what to do with it, if it is of a kind that is not read."""
    return _REASONS.get(path.suffix.lower())


def is_sidecar(path: Path) -> bool:
    return bool(_SIDECAR.search(path.name))


def is_conflicted_copy(path: Path) -> bool:
    return bool(_CONFLICTED_COPY.search(path.name))


def _hides_something(path: Path, suffixes: frozenset[str]) -> bool:
    if path.name.lower() in _LITTER or path.name.startswith(("._", ".partial-", ".fgos")):
        return False
    if os.path.isdir(path):
        return any(file.suffix.lower() in suffixes for file in path.glob("[!.]*"))
    return path.suffix.lower() in suffixes
