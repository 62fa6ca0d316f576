"""The folder of results, which grows over runs and gives every photograph names of its own."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import FGOSError
from ..io.files import file_digest, write_json
from ..io.images import list_files
from ..measurement.measurement import Crack
from .inputs import printable
from .results import FILES, FOLDERS, FORMAT_VERSION, MARKER, TABLES, Result, read_versioned

NAME_BYTES = 200


def _folded(name: str) -> str:
    """Names that differ only in case or Unicode form are one file on Windows and macOS."""
    return unicodedata.normalize("NFC", name).casefold()


def _stem(source: Path) -> str:
    return printable(source.stem).encode()[:NAME_BYTES].decode(errors="ignore").lstrip(".") or "_"


class Store:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.results: dict[str, Result] = {}
        records = out / "records"
        for path in list_files(records, frozenset({".json"}), False) if records.is_dir() else ():
            record = read_versioned(path)
            del record["cracks"]
            record["source"] = Path(os.path.normpath(out / record["source"]))
            result = Result(out=out, name=path.stem, **record)
            if result.error and not result.source.exists() and not result.path("mask").exists():
                path.unlink()  # the bad file has been taken away
            else:
                self.results[result.name] = result

    def save(self, result: Result, cracks: list[Crack]) -> None:
        record = {key: value for key, value in vars(result).items() if key not in ("out", "name")}
        record["source"] = str(result.source)
        # Relative, so that photographs and results can move together; not across drives.
        with suppress(ValueError):
            record["source"] = os.path.relpath(result.source, self.out)
        content = {"format_version": FORMAT_VERSION, **record, "cracks": list(map(vars, cracks))}
        write_json(result.path("record"), content, indent=None)
        self.results[result.name] = result

    def assign(self, inputs: dict[Path, int]) -> list[Result]:
        """For each input its earlier result, or else a blank one under names that are free."""
        known = {result.source: result for result in self.results.values()}
        missing: dict[str, list[Result]] = {}
        for source, result in known.items():
            if not source.exists():
                missing.setdefault(source.name, []).append(result)
        for source in inputs:
            if source not in known and (candidates := missing.get(source.name)):
                with suppress(FGOSError, ValueError):  # unreadable, or another picture
                    index = [result.sha256 for result in candidates].index(file_digest(source))
                    known[source] = replace(candidates.pop(index), source=source)

        new = {source: parts for source, parts in inputs.items() if source not in known}
        for source, image, name in zip(new, self._labels(new), self._names(list(new)), strict=True):
            known[source] = Result(image, source, self.out, name, error="It was not inspected.")
        return [known[source] for source in inputs]

    def _labels(self, new: dict[Path, int]) -> list[str]:
        """The ends of the paths, with as many folders as it takes to tell them apart."""
        parts = dict(new)
        while True:
            labels = {
                path: printable(Path(*path.parts[-n:]).as_posix()) for path, n in parts.items()
            }
            uses = Counter(chain(labels.values(), (r.image for r in self.results.values())))
            longer = [p for p in parts if uses[labels[p]] > 1 and parts[p] < len(p.parts)]
            if not longer:
                return list(labels.values())
            parts.update({path: parts[path] + 1 for path in longer})

    def _names(self, sources: list[Path]) -> list[str]:
        """The stem or, where another picture has it, the stem with -2, -3 and so on."""
        taken = set(map(_folded, self.results))
        stems = {_folded(_stem(source)) for source in sources}
        names = []
        for stem in map(_stem, sources):
            numbered = (f"{stem}-{number}" for number in count(2))
            name = next(
                name
                for name in chain([stem], (n for n in numbered if _folded(n) not in stems))
                if _folded(name) not in taken
                and not any((self.out / file.format(name)).exists() for file in FILES.values())
            )
            taken.add(_folded(name))
            names.append(name)
        return names


@contextmanager
def open_store(out: Path) -> Iterator[Store]:
    """Take ``out`` for this run, unless another run has it or others' files are in the way."""
    if out.exists() and not out.is_dir():
        raise FGOSError(f"{out} is a file. Give a folder as --out.")
    if (out / MARKER).exists():
        read_versioned(out / MARKER)
    else:
        for path in (out / name for name in (*sorted(FOLDERS), *TABLES)):
            if path.is_file() or (path.is_dir() and any(path.iterdir())):
                raise FGOSError(
                    f"{path} is not from an earlier inspection, and could be overwritten. "
                    "Choose another --out."
                )
        write_json(out / MARKER, {"format_version": FORMAT_VERSION})
    try:
        lock = FileLock(out / ".fgos.lock").acquire(blocking=False)
    except Timeout:
        raise FGOSError(
            f"Another run is writing to {out}. Wait, or choose another --out."
        ) from None
    with lock:
        yield Store(out)
