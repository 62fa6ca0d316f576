"""What a photograph is called: its ``image`` in the tables, and the ``name`` of its files."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from itertools import chain, count
from pathlib import Path

from ..io.files import printable
from ..io.guard import is_ours
from ..io.listing import fold
from ..job.corrections import GUARDED
from ..job.layout import FILES, file_of

NAME_BYTES = 200


def path_ends(
    depths: Mapping[Path, int], others: Iterable[str], preferred: Mapping[Path, str]
) -> dict[Path, str]:
    """The last parts of each path: so many, or as many more as it takes to tell them apart."""
    depths, preferred, taken = dict(depths), dict(preferred), list(others)
    while True:
        ends = {path: preferred.get(path) or path_end(path, n) for path, n in depths.items()}
        uses = Counter(chain(ends.values(), taken))
        alike = [path for path in depths if uses[ends[path]] > 1 and depths[path] < len(path.parts)]
        if not alike:
            return ends
        for path in alike:
            if preferred.pop(path, None) is None:
                depths[path] += 1


def path_end(path: Path, depth: int) -> str:
    return printable("/".join(path.parts[-depth:]))


def free_image(image: str, taken: Container[str]) -> str:
    """With " (2)" and so on, where the job keeps an earlier picture from the same path."""
    candidates = chain([image], (f"{image} ({number})" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def stem_of(path: Path) -> str:
    return printable(path.stem).encode()[:NAME_BYTES].decode(errors="ignore").lstrip(".") or "_"


def free_name(out: Path, path: Path, taken: Container[str], coming: Container[str]) -> str:
    """The stem or, where another picture has it, the stem with -2, -3 and so on.

    ``taken`` are the names in use, and ``coming`` the stems of other inputs, both folded.
    """
    numbered = (f"{stem_of(path)}-{number}" for number in count(2))
    candidates = chain([stem_of(path)], (name for name in numbered if fold(name) not in coming))
    return next(name for name in candidates if fold(name) not in taken and _is_clear(out, name))


def _is_clear(out: Path, name: str) -> bool:
    """Whether nobody else's file is in the way of this name's."""
    if file_of(out, "mask", name).is_file() and is_ours(file_of(out, "mask", name)):
        kinds: Iterable[str] = GUARDED  # an earlier photograph of the job left the others
    else:
        kinds = FILES.keys() - {"probability"}
    paths = (file_of(out, kind, name) for kind in kinds)
    return all(is_ours(path) for path in paths if os.path.lexists(path))
