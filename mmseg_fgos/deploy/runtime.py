"""The ways to run a model: eager, compiled, as a CUDA graph, or in ONNX Runtime."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fgos.errors import FGOSError

from ..models.mamba import MambaMixer
from .network import ProbabilityNetwork

PATHS = ("eager", "compiled", "graph", "compiled_graph", "onnx")
Forward = Callable[[Tensor], Tensor]


class _Graphed:
    """Replay ``forward`` as a CUDA graph, captured once for each input shape.

    The graphs share one pool of memory. That is safe because they run in turn, and each output is
    copied before the next runs.
    """

    def __init__(self, forward: Forward, device: torch.device) -> None:
        self.forward = forward
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        self.pool = torch.cuda.graph_pool_handle()
        # Torch's own capture stream belongs to whichever GPU was used first.
        self.stream = torch.cuda.Stream(device)

    def _capture(self, image: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        # Compiling, choosing kernels and filling the index caches cannot be captured.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            for _ in range(2):
                self.forward(image)
        torch.cuda.current_stream().wait_stream(self.stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
            output = self.forward(image)
        return graph, image, output

    def __call__(self, image: Tensor) -> Tensor:
        key = image.shape, image.dtype
        with torch.cuda.device_of(image):
            if key not in self.graphs:
                self.graphs[key] = self._capture(image.clone())
            graph, slot, output = self.graphs[key]
            slot.copy_(image)
            graph.replay()
        return output.clone()


def _compiled(network: ProbabilityNetwork) -> Forward:
    compiled = torch.compile(network, fullgraph=True, dynamic=False)

    def forward(image: Tensor) -> Tensor:
        # Freezing treats the weights as constants, to be folded and packed.
        with torch._inductor.config.patch(freezing=True):
            return compiled(image)

    return forward


def _onnx(network: ProbabilityNetwork, size: tuple[int, int]) -> Forward:
    from fgos.detection.onnx_network import open_session

    from .onnx_export import to_onnx

    session = open_session(to_onnx(network, size).SerializeToString(), torch.get_num_threads())
    return lambda image: torch.from_numpy(session.run(None, {"image": image.float().numpy()})[0])


def _best_path(model: Any, device: torch.device) -> str:
    # Other networks may read values back or draw on the host, which a graph cannot hold. Without
    # FGOS blocks there are few launches to save, and tiles of too many sizes.
    ours = type(model.backbone).__name__ in ("FGOSNet", "FGOSUNet")
    scans = any(isinstance(part, MambaMixer) for part in model.modules())
    return "graph" if device.type == "cuda" and ours and scans else "eager"


def accelerate(model: nn.Module, path: str = "auto", size: tuple[int, int] = (256, 256)) -> Forward:
    """Return a function from RGB values of 0 to 255, (batch, 3, H, W), to probabilities.

    Args:
        model: an ``EncoderDecoder``, on the device that is to run it. It is copied.
        path: one of ``PATHS``. "auto" gives "graph" to networks with FGOS blocks on a GPU,
            and otherwise "eager". The compiled paths take minutes for each input shape.
        size: (H, W) of the input, which only "onnx" must know beforehand.
    """
    device = next(model.parameters()).device
    path = _best_path(model, device) if path == "auto" else path
    if path not in PATHS:
        raise FGOSError(f"There is no path {path!r}: choose auto, {', '.join(PATHS)}.")
    if "graph" in path and device.type != "cuda":
        raise FGOSError(f"The {path} path needs the model on a GPU with CUDA.")
    if path == "onnx" and device.type != "cpu":
        raise FGOSError(f"The {path} path needs the model on the CPU.")
    network = ProbabilityNetwork(model)
    if path == "onnx":
        return _onnx(network, size)
    forward = _compiled(network) if "compiled" in path else network
    return torch.no_grad()(_Graphed(forward, device) if "graph" in path else forward)


class _Runner:
    """Feeds arrays to a network, in smaller batches once the GPU has run out of memory."""

    def __init__(self, model: nn.Module) -> None:
        self.model, self.device = model, next(model.parameters()).device
        self.path = _best_path(model, self.device)
        self.forward: Forward | None = accelerate(model, self.path)
        self.largest = sys.maxsize

    def _run(self, images: np.ndarray) -> np.ndarray:
        count = len(images)
        if self.path == "graph":  # each batch size costs a graph, so keep to powers of two
            images = np.resize(images, (1 << (count - 1).bit_length(), *images.shape[1:]))
        self.forward = self.forward or accelerate(self.model, self.path)
        probability = self.forward(torch.tensor(images, device=self.device).permute(0, 3, 1, 2))
        return ProbabilityNetwork.foreground(probability)[:count].cpu().numpy()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        while True:
            step = min(len(images), self.largest)
            try:
                return np.concatenate(
                    [self._run(images[i : i + step]) for i in range(0, len(images), step)]
                )
            except torch.OutOfMemoryError:
                self.forward = None  # frees the graphs, and any that was half captured
            if step == 1:
                raise FGOSError(
                    "The GPU has too little free memory for one tile. Close other programs that "
                    "use it, or give --device cpu."
                )
            self.largest = 1 << ((step - 1).bit_length() - 1)


def make_runner(model: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from uint8 RGB (batch, H, W, 3) to crack probabilities (batch, H, W)."""
    return _Runner(model)
