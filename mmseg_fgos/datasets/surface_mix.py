"""The training crops of the shipped models: labelled sets, sound surfaces and generated ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.dataset import Compose
from mmseg.registry import DATASETS
from numpy.random import Generator
from skimage.morphology import skeletonize
from torch.utils.data import Dataset

from fgos.data.layouts import Pair
from fgos.errors import FGOSError
from fgos.io.images import read_image
from fgos.io.masks import read_mask

from ..models.mixed_labels import Mark
from .folders import CrackFolderDataset
from .general_mix import Mixer, Pool, Source, as_sample, crack_into, crop, draw_scale
from .surfaces import SETS, Photo, Style, photos
from .synthetic import fields as f
from .synthetic import gaps, materials
from .synthetic.camera import photograph
from .synthetic.layers import UNIT_GAIN, Layer, as_scene, lay

CRACKED_SHARE = 0.4  # of the crops of sound surfaces
ROAD_SHARE = 0.3  # of the generated materials
LOOSE_REACH_PX = 18  # further inside a loose label, its skeleton says nothing about the crack
PIECE_PX = 768  # large photographs are cut up, to be quick to crop


def mark(label: np.ndarray, style: Style) -> np.ndarray:
    """uint8 (H, W) coverage, 0 to 255, as the :class:`Mark` values that its style deserves."""
    crack = (label > (90 if style == "thin" else 127)).view(np.uint8)
    if not crack.any():
        return crack
    skeleton = skeletonize(crack)
    if style == "loose":
        skeleton &= cv2.distanceTransform(crack, cv2.DIST_L2, 3) < LOOSE_REACH_PX
        marks = cv2.dilate(crack, np.ones((5, 5), np.uint8)) * np.uint8(Mark.LOOSE)
        return marks + skeleton
    marks = crack + skeleton
    if style == "thin":  # the crack may well be wider than its line, or a pixel beside it
        marks[cv2.dilate(crack, np.ones((3, 3), np.uint8)) > crack] = Mark.UNSCORED
    return marks


def _scenes(name: str, photo: Photo) -> list[np.ndarray]:
    scene = as_scene(read_image(photo.image), read_mask(photo.mask) if photo.mask else None)
    if name.endswith("textures"):  # they are small, and tile without a seam
        return [np.tile(scene, (2, 2, 1))]
    if max(scene.shape) < 1.5 * PIECE_PX:
        return [scene]
    rows = np.array_split(scene, max(scene.shape[0] // PIECE_PX, 1))
    columns = max(scene.shape[1] // PIECE_PX, 1)
    return [piece.copy() for row in rows for piece in np.array_split(row, columns, axis=1)]


class SurfaceMixer(Mixer):
    """Draws crops with :class:`Mark` labels. ``shares`` are by set; the rest is composed."""

    def __init__(
        self, scenes: Mapping[str, Sequence[np.ndarray]], shares: Mapping[str, float], side: int
    ) -> None:
        # Cracks are lifted from DeepCrack alone, and laid on the sound parts of all but wide sets.
        super().__init__([Source(scenes.get("DeepCrack", ()), 0, 0, (1, 1), True)], side)
        self.scenes, self.set_shares = scenes, {**shares, "": 1 - sum(shares.values())}
        for name in scenes.keys() & {"UAV75", "CrackSight", "RoboflowCracks"}:
            self.add_sound_parts(scenes[name][:: len(scenes[name]) // 200 + 1], True)
        self.gaps = Pool(self._make_gap, 12)

    def __call__(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A uint8 (side, side, 3) RGB picture and its uint8 (side, side) marks."""
        name = f.pick(rng, self.set_shares)
        style, clutter, strength = SETS[name].style if name else "none", 0.7, 1.0
        if name:
            scale = draw_scale(rng, *SETS[name].scales, SETS[name].native)
            scene = self.scenes[name][int(rng.integers(len(self.scenes[name])))]
            focused = style != "none" and rng.random() < 0.65
            (scene,) = crop(rng, self.side, scale, scene, focused=focused)
            clutter, strength = (0.08, rng.uniform(0, 0.8)) if scale is None else (0.25, 1.0)
            if style == "none" and rng.random() < CRACKED_SHARE:
                scene = self._crack_sound_surface(rng, name, scene)
        else:
            scene = self._compose(rng)
        scene = self.add_clutter(rng, scene, clutter)
        picture = photograph(rng, cv2.cvtColor(scene, cv2.COLOR_RGBA2RGB), strength)
        return picture, mark(scene[..., 3], style)

    def _crack_sound_surface(self, rng: Generator, name: str, scene: np.ndarray) -> np.ndarray:
        if "brick" in name and rng.random() < 0.5:
            route = gaps.mortar_route(rng, scene[..., :3])
            if rng.random() < 0.4:
                return lay(scene, gaps.parted_layer(rng, scene.shape[:2], route))
            shade = gaps.gap_layer(rng, scene.shape[:2], route, 14).shade
            return crack_into(rng, scene, np.asarray(shade))
        return self.add_cracks(rng, scene)

    def add_cracks(self, rng: Generator, scene: np.ndarray) -> np.ndarray:
        kind = rng.random()
        if kind < 0.25:
            scale = draw_scale(rng, 0.9, 1.3)
            (shade,) = crop(rng, self.side, scale, self.gaps.draw(rng), focused=True)
            return crack_into(rng, scene, shade)
        if kind < 0.29 and cv2.mean(scene)[1] < 150:  # filled with salts, or through a dark glaze
            (shade,) = crop(rng, self.side, None, self.cracks.draw(rng), focused=True)
            if np.count_nonzero(shade[..., 3]) < 5 * self.side:
                shade[..., :3] = np.clip(2.2 * UNIT_GAIN - 1.2 * shade[..., :3], 0, 255)
                return lay(scene, Layer(shade))
        return super().add_cracks(rng, scene)

    def _make_gap(self, rng: Generator) -> np.ndarray:
        route = gaps.straight_route(rng, self.canvas)
        return np.asarray(gaps.gap_layer(rng, self.canvas, route, 36).shade)

    def _make_material(self, rng: Generator) -> np.ndarray:
        if rng.random() < ROAD_SHARE:
            return as_scene(f.to_bytes(f.pick(rng, materials.ROADS)(rng, self.canvas)))
        return super()._make_material(rng)

    def joint_crack(self, rng: Generator, route: np.ndarray) -> Layer:
        kind = rng.random()
        if kind < 0.35:
            return gaps.parted_layer(rng, self.canvas, route)
        if kind < 0.75:
            return gaps.gap_layer(rng, self.canvas, route, 14)
        return super().joint_crack(rng, route)


