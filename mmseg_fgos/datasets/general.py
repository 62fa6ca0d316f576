"""The dataset that the shipped general model is trained on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import FUNCTIONS
from mmseg.registry import DATASETS
from torch.utils.data import Dataset

from fgos.data import catalog
from fgos.data.layouts import Pair
from fgos.errors import FGOSError
from fgos.io.images import read_image
from fgos.io.masks import read_mask

from .folders import CrackFolderDataset, CrackMapDataset, DeepCrackDataset
from .general_mix import Mixer, Source
from .synthetic.layers import as_scene

__all__ = ["GeneralCrackDataset"]

CRACK500_WHOLE = "Crack500-whole-256"
SHARES = {"DeepCrack": 0.32, "CrackMap": 0.11, CRACK500_WHOLE: 0.1}
# CrackMap and Crack500 come shrunk already, and shrinking them further would erase their cracks.
# CrackMap's labels are wider than its cracks, so it stays nearest its own scale.
VIEWS: dict[str, dict[str, Any]] = {
    "DeepCrack": dict(native=0.3, scales=(0.4, 3.0), tight=True),
    "CrackMap": dict(native=0.5, scales=(0.75, 1.5), tight=False),
    CRACK500_WHOLE: dict(native=0.2, scales=(0.9, 2.5), tight=False),
}


def training_pairs(name: str, data_root: str | Path | None) -> list[Pair]:
    """The pairs of one real set that share no photograph with a split we score on."""
    if name == "CrackMap":
        return CrackMapDataset(data_root, "train").pairs
    if name == "DeepCrack":
        tested = {pair.group for pair in DeepCrackDataset(data_root, "test").pairs}
        tested.update(catalog.DEEPCRACK.never_val)  # one of them is there under another name
        return [p for p in DeepCrackDataset(data_root, "train").pairs if p.group not in tested]
    folder = catalog.locate(catalog.DEEPCRACK, data_root).parent / name
    if not folder.is_dir():
        raise FGOSError(
            f"{folder} is missing. Expected in it: train_img/ and train_lab/, from https://github"
            ".com/zfsu3722/MTS-Based-Lightweight-Pavement-Crack-Detection-Model. To train without "
            f"it, pass --cfg-options train_dataloader.dataset.shares.{name}=0."
        )
    splits = CrackFolderDataset(folder, "train").contents.splits
    return splits["train"] + splits.get("val", [])  # its val split is cut from train_img/


@DATASETS.register_module()
class GeneralCrackDataset(Dataset):
    """Random crops of real and generated surfaces; an index does not stand for one picture.

    Args:
        data_root: The folder that holds the real sets; ``$FGOS_DATA`` or ``data/`` by default.
        length: Crops in an epoch.
        size: The side of a crop, in pixels.
        shares: Changes to the share of crops cut from "DeepCrack", "CrackMap" and
            "Crack500-whole-256". A set at 0 is not read. The remaining crops are composed.
        pipeline: Steps after the crop is drawn, as BGR ``img`` and ``gt_seg_map``.
    """

    metainfo = CrackFolderDataset.METAINFO

    def __init__(
        self,
        data_root: str | Path | None = None,
        length: int = 16000,
        size: int = 256,
        shares: dict[str, float] | None = None,
        pipeline: Sequence[dict] = (),
    ) -> None:
        shares = SHARES | dict(shares or {})
        if len(shares) > len(SHARES) or min(shares.values()) < 0 or sum(shares.values()) > 1:
            raise FGOSError(
                f"shares must give {', '.join(SHARES)} fractions that sum to at most 1: {shares}."
            )
        used = {name: training_pairs(name, data_root) for name in shares if shares[name]}
        sources = [
            Source(
                [as_scene(read_image(pair.image), read_mask(pair.mask)) for pair in pairs],
                shares[name],
                **VIEWS[name],
            )
            for name, pairs in used.items()
        ]
        self.pairs = [pair for pairs in used.values() for pair in pairs]
        self.length, self.mixer, self.pipeline = length, Mixer(sources, size), Compose(pipeline)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < self.length:
            raise IndexError(index)
        # The runner seeds NumPy's global generator for each epoch and worker.
        picture, mask = self.mixer(np.random.default_rng([np.random.randint(2**31), index]))
        return self.pipeline(as_sample(picture, mask))


def as_sample(picture: np.ndarray, mask: np.ndarray) -> dict[str, Any]:
    """An RGB picture and its mask as a pipeline's loading steps would give them."""
    image = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    shapes = dict(img_shape=mask.shape, ori_shape=mask.shape)
    return dict(img=image, gt_seg_map=mask, seg_fields=["gt_seg_map"], **shapes)


@FUNCTIONS.register_module()
def block_collate(samples: Sequence[dict]) -> dict:
    """``pseudo_collate`` for crops of one size, with images and labels in one block each.

    A worker hands over each block of memory through a socket, and two a sample would keep the
    training process busier than the network does.
    """
    batch = pseudo_collate(samples)
    batch["inputs"] = list(torch.stack(batch["inputs"]))
    labels = [sample.gt_sem_seg for sample in batch["data_samples"]]
    for label, view in zip(labels, torch.stack([label.data for label in labels]), strict=True):
        label.data = view
    return batch
