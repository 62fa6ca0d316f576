"""The pairs of the benchmarks that the shipped weights may learn from."""

from pathlib import Path

from fgos.data import catalog
from fgos.data.layouts import Pair
from fgos.errors import FGOSError

from .folders import CrackMapDataset, DeepCrackDataset

CRACK500_WHOLE = "Crack500-whole-256"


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
    splits = catalog.read_contents(folder).splits
    return splits["train"] + splits.get("val", [])  # its val split is cut from train_img/
