"""The training crops of the general model: real, generated, and each laid over the other.

Real and generated surfaces both appear with real cracks, generated cracks and none, so that
looking generated says nothing about the label. Scenes are uint8 (H, W, 4): RGB and the label.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from .synthetic import fields as f
from .synthetic import materials
from .synthetic.camera import photograph
from .synthetic.clutter import clutter_layer
from .synthetic.cracks import crack_layer
from .synthetic.layers import UNIT_GAIN, Layer, as_scene, lay
from .synthetic.scenes import wall
from .synthetic.transplant import crack_free_box, lift_cracks

T = TypeVar("T")

#: Photographs without cracks that scikit-image installs, all CC0 or in the public domain.
EVERYDAY: dict[str, float] = {
    "brick": 4, "gravel": 3, "grass": 3, "text": 1, "rocket": 1, "camera": 1, "coffee": 1,
    "astronaut": 1, "chelsea": 1,
}  # fmt: skip
#: What a composed crop shows, and how often.
SURFACES = {"masonry": 0.37, "material": 0.25, "real": 0.27, "surroundings": 0.05, "everyday": 0.06}


class Source(NamedTuple):
    """A set of labelled photographs and its place in the mix.

    Attributes:
        scenes: The photographs.
        share: Its share of all crops. What the sources leave is composed.
        native: The share of its crops that keep their pixels, but for flips and mild colour.
        scales: The range of magnification of the others.
        tight: Whether its labels follow the visible crack. Only then are its cracks put on other
            surfaces and other cracks on its own; wide labels stay tied to their own look.
    """

    scenes: Sequence[np.ndarray]
    share: float
    native: float
    scales: tuple[float, float]
    tight: bool


class Pool(Generic[T]):
    """Recent results of ``make``, which is slow, each drawn about ``reuse`` times."""

    def __init__(self, make: Callable[[Generator], T], reuse: float, capacity: int = 48) -> None:
        self.make, self.reuse = make, reuse
        self.items: deque[T] = deque(maxlen=capacity)

    def draw(self, rng: Generator) -> T:
        if rng.random() < max(1 / self.reuse, 0.93 ** len(self.items)):
            self.items.append(self.make(rng))
            return self.items[-1]
        return self.items[rng.integers(len(self.items))]


def _placement(
    rng: Generator, shape: Sequence[int], side: int, scale: float | None, focus: np.ndarray | None
) -> np.ndarray:
    """The (2, 3) map from a crop to its source. With no ``scale``, pixels map to whole pixels."""
    angle = rng.integers(4) * np.pi / 2
    zoom = np.array([rng.choice([-1.0, 1.0]), 1])
    if scale is not None:
        angle += rng.uniform(0, np.pi / 2) if rng.random() < 0.7 else rng.normal(0, 0.05)
        zoom *= np.exp(rng.normal(0, 0.08, 2)) / scale
    cos, sin = f.heading(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * zoom
    middle = (np.array(shape[1::-1]) - 1) / 2
    reach = np.abs(turn).sum(axis=1) * (side - 1) / 2
    slack = np.maximum(middle - reach, 0)
    aside = rng.uniform(-1, 1, 2)
    aside = aside * slack if focus is None else focus - middle + aside * reach * 0.6
    matrix = np.c_[turn, middle + aside.clip(-slack, slack) - turn.sum(axis=1) * (side - 1) / 2]
    return np.rint(matrix) if scale is None else matrix


def crop(
    rng: Generator, side: int, scale: float | None, *arrays: np.ndarray, focused: bool = False
) -> list[np.ndarray]:
    """The same random square of each four-channel array, mirrored where it runs out.

    ``scale`` magnifies and allows any rotation; None allows flips and quarter turns only.
    ``focused`` aims at a labelled pixel of the first array.
    """
    if scale is not None and scale < 0.65:  # warping alone would alias
        shrink = {"fx": 0.5, "fy": 0.5, "interpolation": cv2.INTER_AREA}
        arrays = tuple(cv2.resize(array, None, **shrink) for array in arrays)  # type: ignore
        for array in arrays:  # keeps a hairline's label in one piece
            array[..., 3] = cv2.convertScaleAbs(array[..., 3], alpha=1.4)
        scale *= 2
    focus = None
    if focused and len(labelled := np.argwhere(arrays[0][::4, ::4, 3])):
        focus = 4 * rng.choice(labelled)[::-1]
    matrix = _placement(rng, arrays[0].shape, side, scale, focus)
    if scale is None and min(arrays[0].shape[:2]) >= side:  # five times as fast as a warp
        x, y = (matrix[:, 2] + np.minimum(matrix[:, :2].sum(axis=1), 0) * (side - 1)).astype(int)
        squares = [array[y : y + side, x : x + side] for array in arrays]
        if rng.random() < 0.5:
            squares = [cv2.transpose(square) for square in squares]
        axis = int(rng.integers(-1, 3))
        return [cv2.flip(square, axis) if axis < 2 else square.copy() for square in squares]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return [
        cv2.warpAffine(array, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT_101)
        for array in arrays
    ]


def draw_scale(rng: Generator, low: float, high: float, native: float = 0.35) -> float | None:
    return None if rng.random() < native else f.log_uniform(rng, low, high)


def crack_into(rng: Generator, scene: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """Lay cracks on a scene, faded or deepened at random but never lost in its texture."""
    label = cv2.compare(shade[..., 3], np.full(1, 127.0), cv2.CMP_GT)
    gain = np.clip(cv2.mean(shade, label)[1] / UNIT_GAIN, 0.05, 0.9)
    green = cv2.extractChannel(scene, 1)
    texture = cv2.mean(cv2.absdiff(green, cv2.blur(green, (9, 9))))[0] / (cv2.mean(green)[0] + 1)
    faintest = np.log(max(0.9 - 2.2 * texture, 0.45)) / np.log(gain)
    power = min(max(f.log_uniform(rng, 0.5, 1.4), faintest), 3)
    levels = np.arange(256)
    curve = np.where(levels < UNIT_GAIN, UNIT_GAIN * (levels / UNIT_GAIN) ** power, levels)
    table = np.stack([curve, curve, curve, levels], axis=1).round().astype(np.uint8)
    return lay(scene, Layer(cv2.LUT(shade, table[None])))


class Mixer:
    """Draws ``side`` x ``side`` training crops.

    Generated parts come from slowly refreshed pools, so a crop depends on earlier calls as well
    as on ``rng``. Each loader worker fills pools of its own.
    """

    def __init__(self, sources: Sequence[Source], side: int = 256) -> None:
        from skimage import data

        self.sources, self.side = sources, side
        self.canvas = (side * 3 // 2,) * 2  # holds a crop at any rotation
        self.shares = dict(enumerate(source.share for source in sources))
        self.shares[-1] = 1 - sum(self.shares.values())
        self.donors = [scene for source in sources if source.tight for scene in source.scenes]
        self.crack_free: list[tuple[np.ndarray, bool]] = []
        for source in sources:
            self.add_sound_parts(source.scenes, source.tight)
        pictures = {name: getattr(data, name)() for name in EVERYDAY}
        self.everyday = {
            name: as_scene(picture if picture.ndim == 3 else f.spread(picture))
            for name, picture in pictures.items()
        }
        self.walls = Pool(self._make_wall, 24)
        self.materials = Pool(self._make_material, 20)
        self.surroundings = Pool(self._make_surroundings, 20, 16)
        self.cracks = Pool(self._make_cracks, 16)
        self.lifted = Pool(self._lift_cracks, 12)
        self.clutter = Pool(self._make_clutter, 24, 96)

    def __call__(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """A uint8 (side, side, 3) RGB picture and its uint8 mask of 0 and 1."""
        index = f.pick(rng, self.shares)
        if index < 0:
            scene, clutter, strength = self._compose(rng), 0.9, 1.0
        else:
            source = self.sources[index]
            scale = draw_scale(rng, *source.scales, source.native)
            scene = source.scenes[int(rng.integers(len(source.scenes)))]
            (scene,) = crop(rng, self.side, scale, scene, focused=rng.random() < 0.5)
            clutter, strength = (0.15, rng.uniform(0, 0.8)) if scale is None else (0.45, 1.0)
        scene = self.add_clutter(rng, scene, clutter)
        picture = photograph(rng, cv2.cvtColor(scene, cv2.COLOR_RGBA2RGB), strength)
        return picture, (scene[..., 3] > 127).astype(np.uint8)

    def add_sound_parts(self, scenes: Sequence[np.ndarray], crackable: bool) -> None:
        """Offer each scene's largest crack-free box as a surface to compose on."""
        for scene in scenes:
            if box := crack_free_box(scene[..., 3], margin=12, min_side=96):
                self.crack_free.append((scene[box], crackable))

    def add_clutter(self, rng: Generator, scene: np.ndarray, mean: float) -> np.ndarray:
        for _ in range(min(rng.poisson(mean), 3)):
            layer = self.clutter.draw(rng)
            parts = {name: part for name, part in layer._asdict().items() if part is not None}
            placed = crop(rng, self.side, draw_scale(rng, 1, 1.5), *parts.values())
            scene = lay(scene, Layer(**dict(zip(parts, placed, strict=True))))
        return scene

    def _compose(self, rng: Generator) -> np.ndarray:
        kind = f.pick(rng, SURFACES)
        scale, chance = draw_scale(rng, 0.9, 1.8), 0.7
        if kind == "masonry":
            scene, stepped = self.walls.draw(rng)
            if stepped is not None and rng.random() < 0.3:
                return crack_into(rng, *crop(rng, self.side, scale, scene, stepped))
            chance = 0.5
        elif kind == "real" and self.crack_free:
            scene, tight = self.crack_free[rng.integers(len(self.crack_free))]
            scale, chance = draw_scale(rng, 0.65, 2.5), 0.65 * tight
        elif kind == "surroundings":
            scene, chance = self.surroundings.draw(rng), 0
        elif kind == "everyday":
            name = f.pick(rng, EVERYDAY)
            scene, scale = self.everyday[name], f.log_uniform(rng, 0.6, 2.5)
            chance = 0.4 * (name == "brick")
        else:
            scene = self.materials.draw(rng)
        (scene,) = crop(rng, self.side, scale, scene)
        return self.add_cracks(rng, scene) if rng.random() < chance else scene

    def add_cracks(self, rng: Generator, scene: np.ndarray) -> np.ndarray:
        if self.donors and rng.random() < 0.5:
            shade, scale = self.lifted.draw(rng), draw_scale(rng, 0.45, 2.2, 0.15)
        else:
            shade, scale = self.cracks.draw(rng), draw_scale(rng, 0.9, 1.4)
        return crack_into(rng, scene, *crop(rng, self.side, scale, shade, focused=True))

    def _make_wall(self, rng: Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """A wall, half the time cut from a real surface, and a crack along its joints."""
        face = None
        if self.crack_free and rng.random() < 0.5:
            patch, _ = self.crack_free[rng.integers(len(self.crack_free))]
            (patch,) = crop(rng, self.canvas[0], draw_scale(rng, 0.65, 1.5), patch)
            face = patch[..., :3].astype(np.float32) / 255
        scene, route = wall(rng, self.canvas, face)
        return scene, None if route is None else self.joint_crack(rng, route).shade

    def joint_crack(self, rng: Generator, route: np.ndarray) -> Layer:
        return crack_layer(rng, self.canvas, route)

    def _make_material(self, rng: Generator) -> np.ndarray:
        return as_scene(f.to_bytes(materials.solid(rng, self.canvas)))

    def _make_surroundings(self, rng: Generator) -> np.ndarray:
        return as_scene(f.to_bytes(materials.surroundings(rng, self.canvas)))

    def _make_cracks(self, rng: Generator) -> np.ndarray:
        return np.asarray(crack_layer(rng, self.canvas).shade)

    def _lift_cracks(self, rng: Generator) -> np.ndarray:
        return lift_cracks(self.donors[rng.integers(len(self.donors))])

    def _make_clutter(self, rng: Generator) -> Layer:
        return clutter_layer(rng, self.canvas)


def as_sample(picture: np.ndarray, mask: np.ndarray) -> dict:
    """An RGB picture and its mask as a pipeline's loading steps would give them."""
    image = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    shapes = dict(img_shape=mask.shape, ori_shape=mask.shape)
    return dict(img=image, gt_seg_map=mask, seg_fields=["gt_seg_map"], **shapes)
