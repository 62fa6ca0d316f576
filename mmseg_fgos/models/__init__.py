"""The backbones, neck, heads and losses, registered in MMSegmentation's ``MODELS``."""

from . import mixed_labels  # noqa: F401  (registers the shipped models' loss)
from .brm_head import BRMHead
from .fgos_net import FGOSNet
from .fgos_u import FGOSUHead, FGOSUNet
from .gfa_neck import GFANeck
from .losses import BCEDiceLoss, PerImageBCEDiceLoss, SkeletonRecallLoss, SoftClDiceLoss

__all__ = [
    "BCEDiceLoss",
    "BRMHead",
    "FGOSNet",
    "FGOSUHead",
    "FGOSUNet",
    "GFANeck",
    "PerImageBCEDiceLoss",
    "SkeletonRecallLoss",
    "SoftClDiceLoss",
]
