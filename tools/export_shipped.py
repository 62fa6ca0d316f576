"""Write each shipped model's ONNX form, in 8-bit integers, beside its safetensors file.

The integers' ranges are set on generated pictures, so that no real crack reaches `open`.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from fgos.detection.shipped import NAMES, find_weights
from mmseg_fgos.datasets.synthetic import make_sample
from mmseg_fgos.deploy.onnx_int8 import export_int8
from mmseg_fgos.engine.checkpoint import load_model

PICTURES = 38

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        pictures = [Path(folder, f"{index}.png") for index in range(PICTURES)]
        for index, path in enumerate(pictures):
            rng = np.random.default_rng([7, index])
            Image.fromarray(make_sample(rng, cracks=True, hard=index % 4 < 2)[0]).save(path)
        for weights in map(find_weights, NAMES):
            out = weights.with_suffix(".onnx")
            agreement = export_int8(load_model(weights), out, pictures, weights)
            print(f"Wrote {out}. Against float32, its masks have F1 {agreement:.1f}.")
