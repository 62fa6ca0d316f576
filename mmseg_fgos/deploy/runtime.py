"""The ways to run a model: eager, in Numba, compiled, as a CUDA graph, or in ONNX Runtime."""

import tempfile
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fgos.errors import FGOSError

from ..models import FGOSNet
from . import native
from .network import ProbabilityNetwork

__all__ = ["PATHS", "accelerate", "make_runner"]

PATHS = ("eager", "numba", "compiled", "graph", "compiled_graph", "onnx")
Forward = Callable[[Tensor], Tensor]


class _Graphed:
    """Replay ``forward`` as a CUDA graph, captured once for each input shape."""

    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def _capture(self, image: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor]:
        # Compiling, choosing kernels and filling the index caches cannot be captured.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(2):
                self.forward(image)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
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
    from .onnx_export import open_session, write_onnx

    with tempfile.TemporaryDirectory() as folder:
        write_onnx(network.cpu(), size, Path(folder, "model.onnx"))
        session = open_session(Path(folder, "model.onnx"))
    return lambda image: torch.from_numpy(session.run(None, {"image": image.float().numpy()})[0])


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def suits(path: str, model: nn.Module) -> bool:
    """Whether a path can hold this architecture, whatever the device."""
    return path != "numba" or native.supports(model)


def accelerate(model: nn.Module, path: str = "auto", size: tuple[int, int] = (256, 256)) -> Forward:
    """Return a function from RGB values of 0 to 255, (batch, 3, H, W), to probabilities.

    Args:
        model: an ``EncoderDecoder``, on the device that is to run it. It is copied.
        path: one of ``PATHS``. "auto" gives FGOS-Net "graph" on a GPU and "numba" on a CPU, and
            other networks "eager". The compiled paths take minutes for each input shape.
        size: (H, W) of the input, which only "onnx" must know beforehand.
    """
    on_gpu = next(model.parameters()).is_cuda
    if path == "auto" and on_gpu:
        # Other networks may read values back or draw on the host, which a graph cannot hold.
        path = "graph" if isinstance(model.backbone, FGOSNet) else "eager"
    elif path == "auto":
        path = "numba" if suits("numba", model) else "eager"
    if path not in PATHS:
        raise FGOSError(f"There is no path {path!r}: choose auto, {', '.join(PATHS)}.")
    if ("graph" in path and not on_gpu) or (path in ("onnx", "numba") and on_gpu):
        raise FGOSError(f"The {path} path needs the model on {'the CPU' if on_gpu else 'a GPU'}.")
    network = ProbabilityNetwork(model)
    if path == "numba":
        return native.translate(network)
    if path == "onnx":
        return _onnx(network, size)
    forward = _compiled(network) if "compiled" in path else network
    return torch.no_grad()(_Graphed(forward) if "graph" in path else forward)


def make_runner(model: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from uint8 RGB (batch, H, W, 3) to crack probabilities (batch, H, W)."""
    device = next(model.parameters()).device
    forward = accelerate(model)

    def run(images: np.ndarray) -> np.ndarray:
        probability = forward(torch.tensor(images, device=device).permute(0, 3, 1, 2))
        return ProbabilityNetwork.foreground(probability).cpu().numpy()

    return run
