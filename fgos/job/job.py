"""A folder of results as a person works with it: reading, correcting and writing it."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import FGOSError
from ..io.decoding import pixel_limit
from ..io.files import as_path
from .outputs import Outputs
from .pixels import memory_errors
from .replay import CRACK
from .requests import make_edit
from .results import MARKER, Result, is_results
from .store import State, Store


class Stale(FGOSError):
    """The photograph has changed since the caller last read it."""


class Job:
    """The photographs in a folder that ``predict`` or ``measure`` wrote, each by its ``name``.

    Threads may share one, and other processes may use the folder meanwhile. Unless ``read_only``,
    reading also saves what it finds unsaved: a mask corrected in an image editor, or a record in
    the format of an earlier release.
    """

    def __init__(
        self, folder: str | Path, read_only: bool = False, max_megapixels: float | None = None
    ) -> None:
        if not is_results(as_path(folder)):
            raise FGOSError(
                f"{folder} is no folder of results: it has no {MARKER}. Give the --out of "
                "`fgos predict` or `fgos measure`."
            )
        self.out, self.read_only = as_path(folder).resolve(), read_only
        self._store = Store(self.out, pixel_limit(max_megapixels), read_only)
        self._outputs = Outputs(self._store)

    def results(self) -> list[Result]:
        """All of them by ``image``, those that failed too."""
        return self._store.results()

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._store.find(name) is not None

    def __getitem__(self, name: str) -> Result:
        if not isinstance(name, str) or not (result := self._store.find(name)):
            raise FGOSError(f"{self.out} has no photograph named {name!r}.")
        return result

    def picture(self, name: str) -> np.ndarray:
        """Read-only uint8 (H, W, 3) RGB: the upright photograph, or a mask that has none."""
        result = self._inspected(name)
        with memory_errors(result.image):
            if result.photograph is None:
                grey = (self._store.pixels.model(result) & CRACK) * np.uint8(255)
                return _read_only(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))
            with self._store.pixels.photograph(result) as source:
                return _read_only(source.reader(source.size)(0, source.size[0]))

    def layers(self, name: str) -> np.ndarray:
        """Read-only uint8 (H, W) after the edits, with the bits of ``replay``."""
        with memory_errors(self._inspected(name).image), self._store.lock(name):
            return _read_only(self._store.layers(self._store.load(name)))

    def mask(self, name: str) -> np.ndarray:
        """bool (H, W): the cracks, after the edits."""
        return (self.layers(name) & CRACK).view(bool)

    def edit(self, name: str, kind: str, /, expect: str | None = None, **fields: Any) -> Result:
        """Make an edit, save it and measure what it changed. ``refresh`` writes the other files.

        Raises ``Stale`` if ``expect`` is given and is not the photograph's ``revision``.
        """
        store = self._store
        with memory_errors(self._editable(name).image), store.lock(name):
            state = self._expected(name, expect)
            edit = make_edit(state.result, lambda: store.layers(state), kind, fields)
            return store.save(store.derive(State(state.result, [*state.stored, edit]))).result

    def undo(self, name: str, edit_id: str | None = None, expect: str | None = None) -> Result:
        """Take back the photograph's last edit, or the one with this id."""
        store = self._store
        with memory_errors(self._editable(name).image), store.lock(name):
            state = self._expected(name, expect)
            chosen = [edit for edit in state.result.edits if edit_id in (None, edit["id"])]
            if not chosen:
                raise FGOSError(f"{state.result.image} has no such edit to undo.")
            kept = [edit for edit in state.stored if edit["id"] != chosen[-1]["id"]]
            anew = chosen[-1]["kind"] == "mask"
            return store.save(store.derive(State(state.result, kept), anew=anew)).result

    def refresh(self) -> list[str]:
        """Write the masks, pictures, tables and report that are out of date. Returns warnings."""
        self._check_writable()
        problems = self._outputs.write_all(self.results())
        warnings, unwritten = self._outputs.write_tables()
        return problems + warnings + unwritten

    def _check_writable(self) -> None:
        if self.read_only:
            raise FGOSError(f"{self.out} was opened for reading only.")

    def _inspected(self, name: str) -> Result:
        if (result := self[name]).error:
            raise FGOSError(f"{result.image} has no result: {result.error}")
        return result

    def _editable(self, name: str) -> Result:
        self._check_writable()
        return self._inspected(name)

    def _expected(self, name: str, revision: str | None) -> State:
        state = self._store.load(name)
        if state.result.error or revision not in (None, state.result.revision):
            raise Stale(f"{state.result.image} was changed elsewhere. Look at it again.")
        return state


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
