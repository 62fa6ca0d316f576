"""The line network in torch, and its export."""

import io
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fgos.detection.onnx_network import seal
from fgos.detection.ribbon import ACROSS, MARGIN, ROWS, SHAPE_FEATURES, Ribbon
from fgos.io.files import atomic_path

WIDTH, DILATIONS = 64, (1, 2, 4, 8)
BLACK = 8  # grey levels added before the logarithm, so that noise in the dark stays small


def _fold(inputs: int, outputs: int, stride: tuple[int, int]) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Along(nn.Module):
    """A residual convolution over the steps, whose taps never reach into another line."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(WIDTH)
        self.mix = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, x: Tensor, line: Tensor) -> Tensor:
        reach, normed = self.dilation, self.norm(x)
        values = F.pad(normed, (0, 0, reach, reach))
        lines = F.pad(line, (reach, reach), value=MARGIN)
        sides = (slice(None, -2 * reach), slice(2 * reach, None))
        taps = [values[:, side] * (lines[:, side] == line)[..., None] for side in sides]
        return x + self.mix(torch.cat([normed, *taps], 2))


class LineReader(nn.Module):
    """From a batch of ``Ribbon`` to (batch, steps) logits."""

    def __init__(self) -> None:
        super().__init__()
        # Together these see one step to either side, which is what a line's margins allow.
        self.folds = nn.Sequential(
            _fold(6, 16, (1, 2)), _fold(16, 32, (2, 2)), _fold(32, 48, (2, 2))
        )
        self.section = nn.Linear(48 * ACROSS // 8, WIDTH)
        self.outline = nn.Sequential(
            nn.Linear(SHAPE_FEATURES + 1, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)
        )
        self.blocks = nn.ModuleList(map(Along, DILATIONS))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 1))

    def forward(self, strips: Tensor, shape: Tensor, line: Tensor) -> Tensor:
        return self.read(torch.log(strips.float() + BLACK), shape, line)

    def read(self, levels: Tensor, shape: Tensor, line: Tensor) -> Tensor:
        """``levels`` are the logarithms of the strips."""
        flat = levels.flatten(2)
        brightness = flat.mean(2, keepdim=True)
        x = (flat - brightness).reshape(levels.shape[0], -1, ACROSS, 6).permute(0, 3, 1, 2)
        x = self.section(self.folds(x).permute(0, 2, 3, 1).flatten(2))
        x = x + self.outline(torch.cat([shape, brightness - 4.5], 2))
        for block in self.blocks:
            x = block(x, line)
        return self.head(x)[..., 0]


def export(network: LineReader, path: Path) -> None:
    strips = torch.zeros(1, 20, ROWS, ACROSS, 6, dtype=torch.uint8)
    example = strips, torch.zeros(1, 20, SHAPE_FEATURES), torch.zeros(1, 20, dtype=torch.int32)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # that the tracing exporter is the older one
        torch.onnx.export(
            network.eval(),
            example,
            buffer,  # type: ignore[arg-type]
            input_names=list(Ribbon._fields),
            output_names=["logit"],
            dynamic_axes={name: {1: "steps"} for name in (*Ribbon._fields, "logit")},
            opset_version=18,
            dynamo=False,
        )
    with atomic_path(path) as partial:
        partial.write_bytes(seal(buffer.getvalue()))
