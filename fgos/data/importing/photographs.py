"""Matching label files to photographs, which are seldom where the files say."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from ...errors import FGOSError
from ...io.images import list_images
from ..layouts import fold
from .sample import Sample


class Photographs:
    """The pictures under a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._by_stem = defaultdict(list)
        for path in list_images(folder, recursive=True):
            self._by_stem[fold(path.stem)].append(path)

    def find(self, sample: Sample) -> Path | None:
        """A sample's photograph, or None if only the copy inside its label file is left."""
        given = PurePosixPath(str(sample.file_name).replace("\\", "/"))
        if (sample.source.parent / given).is_file():
            return sample.source.parent / given
        # A photograph and its own label file are often renamed together.
        stems = [given.stem] if sample.shared_file else [sample.source.stem, given.stem]
        found = next((self._by_stem[s] for s in map(fold, stems) if s in self._by_stem), [])
        hints = _words(given.parent) | _words(Path(sample.source.parent.name, sample.source.stem))

        def fit(path: Path) -> tuple[bool, int]:
            folders = _words(path.parent.relative_to(self.folder))
            return fold(path.name) == fold(given.name), len(hints & folders)

        best = [path for path in found if fit(path) == max(map(fit, found))]
        if len(best) > 1:
            raise FGOSError(
                f"{sample.source} labels {sample.file_name}, which may be {best[0]} or {best[1]}. "
                "Name the right folder with --images."
            )
        if not best and not sample.embedded:
            raise FGOSError(
                f"{sample.source} labels {sample.file_name}, which is not under {self.folder}. "
                "Name the folder of photographs with --images."
            )
        return best[0] if best else None

    def other_than(self, files: list[Path | None]) -> list[Path]:
        used = {file.resolve() for file in files if file}
        return [p for paths in self._by_stem.values() for p in paths if p.resolve() not in used]


def unique_stems(samples: list[Sample], files: list[Path | None], splits: list[str]) -> list[str]:
    """A name for each pair. Namesakes in a split get their folders' names in front."""
    paths = [
        Path(os.path.abspath(file or sample.source))
        for sample, file in zip(samples, files, strict=True)
    ]
    counts = Counter(zip(splits, (fold(path.stem) for path in paths), strict=True))
    common = os.path.commonpath([path.parent for path in paths])
    stems = []
    seen: dict[object, Sample] = {}
    for sample, path, split in zip(samples, paths, splits, strict=True):
        stem = path.stem
        if counts[split, fold(stem)] > 1:
            stem = "_".join([*path.relative_to(common).parent.parts, stem])
        for key in (path, (split, fold(stem))):
            if seen.setdefault(key, sample) is not sample:
                raise FGOSError(
                    f"{path.stem} is labelled twice, in {seen[key].source} and {sample.source}. "
                    "Remove one, or rename it if they are different photographs."
                )
        stems.append(stem)
    return stems


def _words(path: Path | PurePosixPath) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(str(path))))
