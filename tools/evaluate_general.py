"""Score general weights as ``fgos predict`` runs them, on cracks and on surfaces without any.

Choose weights and thresholds with --split val. CrackForest is scored only with --split test.
"""

import argparse
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from fgos import FGOSError
from fgos.detection.detector import MIN_AREA_PX, Detection, Detector
from fgos.detection.judging import Limits, Scores, judge
from fgos.io.files import write_json
from fgos.io.guard import guard_outputs
from fgos.io.images import read_image
from fgos.io.masks import read_mask
from fgos.io.sources import Photograph
from fgos.measurement.grouping import group_pieces
from fgos.measurement.pieces import remove_specks
from fgos.scoring.counts import ImageCounts, count_image
from fgos.scoring.scores import summarise
from mmseg_fgos.datasets import CrackForestDataset
from mmseg_fgos.datasets.surfaces import BENCHMARKS, SETS, Photo, find_root, photos
from mmseg_fgos.datasets.synthetic import make_sample
from mmseg_fgos.datasets.synthetic.transplant import crack_free_box
from mmseg_fgos.probe.rows import RowCounts, count_rows, score_rows

SWEEP = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
LIMITS = [Limits(*each) for each in product((-2.5, -1.5), (-1, 0, 1), (0.1, 0.2))]
MARGIN_PX, MIN_SIDE_PX = 24, 96  # of a real crack-free crop
GENERATED_SIZE = (384, 384)
GENERATED_SEEDS = {"val": 2**40 + 1, "test": 2**40 + 2}  # training's seeds are below 2**31
LINES, ALONE = "without_dinov2", "without_second_opinion"

Counts = tuple[ImageCounts, RowCounts]


def find_sets(args: argparse.Namespace) -> dict[str, list[Photo]]:
    """Validation covers every set under the data root. Only the benchmarks have test splits."""
    root = find_root(args.data_root)
    if args.split == "val":
        names = [name for name in args.sets or SETS if name in BENCHMARKS or (root / name).is_dir()]
        return {name: found for name in names if (found := photos(name, "val", root))}
    datasets: dict[str, Any] = {name: kind(root, "test") for name, kind in BENCHMARKS.items()}
    datasets["CrackForest"] = CrackForestDataset(root, "all")
    return {name: [Photo(p.image, p.mask) for p in d.pairs] for name, d in datasets.items()}


def samples(args: argparse.Namespace) -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    """The name of a set, an RGB picture, and its label, or None if it has no crack."""
    for name, found in find_sets(args).items():
        for photo in found:
            picture, label = read_image(photo.image), read_mask(photo.mask) if photo.mask else None
            yield name, picture, label
            if (
                name in BENCHMARKS
                and label is not None
                and (box := crack_free_box(label, MARGIN_PX, MIN_SIDE_PX))
            ):
                yield f"{name} crops", picture[box], None
    for index in range(args.generated):
        rng = np.random.default_rng([GENERATED_SEEDS[args.split], index])
        yield "generated", make_sample(rng, GENERATED_SIZE, cracks=False, hard=True)[0], None


def swept(found: Detection, source: Photograph) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Masks and their bridges at other thresholds, and by other rules of the second opinion."""
    for threshold in SWEEP:
        mask = remove_specks(found.probability > math.floor(255 * threshold), MIN_AREA_PX)
        yield str(threshold), mask, group_pieces(mask, source).bridges
    if found.second_opinion != "off":
        marked = found.mask | found.doubtful
        y, x = np.nonzero(marked)
        belief = np.zeros(0) if found.belief is None else found.belief[y, x].astype(float)
        scores = Scores(y, x, np.log(belief / (256 - belief)))
        for limits in LIMITS:
            yield str(limits), *judge(marked, scores, source, limits, MIN_AREA_PX)


def variants(
    detectors: dict[str, Detector], picture: np.ndarray, sweep: bool
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The name of each way to detect, its mask and its bridges. The network looks only once."""
    source = Photograph.from_array(picture)
    probability = detectors["metrics"].probability(source)
    found = {name: each.interpret(source, probability) for name, each in detectors.items()}
    if found["metrics"].second_opinion.startswith("unavailable"):
        raise FGOSError(f"The second opinion is {found['metrics'].second_opinion}")
    for name, each in found.items():
        yield name, each.mask, each.bridges
    if sweep:
        yield from swept(found["metrics"], source)


def score_cracks(counts: Sequence[ImageCounts]) -> dict[str, float]:
    lines = [count.topology for count in counts if count.topology]
    recall = sum(t.matched for t in lines) / max(sum(t.matched + t.missed for t in lines), 1)
    return {**summarise(counts).metrics, "centreline_recall": 100 * recall}


