"""Whole generated photographs with their labels, one at a time or as a dataset."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from fgos.io.files import atomic_path

from . import fields as f
from . import masonry, materials
from .camera import photograph
from .clutter import CLUTTER, Clutter, marks, shadows, stains, streaks
from .cracks import crack_layer
from .fields import Size
from .layers import as_scene, lay

MILD_CLUTTER: dict[Clutter, float] = {stains: 3, streaks: 2, shadows: 1, marks: 1}


def wall(
    rng: Generator, size: Size, face: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """A crack-free masonry scene and, if a crack would show there, a route along its joints."""
    if rng.random() < 0.12:
        picture, route = masonry.rubble(rng, size, face), None
    else:
        picture, route = masonry.coursed(rng, size, face)
    scene = as_scene(f.to_bytes(picture))
    if rng.random() < 0.5:
        scene = lay(scene, f.pick(rng, {stains: 3, streaks: 1})(rng, size))
    return scene, route


def make_sample(
    rng: Generator, size: Size = (256, 256), cracks: bool | None = None, *, hard: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Generate a photograph of a surface.

    Args:
        rng: The only source of randomness.
        size: ``(H, W)`` in pixels.
        cracks: Whether it shows any; None leaves that to chance, at 85%.
        hard: Add faint hairlines, wide gaps, masonry, cables, joints, objects and a worse camera.

    Returns:
        The uint8 (H, W, 3) RGB picture and its uint8 (H, W) mask of 0 and 1.
    """
    if cracks is None:
        cracks = rng.random() < 0.85
    if hard and rng.random() < 0.4:
        surface, route = wall(rng, size)
    else:
        surface, route = as_scene(f.to_bytes(materials.solid(rng, size))), None
    while True:
        scene = surface
        if cracks:
            scene = lay(scene, crack_layer(rng, size, route if rng.random() < 0.6 else None, hard))
        for _ in range(rng.poisson(1.3 if hard else 0.6)):
            scene = lay(scene, f.pick(rng, CLUTTER if hard else MILD_CLUTTER)(rng, size))
        mask = (scene[..., 3] > 127).astype(np.uint8)
        if mask.any() or not cracks:  # else clutter has hidden the crack
            return photograph(rng, scene[..., :3].copy(), 1 if hard else 0.4), mask


def write_dataset(
    folder: str | Path,
    train: int = 8,
    val: int = 2,
    test: int = 2,
    size: Size | int = (256, 256),
    seed: int = 0,
) -> Path:
    """Write that many pairs as ``{split}_img/*.jpg`` and 0/255 ``{split}_lab/*.png``.

    Every eighth test picture has no crack. A picture depends only on its seed, split and number.
    """
    folder = Path(folder)
    size = (size, size) if isinstance(size, int) else size
    for stream, (split, count) in enumerate({"train": train, "val": val, "test": test}.items()):
        for index in range(count):
            rng = np.random.default_rng([seed, stream, index])
            picture, mask = make_sample(rng, size, cracks=split != "test" or index % 8 != 7)
            stem = f"{split}{index:04d}"
            with atomic_path(folder / f"{split}_img" / f"{stem}.jpg") as path:
                Image.fromarray(picture).save(path, quality=95)
            with atomic_path(folder / f"{split}_lab" / f"{stem}.png") as path:
                Image.fromarray(mask * 255).save(path)
    return folder
