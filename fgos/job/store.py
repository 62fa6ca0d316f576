"""A job's photographs as they are now: from its database, its cache and its masks.

Reading saves no work. It may only add to the cache.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from msgspec import Struct, structs

from ..errors import FGOSError
from ..io.sources import Source
from ..measurement.regions import Region
from . import corrections
from .cache import Cache
from .database import Database, Listed
from .derivation import Derivation
from .edits import Edit, Painting, of_kind, public, review_of
from .folder import open_folder
from .layout import CACHE, DATABASE, file_of
from .marks import CRACK, DOUBTFUL
from .photographs import Photographs
from .records import (
    Contents,
    Entry,
    Note,
    NoteKind,
    Piece,
    Record,
    Run,
    Written,
    code_version,
    file_stamp,
    fingerprint,
)
from .results import Result
from .shortest import KEY as SHORTEST_KEY
from .shortest import Shortest
from .summary import Summary, summarise

MISSING = "Its result is missing from records/. Inspect the photograph again."


@dataclass
class Found:
    """What a model, or a given mask, says of one picture. The arrays are (H, W)."""

    run: Run
    mask: np.ndarray  # bool
    doubtful: np.ndarray | None = None  # bool
    probability: np.ndarray | None = None  # uint8
    belief: np.ndarray | None = None  # uint8
    bridges: np.ndarray | None = None  # (B, 2, 2); None takes each piece as it is


@dataclass(frozen=True)
class State:
    """All that is known of one photograph."""

    entry: Entry
    edits: list[Edit]
    undone: list[Edit]
    record: Record | None
    notes: list[Note] = field(default_factory=list)
    unsaved: bool = False
    seen: Written | None = None  # its changed mask, once that has been taken in

    @property
    def signed_off(self) -> bool:
        """Whether it has a verdict, and the mask that this was given on."""
        return bool(self.record and self.record.run.basis) and review_of(self.edits).signed_off


class _Summarised(Struct):
    key: str  # of the entry, edits and record that it was made from
    summary: Summary


class Store:
    def __init__(self, out: Path, max_pixels: int, read_only: bool = False) -> None:
        self.out, self.read_only, self.max_pixels = out, read_only, max_pixels
        home = open_folder(out, max_pixels, read_only)
        self.database = Database(home / DATABASE)
        self.cache = Cache(home / CACHE, read_only)
        self.photographs = Photographs(out, max_pixels)
        self._seen: dict[str, tuple[object, Result]] = {}

    @contextmanager
    def lock(self, *key: str) -> Iterator[None]:
        """Wait for other threads and processes. Take a photograph's own lock last."""
        with ExitStack() as stack:
            if not self.read_only:
                path = self.out / "records/locks" / ".".join(key)
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(path).acquire(poll_interval=0.01))
                except OSError as error:
                    raise FGOSError(f"{self.out} cannot be written: {error.strerror}.") from None
            yield

    # Listing

    def listed(self, column: str = "id", value: str | None = None) -> list[Listed]:
        """Every photograph, or the one with this "id" or "name"."""
        listed = self.database.listed(column, value)
        if value is None:
            return listed + self._later_than_backup(listed)
        return listed or [each for each in self.listed() if getattr(each.entry, column) == value]

    def _later_than_backup(self, listed: list[Listed]) -> list[Listed]:
        """Photographs that only the cache knows: an older copy of edits/ has been put back."""
        unknown = self.cache.stamps("entry").keys() - {each.entry.id for each in listed}
        names = {each.entry.name for each in listed}
        entries = [self.cache.get("entry", key, Entry) for key in sorted(unknown)]
        return [Listed(entry, []) for entry in entries if entry and entry.name not in names]

    def results(self, column: str = "id", value: str | None = None) -> list[Result]:
        """Those of ``listed``. Only what has changed since it was last read is read again."""
        listed = self.listed(column, value)
        only = listed[0].entry.id if len(listed) == 1 else None
        records = self.cache.stamps("record", only)
        summaries = cache(partial(self.cache.all, "summary", _Summarised, only))
        written = cache(partial(self.cache.all, "written", Written, only))
        results, fresh, shortest = [], {}, self.shortest()
        for entry, stamps in listed:
            inputs = entry, stamps, records.get(entry.id), shortest
            token = inputs, file_stamp(file_of(self.out, "mask", entry.name))
            seen, result = self._seen.get(entry.id, (None, None))
            if result is None or seen != token or self._can_improve(entry, result):
                key, known = fingerprint(code_version(), inputs), summaries().get(entry.id)
                if (
                    known
                    and known.key == key
                    and not self._can_improve(entry, known.summary)
                    and not self._is_touched(entry, known.summary, written().get(entry.id))
                ):
                    result = self._result(entry, known.summary, self._reader(entry, key))
                else:
                    result = self.result(state := self.load(entry))
                    if state.record and not (state.unsaved or state.notes or entry.error):
                        fresh[entry.id] = _Summarised(key, self._summary(state))
                        result.read_pieces = self._reader(entry, key)
                self._seen[entry.id] = token, result
            results.append(result)
        with suppress(FGOSError, OSError):  # the folder may be on a full or a protected disk
            self.cache.put_all("summary", fresh)
        return sorted(results, key=lambda result: (result.image, result.name))

    def shortest(self) -> Shortest:
        return self.database.stored(SHORTEST_KEY, Shortest, Shortest())

    def _is_touched(self, entry: Entry, summary: Summary, written: Written | None) -> bool:
        painted = any(note.kind == NoteKind.PAINTED for note in summary.notes)
        return corrections.is_touched(self.out, entry.name, written, painted)

    def _can_improve(self, entry: Entry, figures: Summary) -> bool:
        return figures.provisional and self.photographs.find(entry) is not None

    def _reader(self, entry: Entry, key: str) -> Callable[[], list[Piece]]:
        return partial(_read_pieces, self.database.path, self.cache.path, entry.id, key)

    def result(self, state: State) -> Result:
        if state.record is None or state.entry.error:
            return self._result(state.entry, None, list)
        pieces = state.record.contents.pieces
        return self._result(state.entry, self._summary(state), pieces.copy)

    def _summary(self, state: State) -> Summary:
        assert state.record
        summary = summarise(state.entry, state.record, state.edits, state.notes, self.shortest())
        summary.undone = [public(edit) for edit in state.undone]
        return summary

    def _result(
        self, entry: Entry, summary: Summary | None, read_pieces: Callable[[], list[Piece]]
    ) -> Result:
        height, width = entry.size or (None, None)
        source = entry.source.path(self.out)
        photograph: Path | None = source
        if entry.is_mask:
            photograph = entry.photograph.path(self.out) if entry.photograph else None
        return Result(
            **vars(summary or Summary(revision=fingerprint(entry))),
            **vars(entry.capture),
            id=entry.id,
            name=entry.name,
            image=entry.image,
            source=source,
            out=self.out,
            sha256=entry.source.sha256,
            photograph=photograph,
            photograph_sha256=entry.photograph.sha256 if entry.photograph else None,
            width_px=width,
            height_px=height,
            geo=entry.geo,
            error=None if summary else entry.error or MISSING,
            missing=not (summary or entry.error),
            read_pieces=read_pieces,
        )

    # One photograph

    def load(self, entry: Entry) -> State:
        """With any mask that was corrected meanwhile. Hold its lock, if you mean to save it."""
        edits, undone, record = self.database.work(entry.id)
        state = State(entry, edits, undone, record or self.cache.get("record", entry.id, Record))
        if state.record is None or entry.error:
            return state
        if state.record.found is not None:
            state = self.derive(state)
        return self._with_painting(state)

    def layers(self, state: State) -> np.ndarray:
        """uint8 (H, W) after the edits, with the bits of ``marks``."""
        return self.photographs.unpack(state.entry, state.record.layers if state.record else None)

    def found(self, state: State) -> np.ndarray:
        """uint8 (H, W) layers as the model gave them."""
        return self.photographs.unpack(state.entry, state.record.found if state.record else None)

    def with_found(self, state: State, found: Found, source: Source | None) -> State:
        """The state with a new detection under its edits."""
        layers = found.mask.astype(np.uint8)
        if found.doubtful is not None and found.doubtful.any():
            layers[found.doubtful & ~found.mask] = DOUBTFUL
        packed, before = Region.of(layers).pack(), state.record
        bridges = None if found.bridges is None else found.bridges.tolist()
        basis = hashlib.sha256(packed + str(bridges or "").encode()).hexdigest()
        if before and before.found == packed and (before.bridges or []) == (bridges or []):
            basis = before.run.basis
        record = Record(
            run=structs.replace(found.run, basis=basis),
            found=packed,
            belief=None if found.belief is None else Region.of(found.belief).pack(),
            bridges=bridges,
            sheets=state.entry.scales.sheets,
            # Numbers stay as they are once a person has worked with them.
            contents=before.contents if before and state.edits else Contents(),
        )
        state = self.derive(replace(state, record=record), True, source, found.probability)
        return state if before else self._with_painting(state)

    def derive(
        self,
        state: State,
        anew: bool = False,
        source: Source | None = None,
        probability: np.ndarray | None = None,
    ) -> State:
        """Replay the edits, and measure what they have changed; or all of it, if ``anew``."""
        assert state.record
        derivation = Derivation(self.photographs, state.entry, state.record, source, probability)
        record = derivation.after(state.edits, anew)
        return state if record is None else replace(state, record=record, unsaved=True)

    def _with_painting(self, state: State) -> State:
        """Make an edit of a mask that was changed in an image editor."""
        entry, record = state.entry, state.record
        assert record and entry.size
        written = self.cache.get("written", entry.id, Written)
        if not corrections.is_touched(
            self.out, entry.name, written, bool(of_kind(state.edits, Painting))
        ):
            return state
        path, written = file_of(self.out, "mask", entry.name), written or Written(entry.name)
        stamp = file_stamp(path) or ""
        try:
            painted = corrections.read_painted(path, entry.size, self.max_pixels)
        except FGOSError as error:
            return replace(state, notes=[corrections.unusable(self.out, entry.name, error)])
        pixels, edit = (
            corrections.mask_digest(painted),
            corrections.painting(self.out, path, painted),
        )
        seen = structs.replace(written, mask_stamp=stamp, mask_pixels=pixels)
        state = replace(state, seen=seen)
        if pixels == written.mask_pixels or edit.id in [e.id for e in state.edits + state.undone]:
            return state
        if record.found is None:
            run = structs.replace(record.run, basis=edit.id)
            state = replace(state, record=structs.replace(record, run=run, found=b""))
        elif np.array_equal(painted, self.layers(state) & CRACK):
            return state
        state = self.derive(replace(state, edits=[*state.edits, edit]), anew=True)
        assert state.record
        return replace(state, seen=structs.replace(seen, geometry=state.record.geometry))

    # Saving

    def save(self, state: State) -> State:
        """Store what is new: with the edits if there ever were any, or else in the cache."""
        entry, record = state.entry, state.record
        path = file_of(self.out, "mask", entry.name)
        if state.seen and file_stamp(path) == state.seen.mask_stamp:
            corrections.keep_copy(self.out, path)
        if state.unsaved and record and (state.edits or state.undone):
            self.database.put_work(entry, state.edits, record)
        elif state.unsaved:
            self.cache.put("record", entry.id, record)
        if state.seen:
            self.cache.put("written", entry.id, state.seen)
        return replace(state, unsaved=False, seen=None)

    def settle(self, entry: Entry) -> State:
        """Load it, and save whatever that has brought to light."""
        with self.lock(entry.id):
            return self.save(self.load(entry))

    def put_entries(self, entries: list[Entry]) -> None:
        self.database.put_entries(entries)
        self.cache.put_all("entry", {entry.id: entry for entry in entries})

    def remove_entry(self, entry: Entry) -> list[str]:
        """Take a photograph out of the job, with its files. Returns warnings."""
        warnings = corrections.clear_files(self.out, entry.name, entry.geo)
        self.cache.forget(entry.id)
        self.database.remove_entry(entry.id)
        return warnings


@lru_cache(8)
def _read_pieces(database: Path, cached: Path, photograph: str, key: str) -> list[Piece]:
    """``key`` changes with the record, so that none is remembered for too long."""
    record = Database(database).work(photograph).record
    record = record or Cache(cached).get("record", photograph, Record)
    if record is None:
        raise FGOSError(f"A result is missing from {cached}. Inspect the photographs again.")
    return record.contents.pieces
