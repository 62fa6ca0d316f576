"""Where the shipped weights lie."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "weights"
SHIPPED_WEIGHTS = FOLDER / "general.safetensors"
