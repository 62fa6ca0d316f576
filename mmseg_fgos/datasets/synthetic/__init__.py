"""Generated photographs of cracked and crack-free surfaces, with exact labels."""

from .scenes import make_sample, write_dataset

__all__ = ["make_sample", "write_dataset"]
