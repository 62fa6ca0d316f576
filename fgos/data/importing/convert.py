"""Drawing the masks of labelled photographs, and writing the dataset folder."""

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import FGOSError
from ...io.decoding import Size, image_size
from ...io.files import atomic_path, remove
from ...io.guard import check_outputs
from ...io.listing import IMAGE_SUFFIXES, LeftOut, describe_left_out, fold, some
from ...io.masks import IGNORE
from ..folder_names import split_named
from .label_files import folder_of, naming, read_samples
from .photographs import Photographs, unique_stems
from .sample import Sample
from .shapes import Stray

_RESERVED = {"_background_": 0, "__ignore__": IGNORE}  # LabelMe's conventions
_APART = ("annotations", "labels")  # folders whose photographs are beside them, not in them


@dataclass
class Imported:
    pairs: Counter[str]  # by split, or under ""
    empty: int  # masks with nothing in them
    lines: int  # shapes that were given a width
    has_ignore: bool
    unlabelled: list[Path]  # photographs that no label file mentions
    warnings: list[str] = field(default_factory=list)  # the shapes, labels and files left out


def import_labels(
    source: Path,
    out: Path,
    *,
    images: Path | None = None,
    labels: Sequence[str] = (),
    classes: Sequence[str] = (),
    line_width: int = 3,
    fill_boxes: bool = False,
    encoding: str | None = None,
    pair_by: str | None = None,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Imported:
    """Write the labels in ``source``, a label file or a folder, as the dataset folder ``out``.

    ``labels`` are merged into one crack class; ``classes``, background first, are kept apart.
    ``pair_by`` is "name" or "path", for label files that disagree with their own names.
    ``out`` appears whole or not at all.
    """
    if not 1 <= line_width <= 1000:
        raise FGOSError(f"--line-width is {line_width}. It must be from 1 to 1000 pixels.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FGOSError(f"{out} exists and is not empty. Choose a new folder.")
    check_outputs({"--out": out / "masks"})
    samples, left_out = read_samples(source, line_width, encoding)
    values = _label_values(samples, labels, classes)
    if not fill_boxes:
        _leave_out_frames(samples, values)
    root = folder_of(source)
    beside = Path(os.path.abspath(root))
    apart = beside.name.lower() in _APART
    photographs = Photographs(images or (beside.parent if apart else root), pair_by)
    files = []
    for sample in samples:
        with naming(sample.source):
            files.append(photographs.find(sample))
    splits = [_split_of(sample, root) for sample in samples]
    if any(splits):
        splits = [split or "train" for split in splits]
    stems = unique_stems(samples, files, splits)

    shapes = [shape for sample in samples for shape in sample.shapes]
    drawn = [shape for shape in shapes if _label_key(shape.label) in values]
    has_ignore = any(values[_label_key(shape.label)] == IGNORE for shape in drawn)
    white = 1 if has_ignore or len(classes) > 2 else 255
    done = Imported(Counter(), 0, 0, has_ignore, [])
    with _staged(out) as folder:
        for index in progress(range(len(samples))):
            sample, split, stem = samples[index], folder / splits[index], stems[index]
            with naming(sample.source):
                copy = _copy_photograph(sample, files[index], split / "images", stem)
            mask = _draw_mask(sample, files[index], copy, values, done)
            if mask is None:
                remove(copy)
                left_out.append(LeftOut(files[index] or sample.source, "no usable shape"))
                continue
            done.pairs[splits[index]] += 1
            done.empty += not mask.any()
            (split / "masks").mkdir(exist_ok=True)
            Image.fromarray(mask * np.uint8(white)).save(split / "masks" / f"{stem}.png")
        if done.empty == done.pairs.total() and done.warnings:
            fix = "Draw cracks as polygons or lines, and export them as segmentation."
            raise FGOSError(f"No shape outlines a crack. {done.warnings[0]} {fix}")
        for split in {folder / name for name in splits if name and not done.pairs[name]}:
            remove(split)
    unused = Counter(shape.label for shape in shapes if _label_key(shape.label) not in values)
    if unused:
        listed = ", ".join(f"{label!r} ({count})" for label, count in sorted(unused.items()))
        done.warnings.append(f"Left out, as not crack: the shapes labelled {listed}.")
    done.warnings += _cautions(samples, files)
    done.warnings += describe_left_out(left_out)
    whole_folder = source.is_dir() or source.suffix.lower() in (".yaml", ".yml")
    done.unlabelled = photographs.other_than(files) if whole_folder else []
    return done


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


def _leave_out_frames(samples: list[Sample], values: dict[str, int]) -> None:
    """A rectangle or a circle round a crack would, filled in, be mostly wall."""

    def frame(size: Size) -> np.ndarray:
        raise Stray("is a rectangle or a circle (--fill-boxes fills those)")

    for sample in samples:
        for shape in sample.shapes:
            if shape.is_frame and values.get(_label_key(shape.label)) not in (0, IGNORE):
                shape.draw = frame


def _cautions(samples: list[Sample], files: list[Path | None]) -> list[str]:
    affected = defaultdict(list)
    for sample, file in zip(samples, files, strict=True):
        for caution in sample.cautions:
            affected[caution].append(file or sample.source)
    return [f"The labels of {some(paths, 20)}: {text}" for text, paths in sorted(affected.items())]


def _split_of(sample: Sample, root: Path) -> str:
    """From a folder such as Roboflow's ``valid/``, or a name such as ``instances_Train.json``."""
    words = [part.lower() for part in sample.source.relative_to(root).parts[:-1]]
    if sample.shared_file:
        words += re.findall("[a-z]+", sample.source.stem.lower())
    return next(filter(None, map(split_named, [sample.subset, *words[::-1]])), "")


def _copy_photograph(sample: Sample, file: Path | None, folder: Path, stem: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    suffix = (file or Path(sample.file_name)).suffix
    copy = folder / (stem + (suffix if suffix.lower() in IMAGE_SUFFIXES else ".png"))
    if file:
        shutil.copyfile(file, copy)
    elif sample.embedded:
        copy.write_bytes(sample.embedded())
    return copy


def _draw_mask(
    sample: Sample, file: Path | None, copy: Path, values: dict[str, int], done: Imported
) -> np.ndarray | None:
    """None if all its shapes are strays: an empty mask would call it free of cracks."""
    photograph = file or f"the photograph inside {sample.source}"
    try:
        size = image_size(copy)
    except FGOSError as error:
        raise FGOSError(str(error).replace(str(copy), str(photograph))) from None
    if sample.size and sample.size not in (size, size[::-1] if sample.stretches else size):
        cause = "Use the photograph that was labelled, not a resized copy."
        if sample.size == size[::-1]:
            cause = (
                "If the tool showed it on its side, remove the EXIF rotation from the file. If it "
                "showed it upright, export the labels in the tool's own format, or as YOLO."
            )
        raise FGOSError(
            f"{sample.source} was drawn on {sample.size[1]}x{sample.size[0]} pixels, but "
            f"{photograph} is {size[1]}x{size[0]}. {cause}"
        )
    mask = np.zeros(size, np.uint8)
    strays = 0
    for shape in sample.shapes:
        if _label_key(shape.label) not in values:
            continue
        try:
            with naming(f"{sample.source}, {shape.place},"):
                covered = shape.draw(size)
            if not covered.any():
                raise Stray("covers no pixel of the photograph")
        except Stray as what:
            done.warnings.append(f"{sample.source}: {shape.place} {what}, and was left out.")
            strays += 1
            continue
        mask[covered] = values[_label_key(shape.label)]
        done.lines += shape.is_line
    return None if strays and not mask.any() else mask


def _label_key(label: str) -> str:
    return fold(label.strip())


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    out = out.resolve()
    with atomic_path(out) as folder:
        yield folder
        if out.exists():
            out.rmdir()
