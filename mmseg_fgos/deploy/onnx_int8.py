"""An exported network in 8-bit integers, kept only if it finds the same cracks."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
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


def _quantise(floats: Path, pictures: Sequence[np.ndarray], out: Path) -> None:
    # This folds the norms into the convolutions.
    quantization.quant_pre_process(floats, out, skip_symbolic_shape=True)
    quantization.quantize_static(
        out,
        out,
        _Calibration(pictures),
        op_types_to_quantize=["Conv", "Add", "Resize", "Relu"],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # 7-bit weights: a processor without VNNI saturates on 8
    )
    model = onnx.load(out)
    kept = {entry.key: entry.value for entry in model.metadata_props if entry.key == "description"}
    onnx.helper.set_model_props(model, kept)
    out.write_bytes(seal(model.SerializeToString()))


def export_int8(model: Any, path: Path, photographs: Sequence[Path]) -> float:
    """Write ``model`` for any size, and return the F1 of its masks against those in float32.

    Every other photograph sets the ranges of the integers, and the rest give that figure.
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
        export_onnx(model, floats, None)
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