def read_scenes(
    shares: Mapping[str, float], data_root: str | Path | None, commercial: bool
) -> dict[str, list[np.ndarray]]:
    """The training photographs of each set with a share. ``commercial`` refuses other terms."""
    if shares.keys() - SETS.keys() or not all(
        0 <= s <= 1 for s in [*shares.values(), sum(shares.values())]
    ):
        raise FGOSError(
            f"shares must give {', '.join(SETS)} fractions that sum to at most 1: {dict(shares)}."
        )
    used = [name for name in shares if shares[name]]
    if commercial and (barred := [name for name in used if not SETS[name].commercial]):
        raise FGOSError(f"The terms of {', '.join(barred)} do not plainly allow commercial use.")
    return {
        name: [s for photo in photos(name, "train", data_root) for s in _scenes(name, photo)]
        for name in used
    }


@DATASETS.register_module()
class SurfaceMixDataset(Dataset):
    """Sheets of four random crops, for ``MixedLabelLoss``; an index stands for no one picture.

    Small crops are cheap, but alone they would teach the network to lean on its zero padding,
    which the middle of a large tile lacks. Side by side, they do not.

    Args:
        shares: The share of crops cut from each of ``surfaces.SETS``. The rest are composed.
        data_root: The folder that holds the sets; ``$FGOS_DATA`` or ``data/`` by default.
        length: Sheets in an epoch.
        size: The side of a crop, in pixels.
        commercial: Refuse any set whose terms do not plainly allow commercial use.
        pipeline: Steps after the sheet is drawn, as BGR ``img`` and ``gt_seg_map``.
    """

    metainfo = CrackFolderDataset.METAINFO

    def __init__(
        self,
        shares: dict[str, float],
        data_root: str | Path | None = None,
        length: int = 1000,
        size: int = 160,
        commercial: bool = False,
        pipeline: Sequence[dict] = (),
    ) -> None:
        self.mixer = SurfaceMixer(read_scenes(shares, data_root, commercial), shares, size)
        self.length, self.pipeline = length, Compose(pipeline)
        # For the checkpoints to record. A picture without cracks has no mask.
        used = [x for name in shares if shares[name] for x in photos(name, "train", data_root)]
        self.pairs = [Pair(x.image, x.mask or Path(), x.image.stem) for x in used]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < self.length:
            raise IndexError(index)
        # The runner seeds NumPy's global generator for each epoch and worker.
        rng = np.random.default_rng([np.random.randint(2**31), index])
        picture, marks = (
            np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])
            for parts in zip(*(self.mixer(rng) for _ in range(4)), strict=True)
        )
        return self.pipeline(as_sample(picture, marks))
