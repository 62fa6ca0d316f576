"""Which photograph of the job each input is. A photograph is its content, wherever it lies."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec import structs

from ..io.files import move, printable, remove
from ..io.listing import fold, some
from ..job.corrections import clear_files
from ..job.layout import file_of
from ..job.photographs import file_content
from ..job.records import Entry, InputFile, Place, fingerprint
from ..job.store import Store
from ..site.photographs import counts
from . import names
from .digests import Digests

PLACES_KEPT = 4


@dataclass
class Input:
    """A file that a run was given. A digest is None if its file cannot be read."""

    path: Path
    image: str  # its name in the tables
    sha256: str | None
    photograph: Path | None
    photograph_sha256: str | None
    content: str | None  # what its photograph is known by
    entry: Entry | None = None  # once it is known


class Roster:
    """The job's entries during one run, which alone may change them. Use it from one thread."""

    def __init__(self, store: Store, masks: bool, warn: Callable[[Iterable[str]], None]) -> None:
        self.store, self.out, self.masks, self.warn = store, store.out, masks, warn
        self.digest = Digests(store.cache)
        self.entries: dict[str, Entry] = {}
        self._paths: dict[str, Path] = {}  # where each was last seen
        self._index: defaultdict[object, list[str]] = defaultdict(list)  # by path and by digest
        self._claimed: dict[str, Input] = {}
        self._coming: set[str] = set()  # the stems of inputs that need a name
        self._added: set[str] = set()
        self.adds_photographs = False  # whether any input is a file that the job has not seen
        self._held = store.database.held_contents()
        for entry, _ in store.listed():
            self._enter(entry)
        # An older copy of edits/ that was put back gains the photographs that came after it.
        stored = {entry.id for entry, _ in store.database.listed()}
        if later := [entry for entry in self.entries.values() if entry.id not in stored]:
            store.database.put_entries(later)

    def recognise(
        self,
        depths: Mapping[Path, int],
        photograph_of: Callable[[Path], Path | None],
        preferred: Mapping[Path, str],
    ) -> list[Input]:
        """Match the inputs by their files' digests, and follow those that have moved.

        ``depths`` says how many parts of each path name it, unless a name is ``preferred``. Copies
        come last in what is returned, so that the original gives its name.
        """
        self._tidy(depths)
        inputs = [self._input(path, depth, photograph_of(path)) for path, depth in depths.items()]
        self.digest.save()
        for fits in (self._is_at, self._has_file_name, lambda entry, given: True):
            for given in (given for given in inputs if given.entry is None):
                free = (entry for entry in self._candidates(given) if entry.id not in self._claimed)
                if entry := next((entry for entry in free if fits(entry, given)), None):
                    given.entry, self._claimed[entry.id] = entry, given
        known = [given for given in inputs if given.entry]
        for given in known:
            self._displace(given)

        originals = {(given.sha256, given.content) for given in known}
        copies = set()
        for given in sorted(inputs, key=lambda given: len(given.path.name)):
            content = given.sha256, given.content
            if given.entry is None and given.sha256 and given.photograph and content in originals:
                copies.add(given.path)
            originals.add(content)
        self._label([given for given in inputs if given.path not in copies], depths, preferred)
        self._follow(known)
        self.adds_photographs = len(known) + len(copies) < len(inputs)
        return sorted(inputs, key=lambda given: given.path in copies)

    def find(self, given: Input, pixels: Sequence[str] = ()) -> Entry | None:
        """The entry of an input, by its file or by the digests of its ``pixels``."""
        if given.entry is None:
            candidates = list(self._candidates(given, pixels))
            candidates.sort(key=lambda entry: not self._is_at(entry, given))
            return candidates[0] if candidates else None
        return self.entries[given.entry.id]

    def worked_on_at(self, given: Input) -> list[Entry]:
        """Photographs with edits that lay at the input's path, and that no other input is."""
        earlier = (entry for entry in self._at(given.path) if entry.id not in self._claimed)
        return [
            e for e in earlier if e.size and not (self.masks or e.is_mask) and self._has_edits(e)
        ]

    def is_copy(self, given: Input, entry: Entry) -> bool:
        """Whether another input of this run is that photograph already. If so, this is noted."""
        original = self._claimed.setdefault(entry.id, given)
        if original is given:
            return False
        self._displace(given)
        places = entry.source.places + (Place.of(given.path, self.out),)
        source = InputFile(tuple(dict.fromkeys(places))[:PLACES_KEPT], entry.source.sha256)
        photograph = entry.photograph if self.masks else source
        contents = _joined(entry.contents, [given.content])
        self.save(structs.replace(entry, source=source, photograph=photograph, contents=contents))
        self.warn([f"{given.image} is the same picture as {entry.image}, and counts once."])
        return True

    def admit(self, given: Input, entry: Entry | None, pixels: Sequence[str]) -> Entry:
        """The input's entry as it now should be, a new one if need be. It is not yet saved."""
        if entry is None:
            kept = self._displace(given)
            entry = self._new_entry(given, fingerprint(given.sha256, given.content))
            self._claimed[entry.id] = given
            self._added.add(entry.id)
            self.warn(
                f"{entry.image} is another picture than the one that was reviewed under this "
                f"name. That one stays in the job as {old.image}, with its edits."
                for old in kept
            )
        elif given.entry is None:
            given.entry = entry
            self._displace(given)
            self._follow([given])
            entry = self.entries[entry.id]
        given.entry = entry
        contents = _joined(entry.contents, [given.content, *pixels[:1]])
        for content in self._held & {given.sha256, *contents, *pixels}:
            self.store.database.hand_over(content, entry.id)
            self._held.remove(content)
        return structs.replace(self._placed(entry, given), contents=contents, error=None)

    def save(self, entry: Entry) -> None:
        if entry != self.entries.get(entry.id):
            self.store.put_entries([entry])
            self._enter(entry)

    def fail(self, given: Input, message: str) -> Entry:
        """Note that a file gave no result. One with edits, or out of reach today, keeps its own."""
        entry = self.entries.get(given.entry.id) if given.entry else None
        entry = entry or next(iter(self._at(given.path)), None)
        if entry is None:
            entry = self._new_entry(given, fingerprint(os.fsencode(given.path)))
        elif entry.id in self._added and not file_of(self.out, "mask", entry.name).exists():
            entry = structs.replace(entry, size=None)
        elif not self.store.results("id", entry.id)[0].error:
            unchanged = given.sha256 in (None, entry.source.sha256)
            if unchanged or self._has_edits(entry):
                return entry
        # The tables travel, so they name the file as everywhere else, without its folder.
        message = message.replace(printable(str(given.path)), entry.image)
        if file_of(self.out, "mask", entry.name).exists():
            message += f" masks/{entry.name}.png is of an earlier version of the file."
        self.save(structs.replace(entry, error=message))
        return entry

    def see_to_absent(self) -> None:
        """Name photographs that have left their folder. A missing result of one has failed."""
        if self.entries.keys() <= self._claimed.keys():
            return
        deleted = []
        for result in self.store.results():
            if result.id in self._claimed or result.source.is_file():
                continue
            if result.missing:
                message = f"Its result was lost, and {result.image} is not where it was."
                self.save(structs.replace(self.entries[result.id], error=message))
            elif counts(result) and result.source.parent.is_dir():
                deleted.append(result.image)
        if deleted:
            self.warn(
                [
                    f"These files are gone, but their cracks still count: {some(deleted)}. To "
                    "leave one out, mark it to be retaken."
                ]
            )

    # Matching

    def _input(self, path: Path, depth: int, photograph: Path | None) -> Input:
        if photograph is None:  # a mask keeps the photograph that it was given last time
            earlier = (entry.photograph for entry in self._at(path) if entry.is_mask)
            paths = (file.path(self.out) for file in earlier if file)
            photograph = next(filter(Path.is_file, paths), None)
        digest = self.digest(photograph) if photograph else None
        content = file_content(photograph, digest) if photograph and digest else None
        image = names.path_end(path, depth)
        return Input(path, image, self.digest(path), photograph, digest, content)

    def _enter(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        latest = InputFile(entry.source.places[:1])
        self._paths[entry.id] = latest.path(self.out)
        for key in {self._paths[entry.id], entry.source.sha256, *entry.contents} - {None}:
            if entry.id not in self._index[key]:
                self._index[key].append(entry.id)

    def _look_up(self, *keys: object) -> list[Entry]:
        found = dict.fromkeys(each for key in keys for each in self._index.get(key, ()))
        return [self.entries[each] for each in found if each in self.entries]

    def _at(self, path: Path) -> list[Entry]:
        return [entry for entry in self._look_up(path) if self._paths[entry.id] == path]

    def _is_at(self, entry: Entry, given: Input) -> bool:
        return self._paths[entry.id] == given.path

    def _has_file_name(self, entry: Entry, given: Input) -> bool:
        return self._paths[entry.id].name == given.path.name

    def _candidates(self, given: Input, pixels: Sequence[str] = ()) -> Iterator[Entry]:
        if given.sha256 is None:
            return
        picture = {given.content, *pixels}
        for entry in self._look_up(given.path, given.sha256, *picture):
            same_picture = not picture.isdisjoint(entry.contents)
            if entry.is_mask != self.masks:
                continue
            if self._is_same_mask(entry, given, same_picture) if self.masks else same_picture:
                yield entry

    def _is_same_mask(self, entry: Entry, given: Input, same_picture: bool) -> bool:
        """Masks of different photographs may be alike, as all empty ones are."""
        same_file, here = entry.source.sha256 == given.sha256, self._is_at(entry, given)
        if entry.photograph and given.photograph:
            return same_picture and (same_file or here)
        if not same_file or here:
            return same_file
        if entry.id in self._claimed:
            return False
        moved = self.digest(self._paths[entry.id]) != given.sha256
        return moved or entry.image == given.image

    # Changing

    def _has_edits(self, entry: Entry) -> bool:
        return bool(self.store.settle(entry).edits)

    def _remove(self, entry: Entry) -> bool:
        """Take it out of the job, unless a person has worked on it."""
        with self.store.lock(entry.id, "files"), self.store.lock(entry.id):
            if self.store.save(self.store.load(entry)).edits:
                return False
            self.warn(self.store.remove_entry(entry))
        del self.entries[entry.id]
        return True

    def _tidy(self, inputs: Mapping[Path, int]) -> None:
        """Drop bad files that have gone or are tried again, and photographs that stand twice."""
        for path in (self.out / "records/probability").glob(".moving-*"):
            remove(path)
        for entry in list(self.entries.values()):
            path = self._paths[entry.id]
            if entry.error and entry.size is None and (path in inputs or not path.is_file()):
                self._remove(entry)
        for entry in reversed(list(self.entries.values())):
            if entry.is_mask or entry.id not in self.entries:
                continue
            twins = [e for e in self._look_up(*entry.contents) if e is not entry and not e.is_mask]
            if twins and not self._remove(entry) and not self._remove(twins[0]):
                self.warn(
                    [
                        f"{entry.image} is the same picture as {twins[0].image}, and both have "
                        "edits. Mark one of them to be retaken, or it counts twice."
                    ]
                )

    def _displace(self, given: Input) -> list[Entry]:
        """See to the pictures that lay at this path before. Returns those that stay."""
        kept = []
        for entry in self._at(given.path):
            if entry.id in self._claimed:
                continue
            copies = tuple(place for place in entry.source.places[1:] if self._holds(place, entry))
            if copies:
                source = InputFile(copies, entry.source.sha256)
                photograph = entry.photograph if entry.is_mask else source
                self.save(structs.replace(entry, source=source, photograph=photograph))
            elif not self._remove(entry):
                kept.append(entry)
            elif entry.size:
                scale = ", and its scale no longer holds" if entry.scales.given else ""
                self.warn(
                    [
                        f"{given.image} is another picture now. The earlier one, which nobody had "
                        f"reviewed, has left the job{scale}. To keep both, give each its own name."
                    ]
                )
        return kept

    def _holds(self, place: Place, entry: Entry) -> bool:
        digests = [entry.source.sha256] if entry.is_mask else entry.contents
        return any(self.digest(path) in digests for path in place.paths(self.out))

    def _placed(self, entry: Entry, given: Input) -> Entry:
        """With the input's files as its latest."""
        here = Place.of(given.path, self.out)
        others = (p for p in entry.source.places if given.path not in p.paths(self.out))
        places = (here, *(place for place in others if self._holds(place, entry)))
        source = InputFile(places[:PLACES_KEPT], given.sha256)
        photograph = entry.photograph if self.masks else source
        if self.masks and given.photograph:
            photograph = InputFile((Place.of(given.photograph, self.out),), given.photograph_sha256)
        return structs.replace(entry, source=source, photograph=photograph)

    def _new_entry(self, given: Input, content: str) -> Entry:
        ids = (fingerprint(content, number) for number in count())
        taken = {fold(entry.name) for entry in self.entries.values()}
        return Entry(
            id=next(each for each in ids if each not in self.entries),
            name=names.free_name(self.out, given.path, taken, self._coming),
            image=names.free_image(given.image, {entry.image for entry in self.entries.values()}),
            source=InputFile((Place.of(given.path, self.out),), given.sha256),
            is_mask=self.masks,
        )

    def _is_renamed(self, entry: Entry, path: Path) -> bool:
        """Whether the file's name has changed, or that of a folder which the tables show."""
        shown = entry.image.count("/") + 1
        return path.parts[-shown:] != self._paths[entry.id].parts[-shown:]

    def _label(
        self, inputs: list[Input], depths: Mapping[Path, int], preferred: Mapping[Path, str]
    ) -> None:
        """Give each input its name in the tables: its entry's, or one that no other has."""
        new = {}
        for given in inputs:
            if given.entry and not self._is_renamed(given.entry, given.path):
                given.image = given.entry.image
            else:
                new[given.path] = given
        leaving = {given.entry.id for given in new.values() if given.entry}
        others = [
            entry.image
            for entry in self.entries.values()
            if entry.id not in leaving and self._paths[entry.id] not in new
        ]
        for path, end in names.path_ends({p: depths[p] for p in new}, others, preferred).items():
            new[path].image = end
        self._coming = {fold(names.stem_of(path)) for path in new}

    def _follow(self, inputs: list[Input]) -> None:
        """Save the new places and names of known photographs, all in one transaction."""
        pairs = [(given, self.entries[given.entry.id]) for given in inputs if given.entry]
        renamed = {old.id: old for given, old in pairs if self._is_renamed(old, given.path)}
        restemmed = {
            old.id: old
            for given, old in pairs
            if fold(names.stem_of(given.path)) != fold(names.stem_of(self._paths[old.id]))
        }
        for old in restemmed.values():
            self._give_up_name(old)
        images = {e.image for e in self.entries.values() if e.id not in renamed}
        taken = {fold(e.name) for e in self.entries.values() if e.id not in restemmed}
        changed = []
        for given, old in pairs:
            entry = self._placed(old, given)
            if old.id in renamed:
                entry = structs.replace(entry, image=names.free_image(given.image, images))
                images.add(entry.image)
            if old.id in restemmed:
                name = names.free_name(self.out, given.path, taken, self._coming)
                entry = structs.replace(entry, name=name)
                taken.add(fold(name))
            if entry != old:
                changed.append(entry)
        if changed:
            self.store.put_entries(changed)
        for entry in changed:
            self._enter(entry)
            if entry.id in restemmed:
                with suppress(FileNotFoundError):
                    move(self._moving(entry), file_of(self.out, "probability", entry.name))

    def _give_up_name(self, entry: Entry) -> None:
        """Its files are written again under the new name. Only the probabilities are moved."""
        with self.store.lock(entry.id, "files"):
            self.store.settle(entry)
            with suppress(FileNotFoundError):
                move(file_of(self.out, "probability", entry.name), self._moving(entry))
            self.warn(clear_files(self.out, entry.name, entry.geo))

    def _moving(self, entry: Entry) -> Path:
        return file_of(self.out, "probability", f".moving-{entry.id}")


def _joined(contents: list[str], more: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys([*contents, *filter(None, more)]))
