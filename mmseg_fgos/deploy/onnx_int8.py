"""An exported network in 8-bit integers, kept only if it finds the same cracks."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from fgos.detection.description import is_convolutional
from fgos.detection.onnx_network import OnnxNetwork, seal
from fgos.detection.tiling import LARGE_TILE
from fgos.errors import FGOSError
from fgos.io.files import atomic_path
from fgos.io.images import fit, read_image, resize_image

from .onnx_export import export_onnx

MIN_AGREEMENT = 98.0  # F1 of its masks against those in float32
MIN_CRACK_PIXELS = 1000  # for that figure to mean something
MAX_PHOTOGRAPHS = 40


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        self.feeds = ({"image": rgb.transpose(2, 0, 1)[None].astype("f4")} for rgb in pictures)

    def get_next(self) -> Any:
        return next(self.feeds, None)


def _align_channels(graph: onnx.GraphProto) -> None:
    """Pad the first and last convolutions with zeros, to the shapes that the fast kernel takes."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    first, *_, last = (node for node in graph.node if node.op_type == "Conv")

    def grow(name: str, axis: int, multiple: int) -> int:
        values = numpy_helper.to_array(stored[name])
        padding = [(0, -n % multiple * (each == axis)) for each, n in enumerate(values.shape)]
        stored[name].CopyFrom(numpy_helper.from_array(np.pad(values, padding), name))
        return padding[axis][1]

    def insert(at: int, operator: str, start: str, end: str, *numbers: list[int]) -> None:
        names = [f"{end}/{index}" for index in range(len(numbers))]
        arrays = (np.array(each, np.int64) for each in numbers)
        graph.initializer.extend(map(numpy_helper.from_array, arrays, names))
        graph.node.insert(at, onnx.helper.make_node(operator, [start, *names], [end], end))

    added = grow(first.input[1], 1, 4)
    image, first.input[0] = first.input[0], "four colours"
    insert(list(graph.node).index(first), "Pad", image, "four colours", [0] * 5 + [added, 0, 0])
    outputs = stored[last.input[1]].dims[0]
    for name in last.input[1:]:
        grow(name, 0, 16)
    logits, last.output[0] = last.output[0], "padded logits"
    insert(list(graph.node).index(last) + 1, "Slice", "padded logits", logits, [0], [outputs], [1])


def _quantise(floats: Path, pictures: Sequence[np.ndarray], out: Path) -> None:
    # This folds the norms into the convolutions.
    quantization.quant_pre_process(floats, out, skip_symbolic_shape=True)
    model = onnx.load(out)
    _align_channels(model.graph)
    quantization.quantize_static(
        model,
        out,
        _Calibration(pictures),
        op_types_to_quantize=["Conv", "Add", "Resize", "Relu"],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # 7-bit weights: a processor without VNNI saturates on 8
    )
    model = onnx.load(out)
    own = ("description", "source_sha256")
    kept = {entry.key: entry.value for entry in model.metadata_props if entry.key in own}
    onnx.helper.set_model_props(model, kept)
    out.write_bytes(seal(model.SerializeToString()))


def export_int8(
    model: Any, path: Path, photographs: Sequence[Path], source: Path | None = None
) -> float:
    """Write ``model`` for any size, and return the F1 of its masks against those in float32.

    Every other photograph sets the ranges of the integers, and the rest give that figure.
    ``source`` is as for ``export_onnx``.
    """
    if not is_convolutional(model.description):
        raise FGOSError("--int8 is for FGOS-U without FGOS blocks, such as the shipped models.")
    if len(photographs) < 2:
        raise FGOSError("--int8 needs a folder with two or more photographs of cracks.")
    pictures = []
    for photograph in photographs[:: len(photographs) // MAX_PHOTOGRAPHS + 1]:
        rgb = read_image(photograph)
        pictures.append(resize_image(rgb, fit(rgb.shape, LARGE_TILE)))
    threshold = model.description.get("threshold") or 0.5
    with tempfile.TemporaryDirectory() as folder:
        floats, integers = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        export_onnx(model, floats, None, source=source)
        _quantise(floats, pictures[::2], integers)
        expected, found = (
            np.concatenate([network.run(rgb[None]).ravel() > threshold for rgb in pictures[1::2]])
            for network in (OnnxNetwork(floats), OnnxNetwork(integers))
        )
        content = integers.read_bytes()
    if expected.sum() < MIN_CRACK_PIXELS:
        raise FGOSError(
            "The model finds too little in the photographs of --int8 to compare by. Give some "
            "with cracks; nothing was written."
        )
    agreement = float(200 * (expected & found).sum() / (expected.sum() + found.sum()))
    if agreement < MIN_AGREEMENT:
        raise FGOSError(
            f"In int8 the masks agree with float32 at an F1 of only {agreement:.1f}, under "
            f"{MIN_AGREEMENT:g}; nothing was written. Export without --int8."
        )
    with atomic_path(path) as partial:
        partial.write_bytes(content)
    return agreement
