"""Writing a model as ONNX, and checking the file against torch."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from fgos.errors import FGOSError
from fgos.io.files import atomic_path

from ..models.mamba import MambaMixer
from .network import ProbabilityNetwork

try:
    import onnx
    import onnx.inliner
    import onnxruntime
except ImportError as error:
    raise FGOSError(f"ONNX needs `pip install onnx onnxruntime` ({error}).") from error

__all__ = ["export_onnx"]

TOLERANCE = 1e-3
OPSET = 18
# One standard Scan, so that the graph does not grow with the sequence. The state is
# (batch, state, dim), since ONNX Runtime broadcasts fastest along a long last axis.
SCAN = """
<domain: "fgos", opset_import: ["": 18]>
SelectiveScan (u, delta, A, B, C, D) => (y) {
    two = Constant<value_ints = [2]>()
    three = Constant<value_ints = [3]>()
    rate = Transpose<perm = [1, 0]>(A)
    batch = Shape<end = 1>(u)
    sizes = Shape(rate)
    shape = Concat<axis = 0>(batch, sizes)
    start = ConstantOfShape(shape)
    drive = Mul(delta, u)
    delta_4 = Unsqueeze(delta, two)
    drive_4 = Unsqueeze(drive, two)
    B_4 = Unsqueeze(B, three)
    C_4 = Unsqueeze(C, two)
    last, outputs = Scan<
        num_scan_inputs = 4, scan_input_axes = [1, 1, 1, 1], scan_output_axes = [1],
        body = step (h, delta_t, drive_t, B_t, C_t) => (state, y_t) {
            exponent = Mul(delta_t, rate)
            decay = Exp(exponent)
            kept = Mul(decay, h)
            added = MatMul(B_t, drive_t)
            state = Add(kept, added)
            y_t = MatMul(C_t, state)
        }
    >(start, delta_4, drive_4, B_4, C_4)
    mixed = Squeeze(outputs, two)
    skip = Mul(D, u)
    y = Add(mixed, skip)
}
"""


def open_session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Threads left spinning after a run would slow whatever runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _scan_node(graph: Any, *inputs: Any) -> Any:
    *tensors, _kernel = inputs
    return graph.op("fgos::SelectiveScan", *tensors).setType(tensors[0].type())


def write_onnx(network: ProbabilityNetwork, size: tuple[int, int], path: Path) -> None:
    for module in network.modules():
        if isinstance(module, MambaMixer):
            module.backend = "auto"  # the custom operator; the loop would be unrolled
    example = torch.rand(2, 3, *size) * 255
    network(example)  # fills the caches of scan orders, which then enter the graph as constants
    buffer = io.BytesIO()
    # The tracing exporter takes seconds where the newer one takes minutes. It warns that the
    # image size becomes a constant, which is meant.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.register_custom_op_symbolic("fgos::selective_scan", _scan_node, OPSET)
        torch.onnx.export(
            network.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["probability"],
            dynamic_axes={"image": {0: "batch"}, "probability": {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.functions.append(onnx.parser.parse_function(SCAN))
    model = onnx.inliner.inline_local_functions(model)
    del model.opset_import[:]
    model.opset_import.add(domain="", version=OPSET)
    for axis, length in zip(
        model.graph.output[0].type.tensor_type.shape.dim[1:],
        network(example).shape[1:],
        strict=True,
    ):
        axis.dim_value = length
    onnx.save(model, path)


def export_onnx(model: nn.Module, path: str | Path, size: tuple[int, int] = (256, 256)) -> float:
    """Write ``model`` for inputs of ``size`` (H, W), and return its largest error against torch.

    The input ``image`` is float32 RGB of 0 to 255, (batch, 3, H, W). The output ``probability``
    is (batch, channels, H, W). Nothing is written if the error exceeds 1e-3.
    """
    network = ProbabilityNetwork(model).cpu()
    with atomic_path(path) as partial:
        write_onnx(network, size, partial)
        session = open_session(partial)
        errors = []
        for batch in (1, 3):
            image = np.random.default_rng().uniform(0, 255, (batch, 3, *size)).astype(np.float32)
            expected = network(torch.from_numpy(image)).numpy()
            errors.append(np.abs(session.run(None, {"image": image})[0] - expected).max())
        error = float(np.max(errors))
        if not error <= TOLERANCE:
            raise FGOSError(f"ONNX Runtime differs from torch by {error:.2g}; nothing was written.")
    return error
