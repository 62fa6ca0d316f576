"""All that adapts MMSegmentation to current torch, each with its reason."""

import importlib.util
import sys
import types
from typing import NoReturn


def _stand_in_for_compiled_ops() -> None:
    """MMSegmentation imports ``mmcv.ops`` everywhere, and mmcv-lite cannot provide it.

    ``mmcv._ext`` itself stays absent, because MMEngine probes it.
    """
    if importlib.util.find_spec("mmcv._ext") is not None:
        return

    def needs_compiled_mmcv(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError("This operator needs the compiled mmcv; mmcv-lite is installed.")

    ops = types.ModuleType("mmcv.ops")
    vars(ops).update(
        point_sample=needs_compiled_mmcv,
        sigmoid_focal_loss=needs_compiled_mmcv,
        CrissCrossAttention=None,
        PSAMask=None,
    )
    sys.modules["mmcv.ops"] = ops


_stand_in_for_compiled_ops()
