"""List the photographs that recur in the shipped models' data, cropped, mirrored or turned.

Sets gathered from the web share pictures with the benchmarks, and hold one wall many times.
The list, mmseg_fgos/datasets/repeats.json, keeps both out of the wrong split.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

FOLDERS = (
    "DeepCrack/train_img", "DeepCrack/test_img", "CrackMap/images", "CrackForest/image",
    "RoboflowCracks/images", "Ceramic/images", "Masonry/images", "ConfinedMasonry/images",
    "UAV75/images", "CrackSight/images", "no-cracks/brickwork", "no-cracks/grooved-brick",
)  # fmt: skip
# RoboflowCracks was stretched square, which SIFT does not see through unless both sides are.
STRETCHED = ("DeepCrack/train_img", "DeepCrack/test_img", "RoboflowCracks/images")
SIDE, FEATURES, NEIGHBOURS = 320, 200, 4
MIN_INLIERS = 10
MIN_SPREAD_PX = 20  # a watermark matches too, but only along a strip


def features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SIFT points (N, 2) and their descriptors (N, 128)."""
    points, vectors = cv2.SIFT.create(FEATURES, contrastThreshold=0.02).detectAndCompute(grey, None)
    if not points:
        return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
    return np.array([point.pt for point in points], np.float32), vectors


def show_one_place(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether matched (N, 2) points agree on one affine map over an area."""
    _, inliers = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=4)
    sides = [np.unique(side[inliers.ravel() > 0].round(), axis=0) for side in (ours, theirs)]
    return all(
        len(side) >= MIN_INLIERS and np.linalg.eigvalsh(np.cov(side.T))[0] > MIN_SPREAD_PX**2
        for side in sides
    )


def find_repeats(root: Path, folders: tuple[str, ...], square: bool) -> set[tuple[str, str]]:
    names, plain, mirrored = [], [], []
    for path in sorted(path for folder in folders for path in (root / folder).iterdir()):
        if (grey := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) is not None:
            fy, fx = (SIDE / (side if square else max(grey.shape)) for side in grey.shape)
            grey = cv2.resize(grey, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)
            names.append(path.relative_to(root).with_suffix("").as_posix())
            plain.append(features(grey))
            mirrored.append(features(cv2.flip(grey, 1)))
    points, vectors = (np.concatenate(part) for part in zip(*plain, strict=True))
    owners = np.repeat(np.arange(len(names)), [len(found) for found, _ in plain])
    index = cv2.flann.Index(vectors, dict(algorithm=1, trees=2))  # type: ignore[arg-type]
    pairs = set()
    for view in (plain, mirrored):
        for ours, (places, queries) in enumerate(view):
            if len(queries) < MIN_INLIERS:
                continue
            matches = defaultdict(list)
            nearest, _ = index.knnSearch(queries, NEIGHBOURS, params=dict(checks=24))
            for place, hits in zip(places, nearest, strict=True):
                for hit in hits[owners[hits] != ours]:
                    matches[owners[hit]].append((place, points[hit]))
            for theirs, found in matches.items():
                if len(found) >= MIN_INLIERS and show_one_place(*np.swapaxes(found, 0, 1).copy()):
                    pairs.add((names[min(ours, theirs)], names[max(ours, theirs)]))
    return pairs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_root", type=Path, help="the folder that holds the sets")
    root = parser.parse_args().data_root
    repeats = find_repeats(root, FOLDERS, square=False) | find_repeats(root, STRETCHED, square=True)
    rows = map(json.dumps, sorted(repeats))
    print("[\n" + ",\n".join(rows) + "\n]")
