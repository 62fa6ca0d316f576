"""Changes to a traced ONNX graph: the scan's definition, and what makes it smaller or faster."""

import numpy as np
import onnx
import onnx.inliner
from onnx import helper, numpy_helper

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
        body = step (h, delta_t, drive_t, B_t, C_t) => (float[?, ?, ?] state, float[?, 1, ?] y_t) {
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
# Below this many values, a Cast node takes more room than it saves.
_WORTH_HALVING = 256


def define_scan(model: onnx.ModelProto) -> onnx.ModelProto:
    """Replace each ``fgos::SelectiveScan`` node by standard operators."""
    model.functions.append(onnx.parser.parse_function(SCAN))
    model = onnx.inliner.inline_local_functions(model)
    del model.opset_import[:]
    model.opset_import.add(domain="", version=OPSET)
    return model


def store_halves(graph: onnx.GraphProto) -> None:
    """Store as float16 each tensor that loses nothing by it. Runtimes cast it back as they load."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < _WORTH_HALVING:
            continue
        with np.errstate(over="ignore"):
            half = values.astype(np.float16)
        if np.array_equal(half, values):
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
