"""Scoring a folder of saved predictions against a folder of labels."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from ..errors import FGOSError
from ..io.decoding import image_size
from ..io.images import resize_image
from ..io.listing import OTHER_KIND, LeftOut, describe_left_out, find_files, some
from ..io.marks import CrackValue
from ..io.mask_values import Census
from ..io.masks import MASK_SUFFIXES, load_mask, read_mask, resize_mask
from .counts import check_settings, count_image
from .predictions import Predictions
from .resolution import parse_resolution, resolution_name
from .scores import summarise

Pairs = dict[str, tuple[Path, Path]]
Size = tuple[int, int]

_TWIN = "a JPEG beside a mask of its name"


def score_folders(
    predictions: Path,
    labels: Path,
    *,
    pred_suffix: str = "",
    label_suffix: str = "",
    threshold: float = 0.5,
    tolerance: float = 0,
    resolution: str | None = None,
    subset: bool = False,
    invert: bool = False,
    ignore_255: bool = False,
    split: str | None = None,
    crack_value: CrackValue = None,
) -> dict[str, Any]:
    """The scores and their settings, ready to write as JSON. See docs/metrics.md."""
    check_settings(threshold, tolerance)
    warnings: list[str] = []
    pairs = _find_pairs(predictions, labels, pred_suffix, label_suffix, subset, warnings)
    options: dict[str, Any] = dict(invert=invert, ignore_255=ignore_255, crack_value=crack_value)
    census = Census(options)
    size = parse_resolution(resolution) if resolution else _implied_size(pairs)
    predicted = Predictions([prediction for prediction, _ in pairs.values()], crack_value)
    console = Console(stderr=True)
    counts, mostly_crack, inverted, flooded = [], [], [], []
    for name in track(pairs, "Scoring", console=console, disable=not console.is_terminal):
        prediction, label_path = pairs[name]
        probability = predicted.read(prediction)
        mask = load_mask(label_path, **options)
        census.add(label_path, mask)
        warnings += [f"{label_path}: {note}" for note in mask.notes]
        label = mask.labels
        if np.count_nonzero(label == 1) > np.count_nonzero(label == 0):
            mostly_crack.append(label_path)
            if np.count_nonzero(label == 1) > 3 * np.count_nonzero(label == 0):
                inverted.append(label_path)
        elif np.count_nonzero(probability > threshold) > probability.size / 2:
            flooded.append(prediction.name)
        if size and label.shape != size:
            label = resize_mask(label, size)
        if probability.shape != label.shape:
            probability = resize_image(probability, label.shape).clip(0, 1)
        counts.append(
            count_image(
                probability,
                label,
                name=name,
                threshold=threshold,
                tolerance=tolerance,
                ignore_255=True,
            )
        )
    warnings += census.judge() + predicted.warnings(threshold)
    if len(mostly_crack) > len(pairs) / 2:
        fix = "white on black, drop" if invert else "black on white, pass"
        raise FGOSError(
            f"{len(mostly_crack)} of {len(pairs)} labels look inverted: {mostly_crack[0]} is "
            f"mostly crack. If cracks are {fix} --invert."
        )
    if inverted:
        raise FGOSError(
            f"These labels look inverted, unlike the rest: {some(inverted)}. Mend them."
        )
    if flooded:
        warnings.append(
            f"Over half of these predictions is crack: {some(flooded)}. If they are black on "
            "white, or drawn on the photographs, save them as white on black."
        )
    scores = summarise(counts)
    return {
        "format_version": 1,
        "metrics": scores.metrics,
        "threshold": threshold,
        "tolerance": tolerance,
        "resolution": resolution_name(size),
        "split": split or labels.resolve().name,
        "images": len(counts),
        "per_image": scores.per_image,
        "curve": scores.curve,
        **({"warnings": warnings} if warnings else {}),
    }


def _by_name(
    folder: Path, suffix: str, other_suffix: str, flag: str, warnings: list[str]
) -> dict[str, Path]:
    """The images whose stem ends in ``suffix``, and not in a longer ``other_suffix``."""
    found = defaultdict(list)
    listing = find_files(folder, MASK_SUFFIXES, recursive=False)
    lines = describe_left_out(item for item in listing.left_out if item.reason != OTHER_KIND)
    warnings += [line for line in lines if line not in warnings]
    for path in listing.files:
        # A suffix may be given with its extension, as MMSegmentation's are.
        text = path.name if suffix.lower().endswith(path.suffix.lower()) else path.stem
        is_other = len(other_suffix) > len(suffix) and (
            path.stem.endswith(other_suffix) or path.name.endswith(other_suffix)
        )
        if text.endswith(suffix) and not is_other:
            found[text.removesuffix(suffix)].append(path)
    if not found:
        ending = f" whose name ends in {suffix!r}: check {flag}" if suffix else ""
        raise FGOSError(f"{folder} holds no images{ending}.")
    chosen, twins = {}, []
    for name, paths in found.items():
        # Crack500 keeps each photograph, a JPEG, beside its mask.
        masks = [path for path in paths if path.suffix.lower() not in (".jpg", ".jpeg")] or paths
        if len(masks) > 1:
            raise FGOSError(f"{masks[0]} and {masks[1].name} have one name. Remove one of them.")
        chosen[name] = masks[0]
        twins += [LeftOut(path, _TWIN) for path in paths if path != masks[0]]
    warnings += describe_left_out(twins, shown=5)
    return chosen


def _find_pairs(
    predictions: Path,
    labels: Path,
    pred_suffix: str,
    label_suffix: str,
    subset: bool,
    warnings: list[str],
) -> Pairs:
    together = predictions.resolve() == labels.resolve()
    predicted = _by_name(
        predictions, pred_suffix, label_suffix * together, "--pred-suffix", warnings
    )
    labelled = _by_name(labels, label_suffix, pred_suffix * together, "--label-suffix", warnings)
    if together and pred_suffix == label_suffix:
        raise FGOSError(
            f"{labels} is given for both, so each file would be scored against itself. Tell "
            "predictions from labels with --pred-suffix and --label-suffix."
        )
    if unlabelled := sorted(predicted.keys() - labelled.keys()):
        raise FGOSError(
            f"{labels} has no label for {some([predicted[name].name for name in unlabelled])}. "
            f"Its files are named like {min(labelled.values()).name}: if the names end "
            "differently, pass --pred-suffix or --label-suffix."
        )
    if (unpredicted := sorted(labelled.keys() - predicted.keys())) and not subset:
        raise FGOSError(
            f"{predictions} has no prediction for "
            f"{some([labelled[name].name for name in unpredicted])}. Add them, or pass --subset "
            f"to score just the {len(predicted)} that it has."
        )
    if unpredicted:
        warnings.append(
            f"Left out, for want of a prediction: {some([labelled[n].name for n in unpredicted])}."
        )
    return {name: (predicted[name], labelled[name]) for name in sorted(predicted)}


def _label_size(path: Path) -> Size:
    return read_mask(path).shape if path.suffix.lower() == ".mat" else image_size(path)


def _implied_size(pairs: Pairs) -> Size | None:
    """None where predictions have their labels' sizes; else the one size that they all have."""
    sizes = {pair: (image_size(pair[0]), _label_size(pair[1])) for pair in pairs.values()}
    differing = {pair: size for pair, size in sizes.items() if size[0] != size[1]}
    if not differing:
        return None
    (prediction, label), (size, label_size) = next(iter(differing.items()))
    # A model's input size is square. Any other mismatch is more likely a wrong or turned file.
    if size[0] == size[1] and all(predicted == size for predicted, _ in sizes.values()):
        return size
    raise FGOSError(
        f"{prediction} is {size[1]}×{size[0]}, but {label} is {label_size[1]}×{label_size[0]}. If "
        "they show the same view, pass --resolution native or --resolution 256 to resize."
    )
