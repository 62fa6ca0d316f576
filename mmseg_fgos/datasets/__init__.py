"""Finding, reading, checking and augmenting photographs and their masks."""

from fgos.data.layouts import Pair

from .augment import CrackAugment
from .focus import FocusCrop, HoldBackBand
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
from .transforms import LoadMask, LoadPhoto, ResizeForTest

__all__ = [
    "ChaseVesselDataset",
    "Crack500Dataset",
    "CrackAugment",
    "CrackFolderDataset",
    "CrackForestDataset",
    "CrackMapDataset",
    "DeepCrackDataset",
    "FocusCrop",
    "HoldBackBand",
    "LoadMask",
    "LoadPhoto",
    "MassachusettsRoadsDataset",
    "Pair",
    "ResizeForTest",
    "TUTDataset",
]
