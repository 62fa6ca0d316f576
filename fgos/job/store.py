"""The folder of results: each photograph's record, kept in step with its edits and its mask.

A record holds what a run found, and what follows from that and the edits. The edits are saved
first, and the record names their digest, so a record that a kill left behind is known and mended.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..errors import FGOSError
from ..io.exif import read_capture
from ..io.files import file_digest, printable
from ..io.sources import Source
from ..outputs.pictures import encode_png, save
from .corrections import copy_path, fits_record, foreign_mask, keep_copy, mask_digest, read_painted
from .edits import Edit, edits_digest, new_edit, read_edits, shaping, write_edits
from .figures import conclude
from .pieces import find_pieces
from .pixels import Pixels, model_layers, model_picture
from .records import (
    STORE_VERSION,
    folder_version,
    mark_folder,
    read_ledger,
    read_record,
    revision_of,
    update_ledger,
    write_record,
)
from .regions import Region
from .replay import CRACK
from .results import FILES, Contents, Result, fingerprint
from .threads import side_by_side

WATCHED = ("record", "edits", "mask")


@dataclass
class Finding:
    """What a model, or a given mask, says of one picture. The arrays are (H, W)."""

    mask: np.ndarray  # bool
    doubtful: np.ndarray | None = None  # bool
    probability: np.ndarray | None = None  # uint8
    photograph: Source | None = None


@dataclass(frozen=True)
class State:
    result: Result  # with its contents
    stored: list[Edit]  # all of its file of edits

    @property
    def shaping(self) -> list[Edit]:
        return shaping([e for e in self.stored if e["photograph"] == self.result.identity])

    @property
    def geometry(self) -> str:
        result = self.result
        return fingerprint(result.basis, result.marker, [edit["id"] for edit in self.shaping])


class Store:
    def __init__(self, out: Path, max_pixels: int, read_only: bool = False) -> None:
        self.out, self.read_only, self.pixels = out, read_only, Pixels(max_pixels)
        self._version = folder_version(out)
        self._seen: dict[str, tuple[object, Result]] = {}

    def names(self) -> list[str]:
        with suppress(FileNotFoundError), os.scandir(self.out / "records") as entries:
            files = [e.name for e in entries if e.is_file() and not e.name.startswith(".")]
            return [name.removesuffix(".json") for name in files if name.endswith(".json")]
        return []

    def results(self) -> list[Result]:
        found = [result for name in self.names() if (result := self.find(name))]
        return sorted(found, key=lambda result: (result.image, result.name))

    def find(self, name: str) -> Result | None:
        """The photograph as it is now. Its files are read again only if they have changed."""
        if not name or name.startswith(".") or os.path.basename(name) != name:
            return None
        stamps = [_stamp(os.path.join(self.out, FILES[kind].format(name))) for kind in WATCHED]
        if stamps[0] is None:
            return None
        if (seen := self._seen.get(name)) and seen[0] == stamps:
            return seen[1]
        result = read_record(self.out, name)
        if not (result.error or _is_settled(result)):
            with self.lock(name):
                result = self.load(name).result
            result = result if self.read_only else replace(result, contents=None)
        self._seen[name] = stamps, result
        return result

    @contextmanager
    def lock(self, name: str, purpose: str = "record") -> Iterator[None]:
        """Wait for other threads and processes. Take any other purpose before "record"."""
        with ExitStack() as stack:
            if not self.read_only:
                path = self.out / "records/locks" / f"{name}.{purpose}"
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(path).acquire(poll_interval=0.01))
                except OSError as error:
                    raise FGOSError(f"{self.out} cannot be written: {error.strerror}.") from None
            yield

    def layers(self, state: State) -> np.ndarray:
        return self.pixels.layers(state.result, state.shaping)

    def load(self, name: str) -> State:
        """Its whole state, with any mask that was corrected meanwhile. Hold its lock."""
        result = read_record(self.out, name, whole=True)
        if result.error:
            return State(result, [])
        state = State(result, read_edits(result.path("edits")))
        if not result.basis:
            state = self._migrate(state)
        if result.basis is not None and result.applied != edits_digest(result.path("edits")):
            state = self.save(self.derive(state))
        return self._take_correction(state)

    def derive(self, state: State, found: Finding | None = None, anew: bool = False) -> State:
        """Measure what the edits have changed; or all of it, if ``found`` or ``anew``."""
        result, contents = state.result, state.result.contents or Contents()
        if found or state.geometry != result.geometry:
            edited = any(edit["photograph"] == result.identity for edit in state.stored)
            result = replace(result, geometry=state.geometry)
            measure = partial(self.pixels.measure, result)
            if found:
                measure = partial(measure, source=found.photograph, probability=found.probability)
            contents = find_pieces(
                self.pixels.layers(result, state.shaping),
                contents,
                measure,
                same_pixels=not (found or anew),
                renumber=bool(found) and not edited,
            )
        return State(conclude(result, contents, state.stored), state.stored)

    def save(self, state: State) -> State:
        """Write the edits, if they have changed, and then the record."""
        result = state.result
        if not self.read_only:
            if self._version < STORE_VERSION:
                mark_folder(self.out)
                self._version = STORE_VERSION
            if not result.error and result.applied != edits_digest(result.path("edits")):
                write_edits(result.path("edits"), state.stored)
            write_record(result)
            self._seen.pop(result.name, None)
        return state

    def commit(self, blank: Result, facts: dict[str, Any], found: Finding | None) -> Result:
        """Record a run's facts about a photograph, and its new mask if there is one."""
        with self.lock(blank.name):
            before = self.load(blank.name).result if blank.path("record").exists() else blank
            result = replace(before, **facts, error=None)
            stored = read_edits(result.path("edits"))
            if not found:
                state = self.derive(State(result, stored))
                return (state if state.result == before else self.save(state)).result
            if before.signed_off and not blank.signed_off and result.identity == before.identity:
                return before  # it was reviewed while the network was at work
            if result.identity != before.identity:
                result = replace(result, contents=None, mask_problem=None)
                self._set_mask_aside(result)

            layers = model_layers(found.mask, found.doubtful)
            files = {"model": encode_png(model_picture(layers))}
            result.basis = hashlib.sha256(files["model"]).hexdigest()
            self.pixels.keep("model", result.basis, layers)
            state, files["probability"] = side_by_side(
                lambda: self.derive(State(result, stored), found),
                lambda: b"" if found.probability is None else encode_png(found.probability),
            )
            for kind in files.keys() & result.files:
                save(result.path(kind), files[kind])
            self.save(state)
            for kind in {"geotiff", "geojson", "probability"} & {*before.files} - {*result.files}:
                result.path(kind).unlink(missing_ok=True)
            return self._take_correction(state).result

    def fail(self, failure: Result) -> None:
        """Record that a file gave no result. Its edits and its mask stay where they are."""
        with self.lock(failure.name):
            self.save(State(replace(failure, revision=revision_of(failure)), []))

    def _set_mask_aside(self, result: Result) -> None:
        """A mask of unknown origin that belongs to another picture is kept, but not used."""
        ledger = read_ledger(result.path("written"))
        if ledger.get("source") != result.sha256 and (digest := foreign_mask(result)):
            copy = keep_copy(self.out, result.path("mask"), digest)
            update_ledger(result.path("written"), mask=digest, pixels="")
            note = f"The mask of an earlier version of the file is now {copy}."
            result.run_notes = [*result.run_notes, note]

    def _take_correction(self, state: State) -> State:
        """Make an edit of a mask that was changed in an image editor, and keep a copy of it."""
        result, problem = state.result, None
        ledger = result.path("written")
        if digest := foreign_mask(result):
            try:
                painted = read_painted(result, self.pixels.max_pixels)
                pixels = mask_digest(painted)
                if result.mask_problem:
                    state = self.derive(State(replace(result, mask_problem=None), state.stored))
                if pixels != read_ledger(ledger).get("pixels") and not np.array_equal(
                    painted, self.layers(state) & CRACK
                ):
                    state = self._adopt(state, painted, digest)
            except FGOSError as error:
                problem = _unusable(result, error)
            else:
                if not self.read_only:
                    self.save(state)
                    update_ledger(ledger, mask=digest, next_mask="", pixels=pixels)
                return state
        if problem != result.mask_problem:
            return self.save(
                self.derive(State(replace(result, mask_problem=problem), state.stored))
            )
        return state

    def _adopt(self, state: State, painted: np.ndarray, digest: str) -> State:
        result, path = state.result, state.result.path("mask")
        copy = copy_path(self.out, path, digest).relative_to(self.out).as_posix()
        edit = new_edit(result, "mask", copy=copy, runs=Region.of(painted).runs.tolist())
        # The same for every reader, whether or not it may save it.
        edit.update(id=fingerprint(digest, len(state.stored)), time=_modified(path))
        if not self.read_only:
            keep_copy(self.out, path, digest)
        return self.derive(State(result, [*state.stored, edit]), anew=True)

    def _migrate(self, state: State) -> State:
        """A record of format 1 keeps its figures. Its mask, as it is now, becomes the model's."""
        result = state.result
        if result.basis is None:
            result = replace(result, basis="", run_notes=result.notes, identity=result.sha256)
            if "weights" in result.settings:
                capture = asdict(read_capture(result.source)) if result.source.is_file() else {}
                result = replace(result, photograph=result.source, **capture)
                result.photograph_sha256, result.second_opinion = result.sha256, "off"
            result.geometry = State(result, []).geometry
        try:
            mask = read_painted(result, self.pixels.max_pixels)
        except FGOSError:  # its figures can still be read, and the mask may yet come back
            converted = result is not state.result
            return self.save(self.derive(State(result, state.stored))) if converted else state

        corrected, digest = not fits_record(result, mask), file_digest(result.path("mask"))
        model = encode_png(model_picture(mask.view(np.uint8)))
        result = replace(result, basis=hashlib.sha256(model).hexdigest(), mask_problem=None)
        result.geometry = State(result, []).geometry
        self.pixels.keep("model", result.basis, mask.view(np.uint8))
        if not self.read_only:
            result.files = [*result.files, "model"]
            save(result.path("model"), model)
        state = State(result, state.stored)
        state = self.save(self._adopt(state, mask, digest) if corrected else self.derive(state))
        if not self.read_only:
            drawn = "" if corrected else drawing_of(state.result)
            digests = {"mask": digest, "pixels": mask_digest(mask), "drawn": drawn}
            update_ledger(result.path("written"), **digests, picture=picture_of(result))
        return state


def picture_of(result: Result) -> str:
    """Changes whenever the picture under the cracks does."""
    return result.photograph_sha256 or result.sha256 or ""


def drawing_of(result: Result) -> str:
    """Changes whenever the mask or the overlay would."""
    labels = [(c.crack, c.x_px, c.y_px) for c in result.cracks]
    return fingerprint(picture_of(result), result.geometry, labels)


def _is_settled(result: Result) -> bool:
    return (
        result.basis is not None
        and result.applied == edits_digest(result.path("edits"))
        and not (result.mask_problem or foreign_mask(result))
    )


def _unusable(result: Result, error: FGOSError) -> str:
    cause = printable(str(error).replace(str(result.path("mask")), "It"))
    return (
        f"{result.relative('mask')} has been changed, but cannot be used. {cause} It is left as "
        "it is, and the tables do not follow it: mend it, or move it away."
    )


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _modified(path: Path) -> str:
    time = datetime.fromtimestamp(path.stat().st_mtime)
    return time.astimezone().isoformat(timespec="seconds")
