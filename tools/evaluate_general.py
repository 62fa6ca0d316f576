"""Score general weights as ``fgos predict`` runs them, on cracks and on surfaces without any.

Choose weights and a threshold with --split val. CrackForest is scored only with --split test.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from fgos import FGOSError
from fgos.detection.detector import Detector
from fgos.inspection.pipeline import MIN_AREA_PX
from fgos.io.files import write_json
from fgos.io.images import read_image
from fgos.io.masks import read_mask
from fgos.io.sources import Photograph
from fgos.measurement.measurement import remove_specks
from mmseg_fgos.datasets import CrackForestDataset, CrackMapDataset, DeepCrackDataset, Pair
from mmseg_fgos.datasets.synthetic import make_sample
from mmseg_fgos.datasets.synthetic.transplant import crack_free_box
from mmseg_fgos.evaluation import count_image, summarise

SWEEP = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MARGIN_PX, MIN_SIDE_PX = 24, 96  # of a real crack-free crop
GENERATED_SIZE = (384, 384)
GENERATED_SEEDS = {"val": 2**40 + 1, "test": 2**40 + 2}  # training's seeds are below 2**31


def crack_free_crops(pairs: Sequence[Pair]) -> Iterator[np.ndarray]:
    """The largest box of each photograph that is well away from every labelled crack."""
    for pair in pairs:
        if box := crack_free_box(read_mask(pair.mask), MARGIN_PX, MIN_SIDE_PX):
            yield read_image(pair.image)[box]


def generated_negatives(split: str, count: int) -> Iterator[np.ndarray]:
    for index in range(count):
        rng = np.random.default_rng([GENERATED_SEEDS[split], index])
        yield make_sample(rng, GENERATED_SIZE, cracks=False, hard=True)[0]


def look_at(detector: Detector, path: Path) -> np.ndarray:
    return detector.probability(Photograph(path), lambda share: None)


def look_at_all(detector: Detector, pictures: Iterator[np.ndarray]) -> list[np.ndarray]:
    maps = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.bmp")
        for picture in pictures:
            Image.fromarray(picture).save(path)
            maps.append(look_at(detector, path))
    return maps


def decide(probability: np.ndarray, threshold: float) -> np.ndarray:
    """The mask that ``fgos predict`` writes for a uint8 (H, W) probability map."""
    return remove_specks(probability > math.floor(255 * threshold), MIN_AREA_PX)


def score_cracks(
    maps: Sequence[np.ndarray], labels: Sequence[np.ndarray], threshold: float, topology: bool
) -> dict[str, float]:
    counts = [
        count_image(p / 255, label, prediction=decide(p, threshold), sweep=False, topology=topology)
        for p, label in zip(maps, labels, strict=True)
    ]
    return summarise(counts).metrics


def score_crack_free(maps: Sequence[np.ndarray], threshold: float) -> dict[str, float]:
    masks = [decide(probability, threshold) for probability in maps]
    cracks = np.array([cv2.connectedComponents(mask.view(np.uint8))[0] - 1 for mask in masks])
    return {
        "flagged_percent": float(100 * sum(m.sum() for m in masks) / sum(m.size for m in masks)),
        "false_cracks_per_image": float(cracks.mean()),
        "clean_images_percent": float(100 * np.mean(cracks == 0)),
    }


def evaluate(args: argparse.Namespace) -> dict[str, Any]:
    detector = Detector(args.weights, args.scale, args.threshold)
    datasets = {
        "DeepCrack": DeepCrackDataset(args.data_root, args.split),
        "CrackMap": CrackMapDataset(args.data_root, args.split),
    }
    negatives = {f"{name} crops": crack_free_crops(d.pairs) for name, d in datasets.items()}
    negatives["generated"] = generated_negatives(args.split, args.generated)
    if args.split == "test":
        datasets["CrackForest"] = CrackForestDataset(args.data_root, "all")
    sweep = SWEEP if args.split == "val" else ()

    cracks, crack_free = {}, {}
    for name, dataset in datasets.items():
        maps = [look_at(detector, pair.image) for pair in dataset.pairs]
        labels = [read_mask(pair.mask) for pair in dataset.pairs]
        cracks[name] = {
            "images": len(maps),
            "split": dataset.split,
            "split_hash": dataset.split_hash,
            "metrics": score_cracks(maps, labels, detector.threshold, topology=True),
            "sweep": {str(t): score_cracks(maps, labels, t, topology=False) for t in sweep},
        }
    for name, pictures in negatives.items():
        if maps := look_at_all(detector, pictures):
            crack_free[name] = {
                "images": len(maps),
                "megapixels": sum(probability.size for probability in maps) / 1e6,
                "metrics": score_crack_free(maps, detector.threshold),
                "sweep": {str(t): score_crack_free(maps, t) for t in sweep},
            }
    settings = {**detector.settings, "min_area": MIN_AREA_PX, "resolution": "native"}
    sets = {"cracks": cracks, "crack_free": crack_free}
    return {"format_version": 1, **settings, "split": args.split, **sets}


def show(result: dict[str, Any]) -> None:
    print(f"{result['split']} split, threshold {result['threshold']}, scale {result['scale']}")
    for kind, swept in (("cracks", "F1"), ("crack_free", "flagged_percent")):
        for name, scores in result[kind].items():
            print(f"{name}, {scores['images']} images")
            print(
                "  " + ", ".join(f"{key} {value:.4g}" for key, value in scores["metrics"].items())
            )
            if steps := [f"{t}: {row[swept]:.3g}" for t, row in scores["sweep"].items()]:
                print(f"  {swept} by threshold: {', '.join(steps)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("weights", nargs="?", help="a .pth or .safetensors file (default: the shipped model)")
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
    add("--generated", type=int, default=200, metavar="N", help="negatives to make (default: 200)")
    args = parser.parse_args(argv)
    try:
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
