"""Find and measure cracks in photographs. Nothing here needs torch."""

import os

import lazy_loader

# ONNX Runtime reads this as it is imported, and every module of both packages passes here first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use, so a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
