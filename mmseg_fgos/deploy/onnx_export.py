"""Writing a model as ONNX, and checking the file against torch."""

import copy
import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from fgos.detection.description import is_convolutional
from fgos.detection.onnx_network import open_session, seal
from fgos.errors import FGOSError
from fgos.io.decoding import Size
from fgos.io.files import atomic_path, file_digest

from ..models.mamba import MambaMixer
from . import onnx_graph
from .network import ProbabilityNetwork
from .onnx_forms import FastForms, use_plain_layers

TOLERANCE = 1e-3
# A graph with free sides is traced at the first size and checked at the others.
FREE_SIZES = ((75, 110), (192, 64), (41, 203))


def _scan_node(graph: Any, *inputs: Any) -> Any:
    *tensors, _kernel = inputs
    return graph.op("fgos::SelectiveScan", *tensors).setType(tensors[0].type())


def _in_halves(network: nn.Module) -> bool:
    kernels = (parameter for parameter in network.parameters() if parameter.ndim == 4)
    return all(torch.equal(kernel.half().float(), kernel) for kernel in kernels)


def to_onnx(network: ProbabilityNetwork, size: Size | None) -> onnx.ModelProto:
    """The graph for inputs of ``size`` (H, W), or with None for any."""
    network = copy.deepcopy(network)
    use_plain_layers(network)
    for module in network.modules():
        if isinstance(module, MambaMixer):
            module.backend = "auto"  # the custom operator; the loop would be unrolled
    network.any_size = size is None
    example = torch.rand(2, 3, *(size or FREE_SIZES[0])) * 255
    # This also fills the caches of scan orders, which then enter the graph as constants.
    shape = network(example).shape
    axes = {0: "batch"} if size else {0: "batch", 2: "height", 3: "width"}
    # Padded to its coarsest stride, every input halves exactly at each stage.
    fixed_ratios = bool(size) or network.divisor % 2 ** len(network.model.backbone.encoder) == 0
    buffer = io.BytesIO()
    # The tracing exporter takes seconds where the newer one takes minutes. It warns that the
    # image size becomes a constant, which is meant.
    with warnings.catch_warnings(action="ignore"), FastForms(fixed_ratios):
        torch.onnx.register_custom_op_symbolic("fgos::selective_scan", _scan_node, onnx_graph.OPSET)
        torch.onnx.export(
            network.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["probability"],
            dynamic_axes={"image": axes, "probability": axes},
            opset_version=onnx_graph.OPSET,
            # Folded with their norms, kernels would no longer fit float16.
            do_constant_folding=not _in_halves(network),
            dynamo=False,
        )
    model = onnx_graph.define_scan(onnx.load_from_string(buffer.getvalue()))
    onnx_graph.store_halves(model.graph)
    for index, axis in enumerate(model.graph.output[0].type.tensor_type.shape.dim):
        if index not in axes:
            axis.dim_value = shape[index]
    return model


def _test_images(batch: int, size: Size) -> np.ndarray:
    """Grain with a dark, winding line. On noise alone a trained model says 0 whatever is wrong."""
    images = np.random.default_rng(0).normal(160, 20, (batch, 3, *size))
    y, x = np.indices(size)
    images[..., abs(y - size[0] / 2 - x / 8 - 3 * np.sin(x / 5)) < 2] /= 4
    return images.clip(0, 255).astype(np.float32)


def export_onnx(
    model: nn.Module,
    path: str | Path,
    size: Size | None = (256, 256),
    *,
    source: str | Path | None = None,
) -> float:
    """Write ``model`` for inputs of ``size`` (H, W), and return its largest error against torch.

    The input ``image`` is float32 RGB of 0 to 255, (batch, 3, H, W). The output ``probability``
    is (batch, channels, H, W). Nothing is written if the error exceeds 1e-3.

    A ``size`` of None leaves H and W free, which FGOS-U without FGOS blocks allows. The file
    carries the model's description, a checksum, and the hash of the weights' file ``source``.
    """
    description = getattr(model, "description", None)
    if size is None and not is_convolutional(description or {}):
        raise FGOSError("This network can be exported for one size only. Give that size.")
    network = ProbabilityNetwork(model).cpu()
    exported = to_onnx(network, size)
    metadata = {"description": json.dumps(description)} if description else {}
    if source:
        metadata["source_sha256"] = file_digest(Path(source).expanduser())
    onnx.helper.set_model_props(exported, metadata)
    content = seal(exported.SerializeToString())

    session, errors = open_session(content), []
    for batch, sides in zip((1, 3), (size, size) if size else FREE_SIZES[1:], strict=True):
        image = _test_images(batch, sides)
        expected = network(torch.from_numpy(image)).numpy()
        errors.append(np.abs(session.run(None, {"image": image})[0] - expected).max())
    error = float(np.max(errors))
    if not error <= TOLERANCE:
        raise FGOSError(f"ONNX Runtime differs from torch by {error:.2g}; nothing was written.")
    with atomic_path(path) as partial:
        partial.write_bytes(content)
    return error
