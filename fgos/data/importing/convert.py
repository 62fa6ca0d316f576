"""Finding label files and their photographs, and writing the dataset folder."""

import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import FGOSError
from ...io.images import IMAGE_SUFFIXES, image_size, list_files
from ...io.masks import IGNORE
from ..layouts import SPLIT_NAMES, fold
from .coco import read_coco
from .labelme import read_labelme
from .photographs import Photographs, unique_stems
from .sample import Sample

_RESERVED = {"_background_": 0, "__ignore__": IGNORE}  # LabelMe's conventions


@dataclass
class Imported:
    pairs: Counter[str]  # by split, or under ""
    empty: int  # masks with nothing in them
    lines: int  # shapes that were given a width
    has_ignore: bool
    unlabelled: list[Path]  # photographs that no label file mentions


def import_labels(
    source: Path,
    out: Path,
    *,
    images: Path | None = None,
    labels: Sequence[str] = (),
    classes: Sequence[str] = (),
    line_width: int = 3,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Imported:
    """Write the labels in ``source``, a JSON file or a folder, as the dataset folder ``out``.

    ``labels`` are merged into one crack class; ``classes``, background first, are kept apart.
    ``out`` appears whole or not at all.
    """
    if line_width < 1:
        raise FGOSError(f"--line-width is {line_width}. It must be at least 1 pixel.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FGOSError(f"{out} exists and is not empty. Choose a new folder.")
    samples = _read_samples(source, line_width)
    values = _label_values(samples, labels, classes)
    root = source if source.is_dir() else source.parent
    beside = Path(os.path.abspath(root))
    photographs = Photographs(images or (beside.parent if beside.name == "annotations" else root))
    files = [photographs.find(sample) for sample in samples]
    splits = [_split_of(sample, root) for sample in samples]
    if any(splits):
        splits = [split or "train" for split in splits]
    stems = unique_stems(samples, files, splits)

    shapes = [shape for sample in samples for shape in sample.shapes]
    drawn = [shape for shape in shapes if _label_key(shape.label) in values]
    has_ignore = any(values[_label_key(shape.label)] == IGNORE for shape in drawn)
    white = 1 if has_ignore or len(classes) > 2 else 255
    empty = 0
    with _staged(out) as folder:
        for index in progress(range(len(samples))):
            sample, split, stem = samples[index], folder / splits[index], stems[index]
            with _naming(sample.source):
                copy = _copy_photograph(sample, files[index], split / "images", stem)
                mask = _draw_mask(sample, files[index] or copy, values)
            empty += not mask.any()
            (split / "masks").mkdir(exist_ok=True)
            Image.fromarray(mask * np.uint8(white)).save(split / "masks" / f"{stem}.png")
    lines = sum(shape.is_line for shape in drawn)
    unlabelled = photographs.other_than(files) if source.is_dir() else []
    return Imported(Counter(splits), empty, lines, has_ignore, unlabelled)


def _read_samples(source: Path, line_width: int) -> list[Sample]:
    if not source.exists():
        raise FGOSError(f"{source} does not exist.")
    if source.suffix.lower() == ".zip" and source.is_file():
        raise FGOSError(f"{source} is an archive. Unpack it, and name the folder.")
    samples = []
    for path in list_files(source, frozenset({".json"}), True) if source.is_dir() else [source]:
        with _naming(path):
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            if isinstance(content, dict) and "shapes" in content:
                samples.append(read_labelme(path, content, line_width))
            elif isinstance(content, dict) and {"images", "annotations"} <= set(content):
                samples += read_coco(path, content)
    if not samples:
        raise FGOSError(f"{source} holds no LabelMe or COCO labels. Export them as one of these.")
    return samples


def _label_values(
    samples: list[Sample], labels: Sequence[str], classes: Sequence[str]
) -> dict[str, int]:
    """The mask value of each label that is to be drawn."""
    counts = Counter(_label_key(shape.label) for sample in samples for shape in sample.shapes)
    used = [label for label in counts if label not in _RESERVED]
    listed = ", ".join(f"{label!r} ({counts[label]})" for label in sorted(used))
    if not used:
        raise FGOSError(f"{samples[0].source}: no shapes are drawn in these labels.")
    if len(classes) == 1 or len(classes) > IGNORE:
        raise FGOSError("--classes takes from 2 to 255 names, background first.")
    for name in [*labels, *classes[1:]]:
        if _label_key(name) not in counts:
            raise FGOSError(f"No shape is labelled {name!r}. The labels are {listed}.")
    if classes and _label_key(classes[0]) in used and _label_key(classes[0]) != "background":
        raise FGOSError(f"--classes starts with the background: put that before {classes[0]!r}.")
    if classes:
        return _RESERVED | {_label_key(name): index for index, name in enumerate(classes)}
    if not labels and len(used) > 1:
        raise FGOSError(
            f"There are several labels: {listed}. Name those that are cracks with --labels, "
            "or keep them apart with --classes background NAME..."
        )
    return _RESERVED | {_label_key(name): 1 for name in labels or used}


def _split_of(sample: Sample, root: Path) -> str:
    """From a folder such as Roboflow's ``valid/``, or a name such as ``instances_Train.json``."""
    words = [part.lower() for part in sample.source.relative_to(root).parts[:-1]]
    if sample.shared_file:
        words += re.findall("[a-z]+", sample.source.stem.lower())
    named = (split for word in words[::-1] for split, names in SPLIT_NAMES.items() if word in names)
    return next(named, "")


def _copy_photograph(sample: Sample, file: Path | None, folder: Path, stem: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    suffix = (file or Path(sample.file_name)).suffix
    copy = folder / (stem + (suffix if suffix.lower() in IMAGE_SUFFIXES else ".png"))
    if file:
        shutil.copyfile(file, copy)
    elif sample.embedded:
        copy.write_bytes(sample.embedded())
    return copy


def _draw_mask(sample: Sample, photograph: Path, values: dict[str, int]) -> np.ndarray:
    size = image_size(photograph)
    if sample.size and sample.size != size:
        cause = "Use the photograph that was labelled, not a resized copy."
        if sample.size == size[::-1]:
            cause = "The tool may have ignored its EXIF rotation: remove that tag from the file."
        raise FGOSError(
            f"{sample.source} was drawn on {sample.size[1]}x{sample.size[0]} pixels, but "
            f"{photograph} is {size[1]}x{size[0]}. {cause}"
        )
    mask = np.zeros(size, np.uint8)
    for shape in sample.shapes:
        if _label_key(shape.label) in values:
            mask[shape.draw(size)] = values[_label_key(shape.label)]
    return mask


def _label_key(label: str) -> str:
    return fold(label.strip())


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn what a malformed label file raises into a message that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise FGOSError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except KeyError as error:
        raise FGOSError(f"{path} lacks the field {error}. Export it again.") from None
    except (ValueError, TypeError, IndexError, AttributeError, OverflowError) as error:
        raise FGOSError(f"{path} is malformed ({error}). Export it again.") from None


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as staging:
        yield Path(staging, "dataset")
        if out.exists():
            out.rmdir()
        Path(staging, "dataset").rename(out)