def score_crack_free(counts: Sequence[ImageCounts]) -> dict[str, float]:
    lines = [count.topology for count in counts if count.topology]
    sound, flagged = sum(count.confusion[0] for count in counts)  # type: ignore[misc]
    cracks = np.array([line.component_error for line in lines])
    return {
        "false_centreline_px_per_megapixel": float(
            1e6 * sum(t.spurious for t in lines) / (sound + flagged)
        ),
        "flagged_percent": float(100 * flagged / (sound + flagged)),
        "false_cracks_per_image": float(cracks.mean()),
        "clean_images_percent": float(100 * np.mean(cracks == 0)),
    }


def score(kind: str, counts: Sequence[Counts]) -> dict[str, float]:
    pixels, rows = zip(*counts, strict=True)
    return (score_cracks if kind == "cracks" else score_crack_free)(pixels) | score_rows(rows)


def evaluate(args: argparse.Namespace) -> dict[str, Any]:
    make = partial(Detector, args.weights, args.scale, args.threshold)
    detector = make(second_opinion=args.second_opinion)
    detectors = {
        "metrics": detector,
        LINES: make(second_opinion=detector.second_opinion is not None, dinov2=False),
        ALONE: make(second_opinion=False),
    }
    counts: dict[tuple[str, str], dict[str, list[Counts]]] = defaultdict(lambda: defaultdict(list))
    for name, picture, label in samples(args):
        kind = "crack_free" if label is None else "cracks"
        label = np.zeros(picture.shape[:2], np.uint8) if label is None else label
        last: tuple[np.ndarray, ImageCounts] | None = None
        for variant, mask, bridges in variants(detectors, picture, args.sweep):
            if last is None or not np.array_equal(mask, last[0]):  # skeletons are slow
                last = mask, count_image(mask, label, prediction=mask, sweep=False)
            counts[kind, name][variant].append((last[1], count_rows(mask, bridges, label == 1)))
    sets: dict[str, dict[str, Any]] = {"cracks": {}, "crack_free": {}}
    for (kind, name), by_variant in counts.items():
        scores = {variant: score(kind, each) for variant, each in by_variant.items()}
        sets[kind][name] = {
            "images": len(by_variant[ALONE]),
            "megapixels": float(sum(count.confusion.sum() for count, _ in by_variant[ALONE]) / 1e6),
            **{variant: scores.pop(variant) for variant in detectors},
            "sweep": scores,
        }
    settings = {**detector.settings, "min_area": MIN_AREA_PX, "resolution": "native"}
    return {"format_version": 1, **settings, "split": args.split, **sets}


def show(result: dict[str, Any]) -> None:
    print(f"{result['split']} split, threshold {result['threshold']}, scale {result['scale']}")
    near = ("rows", "false_rows", "recall_12px", "clIoU_12px")
    shown = {
        "cracks": ("F1", "clIoU", "centreline_recall", *near),
        "crack_free": ("false_centreline_px_per_megapixel", "clean_images_percent", "rows"),
    }
    titles = {"metrics": "as predicted", LINES: "without DINOv2", ALONE: "no second opinion"}
    for kind, keys in shown.items():
        for name, scores in result[kind].items():
            print(f"{name}, {scores['images']} images: {', '.join(keys)}")
            rows = {title: scores[variant] for variant, title in titles.items()} | scores["sweep"]
            for title, row in rows.items():
                print(f"  {title:<40}" + "".join(f"{row[key]:9.1f}" for key in keys))


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("weights", nargs="?", help="general (the default), open, or a file")
    add("--split", choices=("val", "test"), default="val", help="(default: val)")
    add("--json", type=Path, metavar="FILE", help="write the scores here")
    add("--data-root", metavar="DIR", help="holds the real sets (default: $FGOS_DATA, or data/)")
    add(
        "--scale",
        type=lambda text: [float(scale) for scale in text.split(",")],
        metavar="S[,S...]",
        help="as for fgos predict",
    )
    add("--threshold", type=float, metavar="T", help="as for fgos predict")
    add("--second-opinion", nargs="?", const=True, metavar="PROBE", help="as for fgos predict")
    add("--sets", nargs="+", choices=list(SETS), metavar="SET", help="validate on these alone")
    add("--generated", type=int, default=200, metavar="N", help="negatives to make (default: 200)")
    add("--no-sweep", dest="sweep", action="store_false", help="skip validation's other thresholds")
    args = parser.parse_args(argv)
    args.sweep &= args.split == "val"
    try:
        with guard_outputs({"--json": args.json}):
            result = evaluate(args)
            show(result)
            if args.json:
                write_json(args.json, result)
    except (FGOSError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
