"""The shipped weights: each model's safetensors, its ONNX form and its second opinion."""

import os
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "weights"
NAMES = ("general", "open")
SHIPPED_WEIGHTS = FOLDER / "general.safetensors"


def find_weights(weights: str | Path | None) -> Path:
    """The file that ``--weights`` means: the default, a shipped model by name, or a path."""
    if weights in NAMES:
        return FOLDER / f"{weights}.safetensors"
    if not weights:
        return SHIPPED_WEIGHTS
    path = Path(os.path.expanduser(weights))
    return FOLDER / f"{path.stem}.safetensors" if is_shipped(path) else path


def find_lines(name: str) -> Path:
    return FOLDER / f"{name}.lines.onnx"


def find_probe(name: str) -> Path:
    return FOLDER / f"{name}.probe.safetensors"


def is_shipped(path: Path) -> bool:
    return path.stem in NAMES and os.path.realpath(path.parent) == str(FOLDER)
