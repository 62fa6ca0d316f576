"""Whether weights belong in a model: by their tensors, and by their settings in training."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

import torch
from mmengine.config import Config
from torch import nn

from fgos.errors import FGOSError

from .description import describe, registered

# These change how a network trains or how fast it runs, and not what its weights compute.
# Residual blocks that the weights lack are silenced.
_HARMLESS = (
    *("scan_backend", "residual_stages", "with_cp", "frozen_stages", "norm_eval", "_scope_"),
    *("drop_rate", "attn_drop_rate", "drop_path_rate", "init_cfg", "pretrained", "checkpoint_path"),
)
# Of the other parts, most settings are the recipe's.
_DECISIVE = {
    "data_preprocessor": ("mean", "std", "bgr_to_rgb", "rgb_to_bgr"),
    "decode_head": ("in_index", "input_transform", "align_corners"),
}


def _added_residuals(model: nn.Module, description: Mapping[str, Any] | None) -> tuple[str, ...]:
    """The name prefixes of the residual blocks that ``model`` has, and the description lacks."""
    backbone = ((description or {}).get("model") or {}).get("backbone")
    had = backbone.get("residual_stages", 0) if isinstance(backbone, dict) else None
    blocks = len(getattr(getattr(model, "backbone", None), "residuals", ()))
    return tuple(f"backbone.residuals.{i}." for i in range(had, blocks)) if type(had) is int else ()


def _without_switches(state: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """``Smoothing`` loads with or without its own entry."""
    return {name: x for name, x in state.items() if not name.endswith(".smoothing.saved_on")}


def check_fit(
    model: nn.Module,
    state: Mapping[str, torch.Tensor],
    source: object,
    description: Mapping[str, Any] | None = None,
) -> None:
    """Refuse weights that would leave any part of ``model`` unloaded or not finite.

    Only the residual blocks that the weights' own ``description`` lacks may be absent.
    """
    wanted, state = _without_switches(model.state_dict()), _without_switches(state)
    added = _added_residuals(model, description)
    optional = tuple(block for block in added if not any(n.startswith(block) for n in state))
    faults = {
        "missing": [name for name in wanted if name not in state and not name.startswith(optional)],
        "unexpected": [name for name in state if name not in wanted],
        "of another shape": [n for n in wanted if n in state and state[n].shape != wanted[n].shape],
    }
    found = [f"{len(names)} {kind}, such as {names[0]}" for kind, names in faults.items() if names]
    if found:
        raise FGOSError(
            f"{source} is for another architecture (tensors: {'; '.join(found)}). "
            "Use the config that it was trained with."
        )
    if not all_finite(state):
        raise FGOSError(f"{source} holds weights that are not finite. Use an earlier checkpoint.")


def all_finite(state: Mapping[str, torch.Tensor]) -> bool:
    values = [tensor.flatten() for tensor in state.values() if tensor.is_floating_point()]
    return bool(torch.cat(values).isfinite().all())


def _settings(part: Any) -> dict[str, Any]:
    """A component's arguments, with the defaults of those that its config leaves out."""
    if not isinstance(part, dict):
        return {"type": part}
    component = registered(part.get("type"))
    parameters = inspect.signature(component).parameters.values() if component else ()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    # Statistics gathered over several GPUs are used as those of one are.
    return json.loads(json.dumps(defaults | part, default=str).replace('"SyncBN"', '"BN"'))


def _decisive_settings(description: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for name in ("backbone", "neck", *_DECISIVE):
        for key, value in _settings((description.get("model") or {}).get(name)).items():
            if key in _DECISIVE.get(name, [key]) and key not in _HARMLESS:
                found[f"{name}.{key}"] = value or None  # False, 0 and {} say what None does
    return found


def changed_settings(cfg: Config, description: Mapping[str, Any] | None, source: object) -> str:
    """Name the settings, such as the scan order, in which tensors that fit may still differ."""
    if description is None:
        return ""
    then, now = _decisive_settings(description), _decisive_settings(describe(cfg))
    keys = [key for key in sorted({*then, *now}) if then.get(key) != now.get(key)]
    # Two kinds of network differ in all else too.
    keys = [key for key in keys if key.endswith(".type")] or keys
    changed = "; ".join(f"{key} was {then.get(key)} and is {now.get(key)}" for key in keys)
    return changed and f"{source} was trained with other settings than the config's: {changed}."
