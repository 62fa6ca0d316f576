"""Scoring a folder of anyone's predictions on a comparison's splits, as its runs are scored."""

import logging
from collections import defaultdict
from pathlib import Path

from fgos.data.layouts import Pair
from fgos.errors import FGOSError
from fgos.io.images import resize_image
from fgos.io.listing import find_files, some
from fgos.io.masks import MASK_SUFFIXES, read_mask, resize_mask
from fgos.scoring.counts import ImageCounts, count_image
from fgos.scoring.predictions import Predictions
from fgos.scoring.resolution import parse_resolution
from fgos.scoring.scores import SWEPT, summarise

from ..engine.config.nests import dicts_in
from ..evaluation.threshold import source_curve
from .plan import Plan
from .records import Record
from .scoring import gather, scorings_of

log = logging.getLogger(__name__)


def find_predictions(folder: Path, suffix: str, plan: Plan, split: str) -> dict[Pair, Path]:
    """The file for each pair of ``split``, and for those of validation if all are there."""
    if not folder.is_dir():
        raise FGOSError(f"{folder} is not a folder of predictions.")
    if plan.splits[split].has_twin_names:
        raise FGOSError(f"Two {split} photographs have one name, so no folder can hold both maps.")
    by_stem = defaultdict(list)
    for path in find_files(folder, MASK_SUFFIXES, recursive=False).files:
        by_stem[path.stem].append(path)

    def match(pairs: list[Pair]) -> dict[Pair, Path]:
        found = {}
        for pair in pairs:
            paths = by_stem[pair.image.stem + suffix] or by_stem[pair.mask.stem + suffix]
            if len(paths) > 1:
                raise FGOSError(f"{paths[0]} and {paths[1].name} have one name. Remove one.")
            if paths and any(paths[0].samefile(own) for own in (pair.image, pair.mask)):
                raise FGOSError(f"{paths[0]} is one of the dataset's own files, and no prediction.")
            if paths:
                found[pair] = paths[0]
        return found

    pairs, val_pairs = plan.splits[split].pairs, plan.splits["val"].pairs
    files, val = match(pairs), match(val_pairs)
    if missing := [f"{pair.image.stem}{suffix}.png" for pair in pairs if pair not in files]:
        raise FGOSError(
            f"{folder} lacks {len(missing)} of the {len(pairs)} {split} predictions: "
            f"{some(missing)}. If their names end differently, pass --pred-suffix."
        )
    # Splits in folders of their own may use the same names.
    usable = len(val) == len(val_pairs) and set(val.values()).isdisjoint(files.values())
    return files | val if usable else files


def score_predictions(files: dict[Pair, Path], plan: Plan, split: str) -> Record:
    """The scored parts of a result file. Validation's predictions, if any, choose a threshold."""
    predictions = Predictions(list(files.values()))
    metric = next(dicts_in(plan.cfg.test_evaluator))
    usual, tolerance = metric.get("threshold", 0.5), metric.get("tolerance", 0)

    def count(name: str, resolution: str, threshold: float) -> list[ImageCounts]:
        counts, scored = [], plan.splits[name]
        for pair in scored.pairs:
            probability = predictions.read(files[pair])
            label = read_mask(pair.mask, **scored.mask_options)
            _check_shape(files[pair], probability.shape, label.shape)
            label = resize_mask(label, parse_resolution(resolution) or label.shape)
            probability = resize_image(probability, label.shape).clip(0, 1)
            how = dict(threshold=threshold, tolerance=tolerance, ignore_255=True)
            counts.append(count_image(probability, label, name=pair.image.stem, **how))
        return counts

    val, curve = plan.splits["val"].pairs, None
    if all(pair in files for pair in val):
        curve = source_curve(count("val", "256", usual), {p.image.stem: p.group for p in val})
    results = {}
    for scoring, _, resolution in scorings_of([split]):
        resolution = resolution or "256"
        result = _result(count(split, resolution, usual), usual)
        if curve:
            second = _result(count(split, resolution, curve.threshold), curve.threshold)
            for name in SWEPT:  # no threshold changes them
                second["metrics"].pop(name)
                second["per_image"].pop(name, None)
            result["at_threshold"] = second
        results[scoring] = result | {"split": split, "resolution": resolution}
    for warning in predictions.warnings(usual):
        log.warning(warning)
    return gather(results, plan.splits)


def _result(counts: list[ImageCounts], threshold: float) -> Record:
    return {"threshold": threshold, **vars(summarise(counts))}


def _check_shape(path: Path, shape: tuple[int, ...], label: tuple[int, ...]) -> None:
    """A model's input is square or keeps the proportions. Anything else is another view."""
    stretch = shape[0] * label[1] / (shape[1] * label[0])
    if shape[0] != shape[1] and not 0.9 < stretch < 1.1:
        raise FGOSError(
            f"{path} is {shape[1]}×{shape[0]}, but its label is {label[1]}×{label[0]}. It may be "
            "turned, or of another photograph."
        )
