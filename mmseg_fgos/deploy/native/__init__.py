"""FGOS-Net inference in Numba, without torch's cost for each of two thousand small operations.

The torch modules define the network. This is a translation of them, tested against them. It is
frozen: a network with any newer option runs in torch or ONNX Runtime instead.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from fgos.errors import FGOSError

from ...ops.scan.numba_kernel import follow_torch_threads
from ..network import ProbabilityNetwork
from . import kernels
from .blocks import centres, fgos_block
from .layers import Array, Layer, array, chain, layer
from .support import supports


def _residual(block: Any) -> Layer:
    if isinstance(block, nn.Identity):
        return chain()
    branch = chain(*map(layer, block))

    def run(x: Array) -> Array:
        y = branch(x)
        return np.add(y, x, out=y)

    return run


def _neck(neck: Any) -> Callable[[list[Array]], Array]:
    projections = [layer(projection) for projection in neck.projections]
    gates = [chain(layer(gate.weigh[0], relu=True), layer(gate.weigh[2])) for gate in neck.gates]

    def run(levels: list[Array]) -> Array:
        fused, *coarser = maps = [
            project(x) for project, x in zip(projections, levels, strict=True)
        ]
        for x, gate in zip(maps, gates, strict=True):
            x *= expit(gate(kernels.mean_pixel(x)))
        for x in coarser:
            kernels.add_samples(x, centres(fused), fused)
        return fused

    return run


def _head(head: Any) -> Callable[[Array, Array], Array]:
    entry = chain() if isinstance(head.entry, nn.Identity) else layer(head.entry)
    context, edge = chain(*map(layer, head.context)), layer(head.edge)
    project, width, classes, last = (
        layer(head.project),
        head.channels,
        head.out_channels,
        head.conv_seg,
    )
    if head.full_resolution:
        reduce, skip = layer(last.reduce), layer(last.skip)
        finish = chain(layer(last.mix[1]), layer(last.logits))
    else:
        finish = layer(last)

    def run(x: Array, stem: Array) -> Array:
        """Return logits (classes, H, W)."""
        x = entry(x)
        x += project(np.concatenate([context(x)[..., :width], edge(x)[..., :width]], 2))
        if not head.full_resolution:
            return finish(x)[..., :classes].transpose(2, 0, 1)
        detail = skip(stem)
        kernels.add_samples(reduce(x), centres(detail), detail)
        rows, columns = detail.shape[:2]
        cells = finish(np.maximum(detail, 0, out=detail))[..., : 4 * classes]
        cells = cells.reshape(rows, columns, classes, 2, 2).transpose(2, 0, 3, 1, 4)
        return cells.reshape(classes, 2 * rows, 2 * columns)

    return run


def translate(network: ProbabilityNetwork) -> Callable[[Tensor], Tensor]:
    """Return a function that equals ``network``. It takes one image at a time, to stay in cache."""
    if not supports(network.model):
        raise FGOSError(
            "The numba path runs FGOSNet with wavelet blocks, widths and probes in multiples of "
            "16 and no closing_gate, under GFANeck without top_down and BRMHead. "
            "Use the eager path."
        )
    backbone = network.model.backbone
    stem, neck, head = (
        layer(backbone.stem),
        _neck(network.model.neck),
        _head(network.model.decode_head),
    )
    stages = [
        chain(layer(shrink), _residual(residual), *map(fgos_block, stage))
        for shrink, residual, stage in zip(
            backbone.downsamples, backbone.residuals, backbone.stages, strict=True
        )
    ]

    def logits(image: Array) -> Array:
        levels = [stem(image)]
        for stage in stages:
            levels.append(stage(levels[-1]))
        planes = head(neck(levels[1:]), levels[0])
        return np.stack([cv2.resize(plane, image.shape[1::-1]) for plane in planes])

    def forward(images: Tensor) -> Tensor:
        follow_torch_threads()
        batch = np.stack([logits(x) for x in array(network.prepare(images).permute(0, 2, 3, 1))])
        return network.finish(torch.from_numpy(batch), images)

    return forward
