import csv
import json

import numpy as np
import pytest
from PIL import Image

from fgos.detection import detector


@pytest.fixture(scope="session")
def make_weights(tmp_path_factory):
    """Return a function that saves a tiny untrained model, with keys added to its description."""
    import torch
    from safetensors.torch import save_file

    from mmseg_fgos.engine.config import load_config
    from mmseg_fgos.engine.description import build_network, describe

    description = describe(load_config("fgos_deepcrack"))
    model = description["model"]
    model["backbone"].update(widths=(8, 16, 16, 16), depths=(1, 1, 1, 1))
    model["neck"].update(in_channels=(8, 16, 16, 16), out_channels=16)
    model["decode_head"].update(in_channels=16, channels=16)
    torch.manual_seed(0)
    state = {k: v.contiguous() for k, v in build_network(description, "").state_dict().items()}

    def make(**keys):
        path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
        save_file(state, path, {"description": json.dumps(description | keys)})
        return path

    return make


@pytest.fixture(scope="session")
def weights(make_weights):
    return make_weights(tile=64, licence="non-commercial")


@pytest.fixture
def network(monkeypatch, weights):
    """Stand in for the shipped network with one that calls dark pixels crack.

    Returns the list of the batch shapes that it has been given.
    """
    batches = []

    def run(tiles):
        batches.append(tiles.shape)
        return 1 - tiles.mean(axis=3, dtype=np.float32) / 255

    monkeypatch.setattr(detector, "SHIPPED_WEIGHTS", weights)
    monkeypatch.setattr(detector, "make_runner", lambda *arguments: run)
    return batches


@pytest.fixture
def photograph():
    """Return a function that saves a 160 x 96 wall with a dark line, 6 px wide, from x = 10."""

    def save(path, length=100, convert=lambda image: image, **options):
        pixels = np.full((96, 160, 3), 220, np.uint8)
        pixels[20:26, 10 : 10 + length] = 20
        path.parent.mkdir(parents=True, exist_ok=True)
        convert(Image.fromarray(pixels)).save(path, **options)
        return path

    return save


@pytest.fixture
def table():
    def read(path):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read
