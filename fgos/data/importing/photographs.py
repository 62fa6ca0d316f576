"""Matching label files to photographs, which are seldom where the files say."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from ...errors import FGOSError
from ...io.images import list_images
from ...io.listing import fold
from .label_files import LABEL_SUFFIXES
from .sample import Sample

# Label Studio puts a number before the name of what is uploaded, and tidies the rest.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")


class Photographs:
    """The pictures under a folder."""

    def __init__(self, folder: Path, pair_by: str | None = None) -> None:
        self.folder, self.pair_by = folder, pair_by
        self._by_stem, self._as_uploaded = defaultdict(list), defaultdict(list)
        for path in list_images(folder, recursive=True):
            self._by_stem[fold(path.stem)].append(path)
            tidied = re.sub(r"[^-\w.]", "", fold(path.stem).replace(" ", "_"))
            self._as_uploaded[tidied].append(path)

    def find(self, sample: Sample) -> Path | None:
        """A sample's photograph, or None if only the copy inside its label file is left."""
        given = PurePosixPath(str(sample.file_name).replace("\\", "/"))
        stated = sample.source.parent / given
        # Some tools put the label file's own name where the photograph's belongs.
        is_there = given.suffix.lower() not in LABEL_SUFFIXES and os.path.isfile(stated)
        named = self._by_stem.get(fold(given.stem), [])
        if not named and (prefix := _UPLOAD_PREFIX.match(given.stem)):
            named = self._as_uploaded.get(fold(given.stem[prefix.end() :]), [])
        # A photograph and its own label file are often renamed together.
        own = [] if sample.shared_file else self._by_stem.get(fold(sample.source.stem), [])
        if is_there:
            own = [path for path in own if path.parent.resolve() == stated.parent.resolve()]
        differ = fold(given.stem) != fold(sample.source.stem)
        if differ and own and (is_there or named) and not self.pair_by:
            raise FGOSError(
                f"{sample.source} has the name of {own[0].name}, but says that it labels "
                f"{given.name}. If photographs and labels were renamed together, pass --pair-by "
                "name; if only the label files were, pass --pair-by path."
            )
        by_name = bool(own) and differ and self.pair_by == "name"
        if is_there and not by_name:
            return stated
        found = (named or own) if self.pair_by == "path" else (own or named)
        hints = _words(given.parent) | _words(Path(sample.source.parent.name, sample.source.stem))
        hints |= _words(Path(sample.subset))
        place = Path(os.path.abspath(sample.source)).parent.parts

        def fit(path: Path) -> tuple[bool, bool, int]:
            folders = _words(path.parent.relative_to(self.folder))
            # As YOLO pairs them: the same path, but for images/ in place of labels/.
            parts = Path(os.path.abspath(path)).parent.parts
            twins = [part.replace("images", "labels") for part in parts] == [
                part.replace("images", "labels") for part in place
            ]
            return fold(path.name) == fold(given.name), twins, len(hints & folders)

        best = [path for path in found if fit(path) == max(map(fit, found))]
        name = given.stem if given.suffix.lower() in LABEL_SUFFIXES else sample.file_name
        if len(best) > 1:
            together = best[0].parent == best[1].parent
            fix = "Move the other away." if together else "Name the right folder with --images."
            raise FGOSError(
                f"{sample.source} labels {name}, which may be {best[0]} or {best[1]}. {fix}"
            )
        if not best and not sample.embedded:
            raise FGOSError(
                f"{sample.source} labels {name}, which is not under {self.folder}. "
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
