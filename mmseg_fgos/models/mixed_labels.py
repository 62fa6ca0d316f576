"""Learning from sets whose labels differ tenfold in width, without learning the loose widths."""

from enum import IntEnum

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import Tensor

from .losses import BCEDiceLoss, mean_on

CELL = 4  # px; a loose skeleton is matched cell by cell
REACH = 2  # cells to either side


class Mark(IntEnum):
    """The values in a label of :class:`MixedLabelLoss`."""

    SURFACE = 0
    CRACK = 1
    SKELETON = 2  # of a tight label, and so crack too
    LOOSE = 3  # inside a loose label: the crack is somewhere in here
    LOOSE_SKELETON = 4
    UNSCORED = 255


@MODELS.register_module()
class MixedLabelLoss(BCEDiceLoss):
    """BCE, Dice and skeleton recall on tight labels; on loose ones, only that a crack is found.

    No pixel inside a loose label is scored. Instead, each stretch of its skeleton asks for one
    marked pixel nearby and inside the label. Labels hold :class:`Mark` values.

    Args:
        image_dice_weight: Dice averaged over images, which weighs hairlines, beside the pooled.
    """

    def __init__(
        self,
        bce_weight: float = 2.0,
        dice_weight: float = 0.7,
        image_dice_weight: float = 0.3,
        skeleton_weight: float = 0.4,
        loose_weight: float = 0.15,
        loss_name: str = "loss_mixed",
    ) -> None:
        super().__init__(bce_weight, dice_weight, loss_name=loss_name)
        self.by_image = BCEDiceLoss(0.0, image_dice_weight, per_image=True)
        self.skeleton_weight, self.loose_weight = skeleton_weight, loose_weight

    def forward(
        self, logits: Tensor, label: Tensor, weight: Tensor | None = None, ignore_index: int = 255
    ) -> Tensor:
        logits = logits.float()
        tight = torch.where(label <= Mark.SKELETON, label.clamp_max(1), ignore_index)
        loss = super().forward(logits, tight, weight, ignore_index)
        loss = loss + self.by_image(logits, tight, weight, ignore_index)
        marks = label[:, None]
        loss = loss + self.skeleton_weight * mean_on((-logits).sigmoid(), marks == Mark.SKELETON)

        spine = marks == Mark.LOOSE_SKELETON
        inside = logits.masked_fill(~(spine | (marks == Mark.LOOSE)), -30)
        best = F.max_pool2d(F.max_pool2d(inside, CELL), 2 * REACH + 1, 1, REACH)
        asked = F.max_pool2d(spine.float(), CELL)
        return loss + self.loose_weight * mean_on((-best).sigmoid(), asked)
