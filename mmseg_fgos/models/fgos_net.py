"""The FGOS-Net encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseModule
from mmseg.registry import MODELS
from torch import Tensor, nn

from fgos.errors import FGOSError

from ..ops.haar import low_and_detail, merge_residual
from ..ops.orders import SCANS
from .align import Align
from .asgp import ASGP
from .fa_block import FABlock
from .layers import ConvNorm, Residual
from .lgb import GATES
from .mamba import MambaMixer


class FGOSBlock(nn.Module):
    """Split, align, model the low band, gate the detail, merge; on (batch, H, W, channels)."""

    def __init__(
        self,
        channels: int,
        align: Align | None,
        fa_block: FABlock,
        asgp: ASGP | None,
        closing_gate: bool = False,
    ) -> None:
        super().__init__()
        self.closing_gate = closing_gate
        self.align, self.fa_block, self.asgp = align, fa_block, asgp
        self.norm = nn.LayerNorm(channels)

    def forward(self, x: Tensor) -> Tensor:
        low, detail = low_and_detail(x)
        aligned = low if self.align is None else self.align(low, detail)
        gate = None if self.asgp is None else self.asgp(aligned)[0]
        if gate is not None and self.closing_gate:
            gate = gate - 1  # takes back the detail that the residual carries
        return self.norm(merge_residual(x, low, self.fa_block(aligned), gate))


def _require(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise FGOSError(f"FGOSNet's {name} is {value!r}; choose {', '.join(map(str, choices))}.")


@MODELS.register_module()
class FGOSNet(BaseModule):
    """A stem and stages of FGOS blocks. Returns a (batch, width, H, W) map for each stage.

    Args:
        widths, depths: channels and blocks of each stage. Each stage halves the resolution.
        stem_stride: 2 or 4, the stride of the first stage.
        expansion, state: the Mamba mixer's sizes.
        scan: "aligned", "swapped", "raster", "cross", "snake" or "hilbert".
        bidirectional: also scan every path backwards.
        wavelet: False gives plain Mamba blocks: no split, so no alignment and no gate.
        gate: "active", "static" (the probes stay put) or "none".
        asgp: arguments of :class:`ASGP`, such as ``steps`` and ``spread``.
        align: resample the low band along offsets predicted from the detail.
        lgb_policy: a letter for each stage, E for ECA or G for grouped squeeze-excitation.
        out_stem: append the stem's stride-2 map, of ``widths[0] // 2`` channels.
        scan_backend: see :func:`mmseg_fgos.ops.selective_scan`.
        residual_stages: this many stages, from the first, open with a residual block of two
            3×3 convolutions. The first stage's is the end of the stem.
        closing_gate: give the detail a gain of M, so that the gate M can remove it. By default
            the block's residual makes the gain 1 + M.
    """

    def __init__(
        self,
        in_channels: int = 3,
        widths: Sequence[int] = (32, 64, 128, 192),
        depths: Sequence[int] = (2, 2, 2, 2),
        stem_stride: int = 4,
        expansion: float = 2,
        state: int = 16,
        scan: str = "aligned",
        bidirectional: bool = False,
        wavelet: bool = True,
        gate: str = "active",
        asgp: dict[str, Any] | None = None,
        align: bool = True,
        lgb_policy: str = "EEGG",
        out_stem: bool = False,
        scan_backend: str = "auto",
        init_cfg: dict | None = None,
        residual_stages: int = 0,
        closing_gate: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        _require("stem_stride", stem_stride, (2, 4))
        _require("scan", scan, list(SCANS))
        _require("gate", gate, ("active", "static", "none"))
        for letter in lgb_policy:
            _require("lgb_policy letter", letter, list(GATES))
        if not len(widths) == len(depths) == len(lgb_policy):
            raise FGOSError("FGOSNet's widths, depths and lgb_policy need one entry a stage.")
        _require("residual_stages", residual_stages, range(len(widths) + 1))
        probing = (asgp or {}) | ({"steps": 0} if gate == "static" else {})

        def block(width: int, lgb: str) -> nn.Module:
            mixer = MambaMixer(width, state, expansion, scan_backend)
            fa_block = FABlock(width, mixer, scan, bidirectional, wavelet, lgb)
            if not wavelet:
                return nn.Sequential(fa_block, nn.LayerNorm(width))
            prober = None if gate == "none" else ASGP(width, **probing)
            return FGOSBlock(width, Align(width) if align else None, fa_block, prober, closing_gate)

        self.out_stem = out_stem
        inputs = [widths[0] // 2, *widths[:-1]]
        self.stem = ConvNorm(in_channels, inputs[0], 3, stride=2)
        # Most of the stem starts blind to brightness, which varies more than cracks darken.
        kernels = self.stem.get_parameter("0.weight").data[inputs[0] // 4 :]
        kernels -= kernels.mean((2, 3), keepdim=True)
        self.downsamples = nn.ModuleList(
            ConvNorm(inputs[i], width, 3, stride=2 if i else stem_stride // 2, relu=False)
            for i, width in enumerate(widths)
        )
        self.residuals = nn.ModuleList(
            Residual(width) if i < residual_stages else nn.Identity()
            for i, width in enumerate(widths)
        )
        self.stages = nn.ModuleList(
            nn.Sequential(*(block(width, lgb) for _ in range(depth)))
            for width, depth, lgb in zip(widths, depths, lgb_policy, strict=True)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        x = stem = self.stem(x.contiguous(memory_format=torch.channels_last))
        levels = []
        for shrink, residual, stage in zip(
            self.downsamples, self.residuals, self.stages, strict=True
        ):
            x = stage(residual(shrink(x)).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
            levels.append(x)
        return (*levels, stem) if self.out_stem else tuple(levels)
