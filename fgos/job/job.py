"""A job as a person works with it: reading it, and correcting it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.decoding import pixel_limit
from ..io.files import as_path, printable
from .cache import Cache
from .checks import shortest_length
from .edits import Edit, Painting
from .layout import MARKER, is_results
from .marks import CRACK, Marks
from .photographs import memory_errors
from .records import Entry, fingerprint
from .requests import Requests
from .results import Result
from .settings import KEY as SETTINGS_KEY
from .settings import Settings
from .shortest import KEY as SHORTEST_KEY
from .shortest import Shortest
from .store import State, Store

Value = TypeVar("Value")


class Stale(FGOSError):
    """The photograph has changed since the caller last read it."""


class StoredJob:
    """The photographs in a folder that ``predict`` or ``measure`` wrote, each by its ``name``.

    Threads may share one, and other processes may use the folder meanwhile. ``fgos.Job`` is this,
    and also writes the masks, tables and pages.
    """

    def __init__(
        self, folder: str | Path, read_only: bool = False, max_megapixels: float | None = None
    ) -> None:
        self.out, self.read_only = as_path(folder).resolve(), read_only
        if not is_results(self.out):
            raise FGOSError(
                f"{folder} is no folder of results: it has no {MARKER}. Give the --out of "
                "`fgos predict` or `fgos measure`."
            )
        self.store = Store(self.out, pixel_limit(max_megapixels), read_only)

    def results(self) -> list[Result]:
        """All of them by ``image``, those that failed or are missing too."""
        return self.store.results()

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self.store.listed("name", printable(name)))

    def __getitem__(self, name: str) -> Result:
        return self.store.results("id", self._entry(name).id)[0]

    def picture(self, name: str) -> np.ndarray:
        """Read-only uint8 (H, W, 3) RGB: the upright photograph, or a mask that has none."""
        entry = self._entry(name)
        with memory_errors(entry.image):
            if entry.photograph is None or entry.error:
                grey = (self.store.found(self._load(entry)) & CRACK) * np.uint8(255)
                return _read_only(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
            with self.store.photographs.open(entry) as source:
                return _read_only(source.reader(source.size)(0, source.size[0]))

    def layers(self, name: str) -> np.ndarray:
        """Read-only uint8 (H, W) after the edits, with the bits of ``marks``."""
        entry = self._entry(name)
        with memory_errors(entry.image):
            return _read_only(self.store.layers(self._load(entry)))

    def marks(self, name: str) -> Marks:
        """The marked pixels after the edits, as runs, and which of them are one crack."""
        record = self._load(self._entry(name)).record
        assert record
        return Marks.of(record)

    def mask(self, name: str) -> np.ndarray:
        """bool (H, W): the cracks, after the edits."""
        return (self.layers(name) & CRACK).view(bool)

    def edit(
        self,
        name: str,
        kind: str,
        /,
        expect: str | None = None,
        replaces: str | None = None,
        **fields: Any,
    ) -> Result:
        """Make an edit, save it and measure what it changed.

        Raises ``Stale`` if ``expect`` is given and is not the photograph's ``revision``. The edit
        with the id ``replaces``, if it is of this kind, is taken back at the same time.
        """
        with self._editing(name, expect) as state:
            edit = self._requests(state).make(kind, fields)
            kept = [old for old in state.edits if (old.id, old.kind) != (replaces, kind)]
            return self._save(state, [*kept, edit])

    def choose(self, name: str, points: Any = None, within: Any = None) -> list[int]:
        """The numbers of the cracks and doubtful pieces at a click, or inside a lasso."""
        pieces = self._requests(self._load(self._entry(name))).find(points, within)
        return [piece.crack.crack for piece in pieces]

    def undo(self, name: str, edit_id: str | None = None, expect: str | None = None) -> Result:
        """Take back the photograph's last edit, or the one with this id."""
        with self._editing(name, expect) as state:
            chosen = [edit for edit in state.edits if edit_id in (None, edit.id)]
            if not chosen:
                raise FGOSError(f"{state.entry.image} has no such edit to undo.")
            return self._save(state, [edit for edit in state.edits if edit is not chosen[-1]])

    def redo(self, name: str, edit_id: str, expect: str | None = None) -> Result:
        """Put an edit of ``Result.undone`` back in its place."""
        with self._editing(name, expect) as state:
            chosen = [edit for edit in state.undone if edit.id == edit_id]
            if not chosen:
                raise FGOSError(f"{state.entry.image} has no such edit to redo.")
            edits = self.store.database.in_order(state.entry.id, state.edits + chosen)
            return self._save(state, edits)

    def stored(self, key: str, value_type: Any, default: Value) -> Value:
        """What a person has said of the whole job under this key, as any type of msgspec's."""
        return self.store.database.stored(key, value_type, default)

    def update(
        self, key: str, value_type: Any, default: Value, change: Callable[[Value], Value]
    ) -> Value:
        """Store ``change(old value)``. Other writers wait meanwhile, so it must not use the job."""
        self.check_writable()
        return self.store.database.update(key, value_type, default, change)

    @property
    def settings(self) -> Settings:
        """The weights and settings of its last run."""
        return self.stored(SETTINGS_KEY, Settings, Settings())

    @property
    def shortest(self) -> Shortest:
        return self.store.shortest()

    def set_shortest(self, length_mm: float | None = None, length_px: float | None = None) -> None:
        """Leave shorter cracks out of all tables and totals. With neither, all count again."""
        shortest = Shortest(shortest_length(length_mm), shortest_length(length_px))
        self.update(SHORTEST_KEY, Shortest, shortest, lambda old: shortest)

    @property
    def cache(self) -> Cache:
        """For anything that can be made again. Keys that are a ``Result.id`` leave with it."""
        return self.store.cache

    @property
    def revision(self) -> str:
        """Changes with any photograph, edit or stored value."""
        revisions = [result.revision for result in self.results()]
        return fingerprint(revisions, self.store.database.value_stamps())

    def check_writable(self) -> None:
        if self.read_only:
            raise FGOSError(f"{self.out} was opened for reading only.")

    def _entry(self, name: str) -> Entry:
        if isinstance(name, str) and (listed := self.store.listed("name", printable(name))):
            return listed[0].entry
        raise FGOSError(f"{self.out} has no photograph named {name!r}.")

    def _load(self, entry: Entry) -> State:
        state = self.store.load(entry)
        if state.record is None or entry.error:
            raise FGOSError(f"{entry.image} has no result: {self.store.result(state).error}")
        return state

    def _requests(self, state: State) -> Requests:
        assert state.record
        return Requests(self.store.result(state), state.record, state.edits)

    @contextmanager
    def _editing(self, name: str, expect: str | None) -> Iterator[State]:
        self.check_writable()
        entry = self._entry(name)
        with memory_errors(entry.image), self.store.lock(entry.id):
            state = self.store.save(self._load(entry))
            if expect is not None and expect != self.store.result(state).revision:
                raise Stale(f"{entry.image} was changed elsewhere. Look at it again.")
            yield state

    def _save(self, state: State, edits: list[Edit]) -> Result:
        before, after = ({edit.id for edit in each} for each in (state.edits, edits))
        undone = [edit for edit in state.undone + state.edits if edit.id not in after]
        changed = [edit for edit in state.edits + edits if edit.id in before ^ after]
        # A verdict that comes to stand again brings back the mask that it was given on.
        record = self.store.database.verdict_record(state.entry.id, edits) or state.record
        state = replace(state, edits=edits, undone=undone, record=record, unsaved=True)
        # Painting can change a piece and leave its box and its area as they were.
        anew = any(isinstance(edit, Painting) for edit in changed)
        return self.store.result(self.store.save(self.store.derive(state, anew)))


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
