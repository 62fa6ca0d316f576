"""Losses for thin structures.

Each takes logits (batch, channels, H, W) and labels (batch, H, W) or (batch, 1, H, W). One
channel is the crack's logit; several are classes under a softmax, the first the background.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import Tensor, nn


def _as_maps(label: Tensor) -> Tensor:
    """Labels as (batch, H, W). With a channel axis left in, they would broadcast across images."""
    return label.squeeze(1) if label.ndim == 4 else label


def _foreground(logits: Tensor, label: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """Probabilities and targets (batch, foreground classes, H, W), zero where ignored."""
    probability = logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1)[:, 1:]
    classes = torch.arange(1, probability.shape[1] + 1, device=label.device)
    target = (label[:, None] == classes[:, None, None]) & valid[:, None]
    return probability * valid[:, None], target.to(probability.dtype)


@MODELS.register_module()
class BCEDiceLoss(nn.Module):
    """Cross-entropy plus soft Dice of the foreground. Ignored pixels count in neither.

    Args:
        per_image: average Dice over images, so that a hairline counts as much as a wide crack.
            The default pools the batch.
    """

    def __init__(
        self,
        bce_weight: float = 1.0,
        dice_weight: float = 1.0,
        per_image: bool = False,
        loss_weight: float = 1.0,
        loss_name: str = "loss_bce_dice",
    ) -> None:
        super().__init__()
        self.bce_weight, self.dice_weight, self.per_image = bce_weight, dice_weight, per_image
        self.loss_weight, self.loss_name = loss_weight, loss_name

    def forward(
        self, logits: Tensor, label: Tensor, weight: Tensor | None = None, ignore_index: int = 255
    ) -> Tensor:
        label = _as_maps(label)
        logits, valid = logits.float(), label != ignore_index
        probability, target = _foreground(logits, label, valid)
        if logits.shape[1] == 1:
            entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").squeeze(
                1
            )
        else:
            entropy = F.cross_entropy(logits, label.long() * valid, reduction="none")
        entropy = entropy * (valid if weight is None else valid * weight)
        bce = entropy.sum() / valid.sum().clamp_min(1)
        axes = (2, 3) if self.per_image else (0, 2, 3)
        dice = (2 * (probability * target).sum(axes) + 1) / ((probability + target).sum(axes) + 1)
        return self.loss_weight * (self.bce_weight * bce + self.dice_weight * (1 - dice.mean()))


@MODELS.register_module()
class PerImageBCEDiceLoss(BCEDiceLoss):
    """``BCEDiceLoss`` with ``per_image`` on.

    As a name, it leaves no key behind when a config that inherits it chooses another loss.
    """

    def __init__(self, *, per_image: bool = True, **options: Any) -> None:
        super().__init__(per_image=per_image, **options)


def _extreme(x: Tensor, pick: Callable[[Tensor, Tensor], Tensor], outside: int) -> Tensor:
    """The least or the greatest of each 3×3 neighbourhood."""
    x = F.pad(x, (1, 1, 1, 1), value=outside)
    x = pick(pick(x[..., :-2], x[..., 2:]), x[..., 1:-1])
    return pick(pick(x[..., :-2, :], x[..., 2:, :]), x[..., 1:-1, :])


def soft_skeleton(x: Tensor, iterations: int) -> Tensor:
    """Collect what an opening removes from each of the successive erosions of ``x`` in [0, 1]."""
    # On a CPU, pooling and its gradient are slow. The bits of positive floats sort as the floats
    # do, so erode those, with each pixel's index below them, and look up the winners.
    keys: Tensor = x.detach().float().view(torch.int32)
    flat = x.flatten()
    if x.requires_grad:
        keys = keys.long() << 32 | torch.arange(x.numel(), device=x.device).view(x.shape)

    def values(keys: Tensor) -> Tensor:
        if not x.requires_grad:
            return keys.view(torch.float32)
        return flat.gather(0, (keys & 0xFFFFFFFF).flatten()).view(x.shape)

    skeleton, above_one = torch.zeros_like(x), 2 ** (8 * keys.element_size() - 2)
    for _ in range(iterations + 1):
        eroded = _extreme(keys, torch.minimum, above_one)
        ridge = F.relu(values(keys) - values(_extreme(eroded, torch.maximum, 0)))
        skeleton, keys = skeleton + ridge * (1 - skeleton), eroded
    return skeleton


@MODELS.register_module()
class SoftClDiceLoss(nn.Module):
    """One minus soft clDice (Shit et al., CVPR 2021), averaged over images. Use it beside Dice.

    Args:
        iterations: erosions; structures up to twice as many pixels wide get a skeleton.
    """

    def __init__(
        self, iterations: int = 5, loss_weight: float = 1.0, loss_name: str = "loss_cldice"
    ) -> None:
        super().__init__()
        self.iterations, self.loss_weight, self.loss_name = iterations, loss_weight, loss_name

    def forward(
        self, logits: Tensor, label: Tensor, weight: Tensor | None = None, ignore_index: int = 255
    ) -> Tensor:
        label = _as_maps(label)
        probability, target = _foreground(logits.float(), label, label != ignore_index)

        def share_inside(of: Tensor, within: Tensor) -> Tensor:
            skeleton = soft_skeleton(of, self.iterations)
            return ((skeleton * within).sum((2, 3)) + 1) / (skeleton.sum((2, 3)) + 1)

        precision, recall = share_inside(probability, target), share_inside(target, probability)
        return self.loss_weight * (1 - (2 * precision * recall / (precision + recall)).mean())


@MODELS.register_module()
class SkeletonRecallLoss(nn.Module):
    """One minus the mean probability on the label's skeleton, pooled over the batch.

    A gap in a hairline costs as much as one in a wide crack. Use it beside Dice.

    Args:
        iterations: erosions; structures up to twice as many pixels wide get a skeleton.
    """

    def __init__(
        self, iterations: int = 8, loss_weight: float = 1.0, loss_name: str = "loss_skeleton"
    ) -> None:
        super().__init__()
        self.iterations, self.loss_weight, self.loss_name = iterations, loss_weight, loss_name

    def forward(
        self, logits: Tensor, label: Tensor, weight: Tensor | None = None, ignore_index: int = 255
    ) -> Tensor:
        label = _as_maps(label)
        probability, target = _foreground(logits.float(), label, label != ignore_index)
        return self.loss_weight * mean_on(1 - probability, soft_skeleton(target, self.iterations))


def mean_on(values: Tensor, where: Tensor) -> Tensor:
    """The mean of ``values`` under a mask, and 0 under an empty one."""
    return (values * where).sum() / where.sum().clamp_min(1)
