"""Other ways to write a few operations, which ONNX Runtime runs several times as fast.

They stand in for the usual ones while a network is traced, whatever the network.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..models.layers import ConvNorm

_BORDER = dict(mode="bilinear", padding_mode="border", align_corners=False)
_FEW_VALUES = 4096


def use_plain_layers(network: nn.Module) -> None:
    """Turn each ``ConvNorm`` into stock layers, which a runtime fuses and keeps in its layout."""
    for name, part in list(network.named_modules()):
        if type(part) is ConvNorm:
            layers = [*part, nn.ReLU()] if part.relu else [*part]
            network.set_submodule(name, nn.Sequential(*layers).eval())


def softplus(x: Tensor) -> Tensor:
    return F.relu(x) + torch.log(1 + torch.exp(-x.abs()))


def sample_bilinearly(maps: Tensor, points: Tensor) -> Tensor:
    """``grid_sample`` with border padding, by gathering whole pixels instead of single values."""
    batch = maps.shape[0]
    channels, height, width = map(int, maps.shape[1:])
    sides = torch.tensor([width, height], dtype=torch.float32)
    position = torch.minimum(
        F.relu(points.flatten(1, 2) * (sides / 2) + (sides - 1) / 2), sides - 1
    )
    # The cell stays inside the map, so its four corners lie at fixed steps from the first.
    before = torch.minimum(position.floor(), F.relu(sides - 2))
    across, down = (position - before).split(1, 2)
    first = (before @ torch.tensor([1.0, width])).long()
    first = first + (torch.arange(batch) * (height * width)).view(-1, 1)
    pixels = maps.permute(0, 2, 3, 1).reshape(-1, channels)

    def along(start: Tensor) -> Tensor:
        left, right = (F.embedding(x, pixels) for x in (start, start + min(width - 1, 1)))
        return left + (right - left) * across

    upper = along(first)
    sampled = upper + (along(first + width * min(height - 1, 1)) - upper) * down
    return sampled.view(-1, *map(int, points.shape[1:3]), channels).permute(0, 3, 1, 2)


def _is_many(maps: Tensor, points: Tensor) -> bool:
    """For a few values, the runtime's own operator beats the two dozen that would replace it."""
    return int(maps.shape[1]) * int(points.shape[1]) * int(points.shape[2]) > _FEW_VALUES


def _factor(x: Tensor, size: Any = None, **others: Any) -> int | None:
    """The whole number by which resizing to ``size`` enlarges both sides, if there is one."""
    if x.ndim != 4 or not isinstance(size, tuple | list):
        return None
    ratios = {int(new) / int(old) for new, old in zip(size, x.shape[2:], strict=True)}
    return int(max(ratios)) if len(ratios) == 1 and max(ratios).is_integer() else None


class FastForms(TorchFunctionMode):
    """Swaps them in. ``fixed_ratios`` says that no input of the graph resizes by other factors."""

    def __init__(self, fixed_ratios: bool) -> None:
        super().__init__()
        self.fixed_ratios = fixed_ratios

    def __torch_function__(
        self, func: Callable, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        options = kwargs or {}
        if func is F.softplus and len(args) == 1 and not options:
            return softplus(*args)
        if func is F.grid_sample and options == _BORDER and _is_many(*args):
            return sample_bilinearly(*args)
        if func is F.interpolate and self.fixed_ratios and (factor := _factor(*args, **options)):
            # Only a constant factor lets the runtime upsample in its convolutions' own layout.
            by_factor = options | dict(size=None, scale_factor=float(factor))
            return args[0].clone() if factor == 1 else func(*args, **by_factor)
        return func(*args, **options)
