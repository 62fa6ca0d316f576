"""The registered datasets: a user's own folder, and the public sets."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS

from fgos.data import catalog
from fgos.data.folder_names import SPLIT_NAMES
from fgos.data.layouts import Pair, Problem
from fgos.data.leaks import find_copies
from fgos.data.splits import split_hash
from fgos.errors import FGOSError
from fgos.io.marks import CrackValue

from .augment import CrackAugment
from .transforms import LoadMask, LoadPhoto, ResizeForTest

_PALETTE = [[0, 0, 0], [255, 0, 0]]


@DATASETS.register_module()
class CrackFolderDataset(BaseSegDataset):
    """Photographs and masks in any known layout. Missing splits are derived.

    Args:
        data_root: the dataset's folder. A public set also takes the folder above its own,
            which defaults to ``$FGOS_DATA`` or ``data/``.
        split: "train", "val", "test", "trainval" (the first two together) or "all".
        invert: masks show dark cracks on white.
        ignore_255: 255 in a mask means unlabelled.
        mask_suffix: what follows the photograph's stem in a mask's name, if it is unusual.
        classes: names, background first. With more than two, masks hold class indices.
        crack_value: in masks of several classes, the crack's value or colour.
        deal: a seed by which all pairs are dealt 7:1:2 at random, whatever splits they have.
        published: take the split that recent papers share, for DeepCrack and CrackMap.
        hold_out: with "auto", an unsplit folder of under 20 pairs trains on nearly all of them.
        keep_copies: train even on photographs that val or test shows too, as a public set does.
        cache: keep decoded and resized samples in memory, up to ``cache_mb`` in each process.
    """

    METAINFO = dict(classes=("background", "crack"), palette=_PALETTE)
    source = catalog.OWN

    def __init__(
        self,
        data_root: str | Path | None = None,
        split: str = "train",
        *,
        invert: bool = False,
        ignore_255: bool = False,
        mask_suffix: str | None = None,
        classes: Sequence[str] | None = None,
        crack_value: CrackValue = None,
        deal: int | None = None,
        published: bool = False,
        hold_out: str = "standard",
        keep_copies: bool = False,
        cache: bool = True,
        cache_mb: float = 2048,
        **kwargs: Any,
    ) -> None:
        self._splits = {"all": tuple(SPLIT_NAMES), "trainval": ("train", "val")}.get(
            split, (split,)
        )
        if self._splits[0] not in SPLIT_NAMES:
            raise FGOSError(f"There is no split {split!r}. Use train, val, test, trainval or all.")
        root = catalog.locate(self.source, data_root)
        self.contents = catalog.read_contents(
            root, self.source, mask_suffix, deal=deal, published=published, hold_out=hold_out
        )
        raise_problems(root, self.contents.problems)
        if split != "all" and not self.contents.pairs(*self._splits):
            sizes = ", ".join(f"{len(p)} in {name}" for name, p in self.contents.splits.items())
            raise FGOSError(
                f"{root} has no {split} split (pairs: {sizes or 'none'}). Add a {split} folder "
                f"or splits/{split}.txt, add photographs, or use another split."
            )
        self.split = split
        as_given = keep_copies or deal is not None or self.contents.source is not catalog.OWN
        self.copies = {} if as_given else self._find_copies()

        classes = tuple(classes or ("background", self.contents.source.foreground))
        palette = _PALETTE if len(classes) == 2 else []  # MMSegmentation fills an empty one
        metainfo = {"classes": classes, "palette": palette, **(kwargs.pop("metainfo", None) or {})}
        self.mask_options: dict[str, Any] = dict(
            invert=invert, ignore_255=ignore_255, num_classes=len(metainfo["classes"])
        )
        if crack_value is not None:
            self.mask_options["crack_value"] = crack_value
        self._cache: dict[int, dict] = {}
        self._cache_room = cache_mb * 2**20 if cache else 0
        self._visited: set[int] = set()
        super().__init__(data_root=str(root), metainfo=metainfo, **kwargs)

    def _find_copies(self) -> dict[Pair, Pair]:
        """The pairs to leave out of training, each with the held-out one that it repeats."""
        if "train" not in self._splits:
            return {}
        own = self.contents.pairs(*self._splits)
        held_out = sorted(set(self.contents.pairs()) - set(own))
        copies = find_copies(own, held_out)
        if copies and len(copies) == len(own):
            copy, original = next(iter(copies.items()))
            raise FGOSError(
                f"Every training photograph is also in val or test, as {copy.image} is "
                f"{original.image}. Keep each in one split."
            )
        return copies

    @property
    def pairs(self) -> list[Pair]:
        infos = map(self.get_data_info, range(len(self)))
        return [Pair(Path(i["img_path"]), Path(i["seg_map_path"]), i["group"]) for i in infos]

    @property
    def split_hash(self) -> str:
        """Identifies the split by its stems, whatever the root and the file formats."""
        return split_hash(self.pairs)

    @classmethod
    def get_label_map(cls, new_classes: Sequence[str] | None = None) -> None:
        """Classes name the indices in the masks; they do not select from METAINFO."""

    def load_data_list(self) -> list[dict]:
        return [
            dict(
                img_path=str(pair.image),
                seg_map_path=str(pair.mask),
                group=pair.group,
                mask_options=self.mask_options,
                label_map=None,
                reduce_zero_label=False,
                seg_fields=[],
            )
            for pair in self.contents.pairs(*self._splits)
            if pair not in self.copies
        ]

    def get_subset(self, indices: int | Sequence[int]) -> "CrackFolderDataset":
        self._cache.clear()  # it is kept by index, and the subset starts as a copy
        return super().get_subset(indices)

    def get_subset_(self, indices: int | Sequence[int]) -> None:
        self._cache.clear()
        super().get_subset_(indices)

    def prepare_data(self, idx: int) -> Any:
        """Run the pipeline, taking the steps before the first random one from the cache."""
        loaded = self._cache.get(idx)
        if loaded is None:
            loaded = self._load(idx)
            # Scoring reads each image once, so only a second visit shows that keeping it will pay.
            if self.split in ("train", "trainval") or idx in self._visited:
                self._keep(idx, loaded)
            self._visited.add(idx)
        results = {key: copy.copy(value) for key, value in loaded.items()}
        for step in self._steps()[1]:
            if (results := step(results)) is None:
                break
        return results

    def fill_cache(self) -> None:
        """Decode as much as there is room for. What a loader's workers keep ends with them."""
        if not (self._cache_room and self._steps()[0]):
            return
        for idx in range(len(self)):
            if idx not in self._cache and not self._keep(idx, self._load(idx)):
                break

    def _steps(self) -> tuple[list[Any], list[Any]]:
        """The steps whose result can be kept, and the rest."""
        steps = list(self.pipeline.transforms)
        fixed = []
        while steps and type(steps[0]) in (LoadPhoto, LoadMask, ResizeForTest):
            fixed.append(steps.pop(0))
        if steps and isinstance(steps[0], CrackAugment):
            fixed.append(steps[0].prepare)
        return fixed, steps

    def _load(self, idx: int) -> dict:
        loaded = self.get_data_info(idx)
        for step in self._steps()[0]:
            loaded = step(loaded)
        return loaded

    def _keep(self, idx: int, loaded: dict) -> bool:
        size = _bytes_in(loaded)
        if not self._cache_room or size > self._cache_room:
            return False
        self._cache[idx] = loaded
        self._cache_room -= size
        return True


