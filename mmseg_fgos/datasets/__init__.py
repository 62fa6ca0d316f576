"""Finding, reading, checking and augmenting photographs and their masks."""

from .augment import CrackAugment
from .folders import (
    ChaseVesselDataset,
    Crack500Dataset,
    CrackFolderDataset,
    CrackForestDataset,
    CrackMapDataset,
    DeepCrackDataset,
    MassachusettsRoadsDataset,
    TUTDataset,
)
from .layouts import Pair
from .transforms import LoadMask, LoadPhoto, ResizeForTest

__all__ = [
    "ChaseVesselDataset",
    "Crack500Dataset",
    "CrackAugment",
    "CrackFolderDataset",
    "CrackForestDataset",
    "CrackMapDataset",
    "DeepCrackDataset",
    "LoadMask",
    "LoadPhoto",
    "MassachusettsRoadsDataset",
    "Pair",
    "ResizeForTest",
    "TUTDataset",
]
