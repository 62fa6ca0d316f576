"""Which networks the Numba translation computes exactly."""

from typing import Any

from mmengine.model import BaseModule
from torch import nn

from ...models import BRMHead, FGOSNet, GFANeck
from ...models.align import Align
from ...models.asgp import ASGP
from ...models.brm_head import FullResolution
from ...models.fa_block import FABlock
from ...models.fgos_net import FGOSBlock
from ...models.gfa_neck import ScaleGate
from ...models.layers import ConvNorm, Residual
from ...models.lgb import ECA, LGB, GroupedSE
from ...models.mamba import MambaMixer
from ...ops.simd import LANES

# The parts and settings of each module that the translation knows. It would ignore any other.
_KNOWN: dict[type, str] = {
    FGOSNet: "stem downsamples residuals stages out_stem",
    ConvNorm: "0 1 relu",
    Residual: "0 1",
    FGOSBlock: "align asgp fa_block norm",
    Align: "offset",
    FABlock: "norm_in mixer norm_out lgb scan both_ways wavelet",
    MambaMixer: "in_proj gate_proj conv x_proj dt_proj out_proj A_log D sizes backend",
    LGB: "norm reduce conv expand gate",
    ECA: "conv",
    GroupedSE: "reduce expand bias",
    ASGP: "position query key value move coarse_scale coarse_shift steps radius fine_weight climb "
    "spread",
    GFANeck: "projections gates",
    ScaleGate: "weigh",
    BRMHead: "entry context edge project conv_seg full_resolution in_channels channels "
    "out_channels num_classes threshold dropout dropout_ratio loss_decode sampler ignore_index "
    "conv_cfg norm_cfg act_cfg",
    FullResolution: "reduce skip mix logits",
}
_OF_EVERY_MODULE = {*vars(BaseModule()), "_params_init_info"}


def _is_known(part: nn.Module) -> bool:
    """Whether all that the translation does not know of this part is switched off."""
    if type(part) not in _KNOWN:
        return type(part).__module__.startswith("torch.nn.")
    held = {**vars(part), **part._modules, **part._parameters, **part._buffers}
    others = held.keys() - _KNOWN[type(part)].split() - _OF_EVERY_MODULE
    return all(isinstance(held[name], int | None) and not held[name] for name in others)


def supports(model: Any) -> bool:
    """Whether this is FGOS-Net under its own neck and head, with widths in whole vectors."""
    backbone, neck, head = model.backbone, model.with_neck and model.neck, model.decode_head
    if (type(backbone), type(neck), type(head)) != (FGOSNet, GFANeck, BRMHead):
        return False
    for_training = {*head.loss_decode.modules()}
    parts = {*backbone.modules(), *neck.modules(), *head.modules()} - for_training
    mixers = [part for part in parts if isinstance(part, MambaMixer)]
    return (
        all(map(_is_known, parts))
        and all(type(block) is FGOSBlock for stage in backbone.stages for block in stage)
        and all(side % LANES == 0 for mixer in mixers for side in mixer.in_proj.weight.shape)
        and all(len(part.query) % LANES == 0 for part in parts if type(part) is ASGP)
        and all(mixer.backend in ("auto", "numba") for mixer in mixers)
        and len(neck.projections) == len(backbone.stages)
        and backbone.out_stem >= head.full_resolution
    )