def fill_caches(dataset: Any) -> None:
    """Fill the cache of a dataset, or of those inside MMEngine's wrappers, before workers start."""
    if isinstance(dataset, CrackFolderDataset):
        dataset.fill_cache()
    for inner in getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]:
        if inner is not None:
            fill_caches(inner)


def raise_problems(root: str | Path, problems: Sequence[Problem]) -> None:
    """Stop with the first few of a dataset's errors, if it has any."""
    lines = [problem.message for problem in problems[:3]]
    if len(problems) > 3:
        lines.append(f'`fgos check "{root}"` lists {len(problems) - 3} more.')
    if lines:
        raise FGOSError("\n".join(lines))


def _bytes_in(value: object) -> int:
    if isinstance(value, dict | tuple):
        return sum(map(_bytes_in, value.values() if isinstance(value, dict) else value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


@DATASETS.register_module()
class DeepCrackDataset(CrackFolderDataset):
    """DeepCrack (Liu et al., 2019), with the official test split."""

    source = catalog.DEEPCRACK


@DATASETS.register_module()
class Crack500Dataset(CrackFolderDataset):
    """Crack500's crops (Yang et al., 2019), with the official splits."""

    source = catalog.CRACK500


@DATASETS.register_module()
class CrackMapDataset(CrackFolderDataset):
    """CrackMap (Katsamenis et al., 2023), split 84 / 12 / 24 by frame."""

    source = catalog.CRACKMAP


@DATASETS.register_module()
class TUTDataset(CrackFolderDataset):
    """TUT (Liu et al., 2024), with the official splits."""

    source = catalog.TUT


@DATASETS.register_module()
class CrackForestDataset(CrackFolderDataset):
    """CrackForest's labelled images (Shi et al., 2016), without 042."""

    source = catalog.CRACKFOREST


@DATASETS.register_module()
class ChaseVesselDataset(CrackFolderDataset):
    """CHASE_DB1 (Fraz et al., 2012): the first observer, and the last 8 images for testing."""

    source = catalog.CHASE_DB1


@DATASETS.register_module()
class MassachusettsRoadsDataset(CrackFolderDataset):
    """Massachusetts Roads (Mnih, 2013), with the official splits."""

    source = catalog.MASS_ROADS
