"""The backbone, neck, head and losses, registered in MMSegmentation's ``MODELS``."""

from .brm_head import BRMHead
from .fgos_net import FGOSNet
from .gfa_neck import GFANeck
from .losses import BCEDiceLoss, PerImageBCEDiceLoss, SoftClDiceLoss

__all__ = ["BCEDiceLoss", "BRMHead", "FGOSNet", "GFANeck", "PerImageBCEDiceLoss", "SoftClDiceLoss"]
