"""The real sets behind the shipped models, and their splits by source photograph."""

import hashlib
import json
import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from fgos.errors import FGOSError

from .folders import CrackMapDataset, DeepCrackDataset
from .unscored import CRACK500_WHOLE, training_pairs

REPEATS = Path(__file__).with_name("repeats.json")  # written by tools/find_repeats.py

Style = Literal["tight", "wide", "thin", "loose", "none"]


class SurfaceSet(NamedTuple):
    """A folder of photographs, and how to learn from it.

    Attributes:
        style: Its labels follow the visible crack (tight), are a steady stroke wider (wide) or
            thinner (thin), only enclose it (loose), or there are no cracks (none).
        scales: The range of magnification of its crops.
        native: The share of its crops that keep their pixels.
        ending: What follows the name of the source photograph, or of a run of similar views.
        commercial: Whether its terms plainly allow commercial use.
        held: The share of its photographs that is kept for validation.
    """

    style: Style
    scales: tuple[float, float]
    native: float = 0.3
    ending: str = "$"
    commercial: bool = False
    held: float = 0.15


SETS = {
    "DeepCrack": SurfaceSet("tight", (0.4, 2.2), 0.4, ending=r"-\d+$"),
    "CrackMap": SurfaceSet("wide", (0.75, 1.4), 0.6, ending=r" ?\(\d+\)$"),
    CRACK500_WHOLE: SurfaceSet("wide", (0.9, 2.0), 0.2),
    "ConfinedMasonry": SurfaceSet("thin", (0.6, 1.7)),
    "Ceramic": SurfaceSet("thin", (0.8, 2.0)),
    "UAV75": SurfaceSet("thin", (0.8, 2.0), ending=r"[a-z]$"),
    "Masonry": SurfaceSet("tight", (0.55, 1.7), ending=r"_\d+$"),
    "CrackSight": SurfaceSet("loose", (0.33, 1.2)),
    "Motorway": SurfaceSet("thin", (0.5, 1.3), ending=r"\d$", held=0.3),
    "RoboflowCracks": SurfaceSet("loose", (0.55, 1.7), ending=r"(-Copy|_png|_jpe?g)$"),
    "no-cracks/brickwork": SurfaceSet("none", (0.5, 1.8), commercial=True),
    "no-cracks/grooved-brick": SurfaceSet("none", (0.6, 1.8), ending=r"\d$"),
    "no-cracks/facades": SurfaceSet("none", (0.6, 2.5)),
    "no-cracks/textures": SurfaceSet("none", (0.8, 2.2), commercial=True),
}
BENCHMARKS = {"DeepCrack": DeepCrackDataset, "CrackMap": CrackMapDataset}


class Photo(NamedTuple):
    image: Path
    mask: Path | None


def _key(path: Path, root: Path) -> str:
    return path.relative_to(root).with_suffix("").as_posix()


def _source(key: str) -> str:
    """The name that a picture shares with the other crops of its photograph."""
    name = next((name for name in SETS if key.startswith(f"{name}/")), None)
    return re.sub(SETS[name].ending, "", key) if name else key


@cache
def _places() -> DisjointSet:
    """Source photographs, joined where they show one place."""
    places = DisjointSet()
    for pair in json.loads(REPEATS.read_text(encoding="utf-8")):
        for key in pair:
            places.add(_source(key))
        places.merge(*map(_source, pair))
    return places


def _place(image: Path, root: Path) -> set[str]:
    source = _source(_key(image, root))
    return _places().subset(source) if source in _places() else {source}


def _scored(root: Path) -> set[str]:
    """The source photographs of the benchmarks' validation and test splits."""
    splits = [kind(root, split) for kind in BENCHMARKS.values() for split in ("val", "test")]
    return {_source(_key(pair.image, root)) for split in splits for pair in split.pairs}


def _split(name: str, root: Path) -> dict[str, list[Photo]]:
    """Deal whole groups of views, in the order of their hashes, to validation."""
    folder, labelled = root / name, SETS[name].style != "none"
    images = sorted((folder / "images" if labelled else folder).glob("*.jpg"))
    if not images:
        raise FGOSError(
            f"{folder} has no photographs. docs/model-card.md says where to get them. To train "
            "without them, set their share to 0 in train_dataloader.dataset.shares."
        )
    groups = defaultdict(list)
    for image in images:
        place = _place(image, root)
        # A "sound" picture that a labelled set has too shows a crack.
        if labelled or all(source.startswith(name) for source in place):
            mask = folder / "masks" / f"{image.stem}.png" if labelled else None
            groups[min(place)].append(Photo(image, mask))
    room = round(SETS[name].held * len(images))
    splits: dict[str, list[Photo]] = {"train": [], "val": []}
    for key in sorted(groups, key=lambda key: hashlib.sha256(key.encode()).digest()):
        held = len(groups[key]) <= min(room - len(splits["val"]), max(room * 0.8, 1))
        splits["val" if held else "train"] += groups[key]
    return splits


def find_root(data_root: str | Path | None) -> Path:
    """The folder that holds the sets: ``data_root``, ``$FGOS_DATA`` or ``data``."""
    return Path(data_root or os.environ.get("FGOS_DATA") or "data").expanduser().resolve()


def photos(name: str, split: str, data_root: str | Path | None = None) -> list[Photo]:
    """The ``"train"`` or ``"val"`` photographs of one of ``SETS``."""
    root = find_root(data_root)
    if name not in (*BENCHMARKS, CRACK500_WHOLE):
        found = _split(name, root)[split]
    elif split == "train":
        found = [Photo(pair.image, pair.mask) for pair in training_pairs(name, root)]
    elif name in BENCHMARKS:
        found = [Photo(pair.image, pair.mask) for pair in BENCHMARKS[name](root, split).pairs]
    else:
        found = []  # its folders are not Crack500's splits, so it is for training only
    if split == "train" and SETS[name].style != "none":
        scored = _scored(root)
        found = [photo for photo in found if not _place(photo.image, root) & scored]
    return found
