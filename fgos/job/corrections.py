"""Files among the results that a person has changed in another program."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from ..errors import FGOSError
from ..io.files import atomic_path, file_digest, printable, remove
from ..io.guard import claim, guard_outputs, is_listed, is_ours
from ..io.masks import read_mask, refuse_inverted
from ..measurement.regions import Region
from .edits import Painting, timestamp
from .layout import EDITS, FILES, file_of
from .records import Note, NoteKind, Written, file_stamp, fingerprint

# Those of a photograph's files that a person might work on
GUARDED = ("mask", "overlay", "centrelines", "geotiff", "geojson")


def mask_digest(mask: np.ndarray) -> str:
    """Of the pixels of a bool (H, W) mask, however a file encodes them."""
    return hashlib.sha256(repr(mask.shape).encode() + Region.of(mask).runs.tobytes()).hexdigest()


def is_touched(out: Path, name: str, written: Written | None, painted: bool) -> bool:
    """Whether the mask that was written for a photograph has been changed since.

    If its mask is a ``painted`` one, putting back an earlier file of ours is a change too.
    """
    path = file_of(out, "mask", name)
    stamp = file_stamp(path)
    if stamp is None or (written and (written.name != name or written.mask_stamp == stamp)):
        return False
    if painted and written and written.revision:
        return True
    # A file that was never written here corrects nothing. It is kept when it is replaced.
    return not is_ours(path) and (written is not None or is_listed(path))


def read_painted(path: Path, size: tuple[int, int], max_pixels: int) -> np.ndarray:
    """bool (H, W) from a file in masks/, however that was saved."""
    labels = read_mask(path, max_pixels=max_pixels)
    refuse_inverted(path, labels)
    mask = labels == 1
    if mask.shape != size:
        raise FGOSError(
            f"It has {mask.shape[1]} × {mask.shape[0]} px, and the picture has "
            f"{size[1]} × {size[0]}."
        )
    return mask


def painting(out: Path, path: Path, painted: np.ndarray) -> Painting:
    """The edit that this file stands for. It is the same for all who read the file."""
    modified = path.stat().st_mtime
    return Painting(
        np.asarray(Region.of(painted).runs).tolist(),
        printable(copy_path(out, path).relative_to(out).as_posix()),
        ends_verdict=True,
        id=fingerprint(file_digest(path), modified),
        time=timestamp(datetime.fromtimestamp(modified)),
    )


def unusable(out: Path, name: str, error: FGOSError) -> Note:
    cause = printable(str(error).replace(str(file_of(out, "mask", name)), "It"))
    text = (
        f"{FILES['mask'].format(name)} has been changed, but cannot be used. {cause} It is left "
        "as it is, and the tables do not follow it: mend it, or move it away."
    )
    return Note(NoteKind.UNUSABLE_MASK, text)


def copy_path(out: Path, path: Path) -> Path:
    return out / EDITS / f"{path.stem}.{file_digest(path)[:12]}{path.suffix}"


def keep_copy(out: Path, path: Path) -> list[str]:
    """Copy a file to where nothing replaces it. Returns a warning, unless it was there already."""
    copy = copy_path(out, path)
    if copy.exists():
        return []
    with atomic_path(copy) as partial:
        partial.write_bytes(path.read_bytes())
    shown, kept = (printable(each.relative_to(out).as_posix()) for each in (path, copy))
    return [f"{shown} was changed by hand. That version is kept as {kept}."]


def _keep_theirs(out: Path, paths: Iterable[Path]) -> list[str]:
    warnings = []
    for path in paths:
        if path.is_file() and not is_ours(path):
            warnings += keep_copy(out, path)
            claim(path)
    return warnings


@contextmanager
def replacing(out: Path, paths: list[Path], warnings: list[str]) -> Iterator[None]:
    """Write these files meanwhile. Any that a person has changed is copied to edits/ first."""
    warnings += _keep_theirs(out, paths)
    with guard_outputs({"--out": paths}):
        yield


def clear_files(out: Path, name: str, geo: Iterable[str]) -> list[str]:
    """Delete the files of a name that is given up, keeping a person's. Returns warnings."""
    kinds = [kind for kind in FILES if kind in geo or not kind.startswith("geo")]
    warnings = _keep_theirs(out, (file_of(out, kind, name) for kind in kinds if kind in GUARDED))
    for kind in (*kinds, "tiles"):
        remove(file_of(out, kind, name))
    return warnings
