"""Which earlier result each input has, and names of their own for the new ones."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from ..data.layouts import fold
from ..errors import FGOSError
from ..io.files import printable
from .records import mark_folder, read_ledger
from .results import FILES, FOLDERS, TABLES, TILES, Result, is_results
from .store import State, Store

NAME_BYTES = 200
# A run that is killed before it writes the record leaves these, and they are of no use alone.
_RUNS_OWN = ("model", "probability")

Digest = Callable[[Path], str]


@contextmanager
def open_store(out: Path, max_pixels: int) -> Iterator[Store]:
    """Take ``out`` for this run, unless another run has it or others' files are in the way."""
    if os.path.lexists(out) and not os.path.isdir(out):
        raise FGOSError(f"{out} is a file. Give a folder as --out.")
    if not is_results(out):
        for path in (out / name for name in (*sorted(FOLDERS - {"edits"}), *TABLES)):
            if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
                raise FGOSError(
                    f"{path} is not from an earlier inspection, and could be overwritten. "
                    "Choose another --out."
                )
        mark_folder(out)
    store = Store(out, max_pixels)
    try:
        lock = FileLock(out / ".fgos.lock").acquire(blocking=False)
    except Timeout:
        raise FGOSError(
            f"Another run is writing to {out}. Wait, or choose another --out."
        ) from None
    with lock:
        yield store


def assign(
    store: Store, inputs: dict[Path, int], digest: Digest, preferred: Mapping[Path, str]
) -> list[Result]:
    """For each input its earlier result, or else a blank one under names that are free.

    ``preferred`` are names for the tables, for inputs that have one already.
    """
    earlier = []
    for result in store.results():
        if result.error and not (os.path.exists(result.source) or result.path("mask").exists()):
            result.path("record").unlink()  # the bad file has been taken away
        else:
            earlier.append(result)

    def sha256(path: Path) -> str | None:
        with suppress(FGOSError):
            return digest(path)
        return None

    known = _recognise(earlier, inputs, sha256)
    renamed = {s: r for s, r in known.items() if _is_renamed(r, s)}
    new = {s: parts for s, parts in inputs.items() if s not in known or s in renamed}
    leaving = {result.name for result in renamed.values()}
    others = [result.image for result in earlier if result.name not in leaving]
    labels = _labels(new, others, preferred)
    names = _Names(store.out, {result.name for result in earlier}, list(new), sha256)
    blanks = {s: Result(labels[s], s, store.out, "", error="It was not inspected.") for s in new}
    while renamed:
        # In a series that was renumbered, each makes room for the next.
        source = next(
            (s for s in renamed if fold(_stem(s)) not in names.taken), next(iter(renamed))
        )
        old = renamed.pop(source)
        name = old.name
        if fold(_stem(source)) != fold(_stem(old.source)):
            name = names.take(source)
            names.taken.remove(fold(old.name))
        known[source] = _move(store, old.name, replace(blanks[source], name=name))
    known |= {s: replace(blanks[s], name=names.take(s)) for s in new if s not in known}
    return [replace(known[source], source=source) for source in inputs]


def _recognise(
    earlier: list[Result], inputs: dict[Path, int], sha256: Callable[[Path], str | None]
) -> dict[Path, Result]:
    """By content first, so that edits follow a photograph that is moved, renamed or renumbered."""
    known: dict[Path, Result] = {}
    loose: dict[str | None, list[Result]] = defaultdict(list)
    for result in earlier:
        if result.source in inputs and sha256(result.source) == result.sha256:
            known[result.source] = result
        elif result.source in inputs or not os.path.exists(result.source):
            # With nothing of the user's to take along, a result stays with its path.
            stays = result.source in inputs and not (result.edits or result.run_plane)
            loose[None if stays else result.sha256].append(result)
    for same_name in (True, False):
        for source in (source for source in inputs if loose and source not in known):
            twins = loose.get(sha256(source) or "", [])
            if fitting := [r for r in twins if r.source.name == source.name or not same_name]:
                known[source] = fitting[0]
                twins.remove(fitting[0])
    for result in chain(*loose.values()):
        if result.source in inputs:
            known.setdefault(result.source, result)
    return known


def _is_renamed(result: Result, source: Path) -> bool:
    """Whether the file's name has changed, or that of a folder which the tables show."""
    shown = result.image.count("/") + 1
    return source.parts[-shown:] != result.source.parts[-shown:]


def _move(store: Store, name: str, to: Result) -> Result:
    """Give a result another name. It is whole under the new one before the old one goes."""
    with store.lock(name, "outputs"), store.lock(name):
        state = store.load(name)
        old = state.result
        result = replace(old, image=to.image, source=to.source, name=to.name)
        if old.photograph == old.source:
            result.photograph = to.source
        own = [kind for kind in FILES if kind in old.files or not kind.startswith("geo")]
        moved = [kind for kind in own if old.path(kind).is_file() and name != to.name]
        for kind in (kind for kind in moved if kind != "record"):
            shutil.copy2(old.path(kind), result.path(kind))
        state = State(result, state.stored)
        state = store.save(state if result.error else store.derive(state))
        for kind in reversed(moved):
            old.path(kind).unlink()
        with suppress(OSError):  # only large photographs have tiles
            (store.out / TILES / name).rename(store.out / TILES / to.name)
    return replace(state.result, contents=None)


def _labels(
    new: dict[Path, int], others: list[str], preferred: Mapping[Path, str]
) -> dict[Path, str]:
    """The ends of the paths, with as many folders as it takes to tell them apart."""
    parts, preferred = dict(new), dict(preferred)
    while True:
        labels = {
            path: preferred.get(path) or printable(Path(*path.parts[-n:]).as_posix())
            for path, n in parts.items()
        }
        uses = Counter(chain(labels.values(), others))
        longer = [p for p in parts if uses[labels[p]] > 1 and parts[p] < len(p.parts)]
        if not longer:
            return labels
        for path in longer:
            parts[path] += preferred.pop(path, None) is None


def _stem(source: Path) -> str:
    return printable(source.stem).encode()[:NAME_BYTES].decode(errors="ignore").lstrip(".") or "_"


class _Names:
    """Gives the stem or, where another picture has it, the stem with -2, -3 and so on."""

    def __init__(
        self, out: Path, taken: set[str], sources: list[Path], sha256: Callable[[Path], str | None]
    ) -> None:
        self.out, self.sha256 = out, sha256
        self.taken = set(map(fold, taken))
        self.stems = {fold(_stem(source)) for source in sources}

    def take(self, source: Path) -> str:
        numbered = (f"{_stem(source)}-{number}" for number in count(2))
        names = chain([_stem(source)], (n for n in numbered if fold(n) not in self.stems))
        name = next(name for name in names if self._is_free(name, source))
        self.taken.add(fold(name))
        return name

    def _is_free(self, name: str, source: Path) -> bool:
        if fold(name) in self.taken:
            return False
        files = (file.format(name) for kind, file in FILES.items() if kind not in _RUNS_OWN)
        if not any(os.path.lexists(self.out / file) for file in files):
            return True
        # A photograph whose damaged record was deleted finds its mask and its edits again.
        owner = read_ledger(self.out / FILES["written"].format(name)).get("source")
        return owner is not None and owner == self.sha256(source)
