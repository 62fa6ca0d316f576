"""Hooks that the configs register, so that MMSegmentation's own scripts get them too."""

from .checkpoint import AtomicCheckpointHook
from .compile import CompileHook
from .graph import CUDAGraphHook
from .loss import FiniteLossHook
from .norms import EMASyncBuffersHook, FrozenNormHook
from .pictures import PictureHook
from .progress import ProgressHook
from .seed import EpochSeedHook

__all__ = [
    "AtomicCheckpointHook",
    "CUDAGraphHook",
    "CompileHook",
    "EMASyncBuffersHook",
    "EpochSeedHook",
    "FiniteLossHook",
    "FrozenNormHook",
    "PictureHook",
    "ProgressHook",
]
