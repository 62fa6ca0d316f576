import json
from pathlib import Path

import pytest
import torch

from mmseg_fgos.deploy.benchmark import build
from mmseg_fgos.engine.checkpoint.description import describe
from mmseg_fgos.engine.checkpoint.files import write_checkpoint
from mmseg_fgos.engine.config.loading import load_config

FULL_RESOLUTION = str(Path(__file__).parents[1] / "full_resolution.py")
SMALL = {"model.backbone.depths": (1, 0, 0, 1)}


@pytest.fixture
def small():
    """Return a function that builds a shallow model whose output varies over an image."""

    def make(name=FULL_RESOLUTION, **backbone):
        torch.manual_seed(0)
        options = {f"model.backbone.{key}": value for key, value in backbone.items()}
        is_fgos_net = name in (FULL_RESOLUTION, "fgos_deepcrack")
        cfg = load_config(name, options=SMALL | options if is_fgos_net else options)
        model = build(cfg)
        model.description = describe(cfg)
        for key, parameter in model.named_parameters():
            if "conv_seg" in key or "offset" in key:
                torch.nn.init.normal_(parameter, std=0.2)
        return model

    return make


@pytest.fixture
def save(tmp_path):
    """Return a function that writes a model's checkpoint, with keys added to its description."""

    def write(model, **keys):
        meta = {"description": json.dumps(model.description | keys)}
        write_checkpoint({"meta": meta, "state_dict": model.state_dict()}, tmp_path / "model.pth")
        return tmp_path / "model.pth"

    return write


@pytest.fixture
def checkpoint(small, save):
    return save(small())
