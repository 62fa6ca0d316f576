"""The two ways from a file to a mask: a network finds the cracks, or the file is their mask."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..errors import FGOSError
from ..io.files import as_path
from ..io.listing import LeftOut, describe_left_out, fold
from ..io.mask_values import check_mask_values
from ..io.masks import MASK_ENDING, load_mask, refuse_inverted
from ..io.sources import Source
from ..job.job import StoredJob
from ..job.layout import is_results
from ..job.records import Run, Written
from ..job.results import Result
from ..job.store import Found
from ..measurement.grouping import group_pieces
from ..measurement.pieces import remove_specks
from .inputs import find_inputs

if TYPE_CHECKING:
    from ..detection.detector import Detector


class Finder(Protocol):
    masks: bool  # whether the inputs are masks already
    settings: dict[str, Any]  # all that the mask depends on, besides the file
    originals: dict[Path, Result]  # for inputs that are the masks of another folder of results

    def survey(self, inputs: list[Path], out: Path) -> list[str]:
        """Look at all the inputs before anything is written. Returns warnings."""

    def photograph(self, path: Path) -> Path | None: ...

    def would_improve(self, before: Run) -> bool:
        """Whether a result with the same settings is worth computing again."""

    def __call__(
        self, path: Path, photograph: Source | None, on_progress: Callable[[float], None]
    ) -> Found: ...


class FromPhotograph:
    masks = False

    def __init__(self, detector: "Detector", min_area: int) -> None:
        self.detector, self.min_area = detector, min_area
        self.settings = {**detector.settings, "min_area": min_area}
        self.originals: dict[Path, Result] = {}

    def survey(self, inputs: list[Path], out: Path) -> list[str]:
        return []

    def photograph(self, path: Path) -> Path | None:
        return path

    def would_improve(self, before: Run) -> bool:
        return before.lacked_dinov2 and self._has_second_opinion

    @cached_property
    def _has_second_opinion(self) -> bool:
        with suppress(FGOSError):
            if self.detector.second_opinion:
                self.detector.second_opinion.available()
                return True
        return False

    def __call__(
        self, path: Path, photograph: Source | None, on_progress: Callable[[float], None]
    ) -> Found:
        assert photograph
        found = self.detector.detect(photograph, on_progress, self.min_area)
        run = Run(scales=found.scales, notes=found.notes, second_opinion=found.second_opinion)
        doubtful = group_pieces(found.doubtful).bridges
        bridges = np.concatenate([found.bridges, doubtful])
        return Found(
            run, found.mask, found.doubtful, found.probability, belief=found.belief, bridges=bridges
        )


class FromMask:
    masks = True

    def __init__(
        self,
        options: dict[str, Any],
        min_area: int,
        group: bool,
        photos: str | Path | None,
        max_pixels: int,
    ) -> None:
        self.options, self.min_area = {**options, "max_pixels": max_pixels}, min_area
        self.settings = {k: v for k, v in options.items() if v is not None} | {"min_area": min_area}
        if group:
            self.settings["group"] = True
        self.group, self.photos = group, photos
        self.originals: dict[Path, Result] = {}
        self.pairs: dict[Path, Path] = {}

    def survey(self, inputs: list[Path], out: Path) -> list[str]:
        for folder in {mask.parent.parent for mask in inputs if mask.parent.name == "masks"}:
            if is_results(folder):
                self._take_originals(StoredJob(folder, read_only=True), set(inputs))
        warnings = self._pair(inputs, as_path(self.photos), out) if self.photos else []
        with suppress(MemoryError):  # that mask fails by itself, later
            warnings += check_mask_values(inputs, **self.options)
        return warnings

    def _take_originals(self, job: StoredJob, masks: set[Path]) -> None:
        written = job.cache.all("written", Written)
        for result in job.results():
            path = result.path("mask")
            if path not in masks or result.error:
                continue
            self.originals[path] = result
            edited = any(edit["kind"] != "mask" for edit in result.edits + result.undone)
            if edited and result.id in written and written[result.id].geometry != result.geometry:
                raise FGOSError(
                    f"{path} lacks its latest edits. Open {job.out} with `fgos review` to write "
                    "them."
                )

    def _pair(self, masks: list[Path], photos: Path, out: Path) -> list[str]:
        """A mask's photograph has its stem, less any "_mask"; of several, the likest folders."""
        found, warnings = find_inputs(photos, out, masks=False)
        photographs = sorted(found.keys() - set(masks))
        by_name = defaultdict(list)
        for path in photographs:
            by_name[fold(path.stem)].append(path)
            by_name[fold(path.name)].append(path)
        for mask in masks:
            stem = fold(mask.stem)
            rivals = by_name.get(stem) or by_name.get(MASK_ENDING.sub("", stem)) or []
            rivals = photographs if len(masks) == 1 and os.path.isfile(photos) else rivals
            likeness = [_shared_folders(mask, path) for path in rivals]
            best = [path for path in rivals if _shared_folders(mask, path) == max(likeness)]
            if len(best) > 1:
                raise FGOSError(f"{mask} could belong to {best[0]} or {best[1]}. Rename one.")
            if best:
                self.pairs[mask] = best[0]
        if not self.pairs:
            raise FGOSError(
                f"No photograph in {photos} has the name of a mask. {masks[0].name} needs one "
                f"such as {masks[0].stem}.jpg."
            )
        used = set(self.pairs.values())
        unused = [LeftOut(path, "it has no mask") for path in photographs if path not in used]
        warnings += [
            f"{mask} has no photograph in {photos}, so its widths are the mask's."
            for mask in masks
            if mask not in self.pairs and mask not in self.originals
        ]
        return warnings + describe_left_out(unused)

    def photograph(self, path: Path) -> Path | None:
        """As given now, or else that of the result whose mask this is."""
        if path in self.pairs:
            return self.pairs[path]
        original = self.originals.get(path)
        if original and original.photograph and original.photograph.is_file():
            return original.photograph
        return None

    def would_improve(self, before: Run) -> bool:
        return False

    def __call__(
        self, path: Path, photograph: Source | None, on_progress: Callable[[float], None]
    ) -> Found:
        loaded = load_mask(path, **self.options)
        mask, notes = loaded.labels == 1, list(loaded.notes)
        if photograph and tuple(photograph.size) != mask.shape:
            raise FGOSError(
                f"{path} has {mask.shape[1]} × {mask.shape[0]} px, but its photograph "
                f"{photograph.path.name} has {photograph.size[1]} × {photograph.size[0]}."
            )
        refuse_inverted(path, loaded.labels, **self.options)
        if photograph is None and (original := self.originals.get(path)) and original.photograph:
            notes.append(f"The photograph {original.image} is gone, so widths are the mask's.")
        mask = remove_specks(mask, self.min_area)
        bridges = group_pieces(mask, photograph).bridges if self.group else None
        return Found(Run(notes=notes), mask, bridges=bridges)


def _shared_folders(mask: Path, photograph: Path) -> tuple[int, int]:
    """How many folders above them have the same name: at the same height, and at any."""
    above = [list(map(fold, reversed(path.parent.parts))) for path in (mask, photograph)]
    return sum(a == b for a, b in zip(*above, strict=False)), len(set(above[0]) & set(above[1]))
