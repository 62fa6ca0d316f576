"""Pictures of FGOS-Net's sub-bands, scan paths, offsets, probe tracks and gates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from torch import nn

from fgos.errors import FGOSError
from fgos.io.files import atomic_path
from fgos.io.images import resize_image

from ..deploy.network import ProbabilityNetwork
from ..models.fgos_net import FGOSBlock
from ..ops import dwt
from ..ops.orders import SCANS

BANDS = ("LL", "LH", "HL", "HH")
MAX_SIDE = 1024
EXTENT = (-1, 1, 1, -1)  # the probes' coordinates, in which everything is drawn
Panel = tuple[str, Callable[[Axes], Any]]


@dataclass
class Seen:
    """What one block saw and did. Its ablations leave some fields empty."""

    name: str
    scan: str
    bands: Any = None  # (4, H, W): the norm over channels
    offsets: Any = None  # (2, H, W), in pixels of LL
    gate: Any = None  # (H, W)
    track: Any = None  # (steps + 1, 2, probes)


def _watch(block: FGOSBlock, seen: Seen) -> None:
    def bands(_: nn.Module, inputs: tuple) -> None:
        seen.bands = dwt(inputs[0])[0].norm(dim=-1).numpy()

    def offsets(_: nn.Module, inputs: tuple, output: torch.Tensor) -> None:
        seen.offsets = output[0].numpy()

    def probes(_: nn.Module, inputs: tuple, output: tuple) -> None:
        seen.gate, seen.track = output[0][0, ..., 0].numpy(), torch.cat(output[1]).numpy()

    block.register_forward_pre_hook(bands)
    if block.align is not None:
        block.align.offset.register_forward_hook(offsets)
    if block.asgp is not None:
        block.asgp.register_forward_hook(probes)


def observe(model: nn.Module, image: np.ndarray) -> tuple[np.ndarray, list[Seen]]:
    """Run RGB ``image`` through a copy of the model; return its probabilities and each block."""
    network, blocks = ProbabilityNetwork(model).cpu(), []
    for name, block in network.model.backbone.named_modules():
        if isinstance(block, FGOSBlock):
            stage, index = (int(number) + 1 for number in re.findall(r"\d+", name))
            blocks.append(Seen(f"stage {stage}, block {index}", block.fa_block.scan))
            _watch(block, blocks[-1])
    if not blocks:
        raise FGOSError("There is nothing to explain: this model has no FGOS-Net wavelet blocks.")
    probability = network(torch.tensor(image).permute(2, 0, 1)[None])
    return network.foreground(probability)[0].numpy(), blocks


def _show(axes: Axes, values: np.ndarray, **style: Any) -> None:
    picture = axes.imshow(values, extent=EXTENT, aspect="auto", cmap="magma", **style)
    if values.ndim == 2:
        axes.figure.colorbar(picture, ax=axes)


def _centres(count: int) -> np.ndarray:
    return (2 * np.arange(count) + 1) / count - 1


def _path(axes: Axes, image: np.ndarray, seen: Seen, band: int) -> None:
    height, width = ((side + 1) // 2 for side in seen.bands.shape[1:])  # the block's inner split
    y, x = np.divmod(SCANS[seen.scan][0][band](height, width), width)
    points = np.stack([_centres(width)[x], _centres(height)[y]], 1)
    steps = np.stack([points[:-1], points[1:]], 1)
    _show(axes, image, alpha=0.5)
    axes.add_collection(LineCollection(list(steps), array=np.arange(len(steps)), linewidths=1))


def _offsets(axes: Axes, image: np.ndarray, seen: Seen) -> None:
    height, width = seen.offsets.shape[1:]
    dx, dy = seen.offsets[0] * 2 / width, seen.offsets[1] * 2 / height
    _show(axes, image, alpha=0.6)
    true_length: dict[str, Any] = dict(angles="xy", scale_units="xy", scale=1)
    axes.quiver(_centres(width), _centres(height), dx, dy, color="tab:red", **true_length)


def _tracks(axes: Axes, image: np.ndarray, seen: Seen) -> None:
    _show(axes, image)
    axes.plot(seen.track[:, 0], seen.track[:, 1], color="cyan", linewidth=1)
    axes.scatter(seen.track[-1, 0], seen.track[-1, 1], color="red", s=8, zorder=3)


def _sheet(path: Path, title: str, panels: Sequence[Panel], aspect: float) -> None:
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(3.6 * columns, (3 * aspect + 0.4) * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    for index, (name, draw) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        draw(axes)
        axes.set(title=name, xticks=[], yticks=[], xlim=(-1, 1), ylim=(1, -1))
    with atomic_path(path) as partial_path:
        figure.savefig(partial_path, dpi=100)


def explain(model: Any, image: np.ndarray, folder: Path) -> list[Path]:
    """Write a sheet of pictures for each mechanism that the model has, and return their paths."""
    aspect = float(np.clip(image.shape[0] / image.shape[1], 0.3, 3))
    shrink = min(1, MAX_SIDE / max(image.shape[:2]))
    # Sides that need no padding keep the maps in register with the picture.
    native = [max(round(side * shrink / 32), 1) * 32 for side in image.shape[:2]]
    height, width = model.description.get("input_size") or native
    image = resize_image(image, (height, width))
    probability, blocks = observe(model, image)
    firsts = [seen for seen in blocks if seen.name.endswith("block 1")]
    gated = [seen for seen in blocks if seen.gate is not None]
    unit = partial(_show, vmin=0, vmax=1)
    each_band = [(f"{s.name}: {band}", s, i) for s in firsts for i, band in enumerate(BANDS)]
    sheets: dict[str, tuple[str, list[Panel]]] = {
        "prediction": (
            "Input and output",
            [
                ("image", partial(_show, values=image)),
                ("probability", partial(unit, values=probability)),
            ],
        ),
        "bands": (
            "Sub-bands: the norm over channels",
            [(name, partial(_show, values=s.bands[i])) for name, s, i in each_band],
        ),
        "scan_paths": (
            "Scan paths of the first pass, from dark to light",
            [(name, partial(_path, image=image, seen=s, band=i)) for name, s, i in each_band],
        ),
        "offsets": (
            "Alignment offsets, at their true length",
            [
                (s.name, partial(_offsets, image=image, seen=s))
                for s in blocks
                if s.offsets is not None
            ],
        ),
        "probes": (
            "Probe tracks, ending at the red dots",
            [(s.name, partial(_tracks, image=image, seen=s)) for s in gated],
        ),
        "gates": (
            "Gates on the detail bands",
            [(s.name, partial(unit, values=s.gate)) for s in gated],
        ),
    }
    paths = {folder / f"{name}.png": sheet for name, sheet in sheets.items() if sheet[1]}
    for path, (title, panels) in paths.items():
        _sheet(path, title, panels, aspect)
    return list(paths)
