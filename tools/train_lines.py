"""Train a shipped model's line network, on the sets that the model itself may learn from.

It learns from what the shipped detectors mark, so train it again whenever they change.
"""

import argparse
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from rich.progress import track

from fgos import Detector
from fgos.io.files import atomic_path
from fgos.io.images import read_image
from fgos.io.masks import read_mask
from mmseg_fgos.datasets.surface_mix import read_scenes
from mmseg_fgos.datasets.surfaces import photos
from mmseg_fgos.probe.lines.examples import ClutteredMixer, Steps, find_steps, joined
from mmseg_fgos.probe.lines.fitting import fit
from mmseg_fgos.probe.lines.network import export

SIDE_PX, STEPS = 320, 6000


class Crops(NamedTuple):
    detectors: tuple[str, ...]  # which take turns; `open` errs on our sets as on a new wall
    number: int
    shares: dict[str, float]  # of the sets; the rest is composed


CROPS = {
    "generated": Crops(("open",), 5000, {"no-cracks/brickwork": 0.25, "no-cracks/textures": 0.15}),
    "brick": Crops(
        ("general", "general", "open"),
        1500,
        {
            "Masonry": 0.45, "ConfinedMasonry": 0.15, "no-cracks/brickwork": 0.3,
            "no-cracks/grooved-brick": 0.05,
        },
    ),
    "labelled": Crops(
        ("general", "open"),
        2500,
        {
            "DeepCrack": 0.12, "CrackMap": 0.04, "Crack500-whole-256": 0.02, "Ceramic": 0.06,
            "UAV75": 0.1, "CrackSight": 0.15, "Motorway": 0.14, "RoboflowCracks": 0.3,
            "no-cracks/facades": 0.06,
        },
    ),
}  # fmt: skip
#: Each network's share of windows from CROPS, and from the whole photographs of a set.
SHARES = {
    "general": {
        "generated": 0.22, "brick": 0.18, "labelled": 0.27, "CrackSight": 0.22, "Motorway": 0.08,
        "no-cracks/facades": 0.03,
    },
    "open": {"generated": 1.0},
}  # fmt: skip


@cache
def detector(name: str) -> Detector:
    return Detector(name, second_opinion=False)


def from_crops(name: str, data_root: str | None, rng: Generator) -> Iterator[Steps | None]:
    detectors, count, shares = CROPS[name]
    scenes = read_scenes(shares, data_root, commercial=name in SHARES["open"])
    mixer = ClutteredMixer(scenes, shares, SIDE_PX)
    for turn in track(range(count), name):
        picture, marks = mixer(rng)
        yield find_steps(detector(detectors[turn % len(detectors)]), picture, marks > 0, rng)


def from_photographs(name: str, data_root: str | None, rng: Generator) -> Iterator[Steps | None]:
    for photo in track(photos(name, "train", data_root), name):
        picture = read_image(photo.image)
        label = read_mask(photo.mask) == 1 if photo.mask else np.zeros(picture.shape[:2], bool)
        for model in SHARES:
            yield find_steps(detector(model), picture, label, rng)


def cached_steps(name: str, data_root: str | None, folder: Path) -> Steps:
    file = folder / f"{Path(name).name}.npz"
    if not file.exists():
        find = from_crops if name in CROPS else from_photographs
        steps = joined(find(name, data_root, np.random.default_rng(zlib.crc32(name.encode()))))
        with atomic_path(file) as partial, partial.open("wb") as stream:
            np.savez(stream, *steps)
    return Steps(*np.load(file).values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(SHARES))
    parser.add_argument("--data-root", help="holds the sets (default: $FGOS_DATA, or data/)")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/lines"))
    args = parser.parse_args()
    sets = [cached_steps(name, args.data_root, args.work_dir) for name in SHARES[args.name]]
    out = args.work_dir / f"{args.name}.lines.onnx"
    export(fit(sets, list(SHARES[args.name].values()), STEPS), out)
    print(out)
