"""Short keys for what decides a run's result, and for what makes two runs comparable."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

from mmengine.config import Config

from fgos.data.layouts import Pair, name_of
from fgos.io.files import file_digest

from ..engine.config.nests import dicts_in
from ..engine.config.schedule import set_lr
from .own_code import own_code_digests

# Raise this when a change of code alters what an unchanged config learns or scores. Stored runs
# then no longer count as done, and keep tables of their own.
METHOD = 1

_RECIPE = (
    *(f"{split}_{part}" for split in ("train", "val", "test") for part in ("dataloader", "cfg")),
    *("val_evaluator", "test_evaluator", "optim_wrapper", "param_scheduler", "auto_scale_lr"),
    *("default_hooks", "custom_hooks", "randomness"),
)
# Where the data lies and how fast it loads. Its content is in the keys of the splits.
_LOADING = (
    *("data_root", "cache", "cache_mb"),
    *("num_workers", "persistent_workers", "pin_memory", "prefetch_factor"),
)
# They change nothing in a run of one process.
_WATCHING_HOOKS = ("logger", "progress", "sync_buffers", "timer", "visualization")
_WEIGHT_FILES = ("load_from", "pretrained", "checkpoint", "file")


def key_of(*parts: Any) -> str:
    """Eight hex digits, whatever the order of keys, tuple or list, and 1 or 1.0."""
    text = json.dumps(parts, default=lambda value: getattr(value, "__name__", str(value)))
    plain = json.loads(text, parse_int=float, parse_float=lambda x: float(f"{float(x):.10g}"))
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


def split_key(pairs: list[Pair]) -> str:
    """Unlike the split hash, which is of names, this changes when a label or photograph does."""
    return key_of(
        sorted(
            (name_of(p.image), p.group, file_digest(p.image), file_digest(p.mask)) for p in pairs
        )
    )


def _without(node: Any, keys: tuple[str, ...]) -> Any:
    node = copy.deepcopy(node)
    for part in dicts_in(node):
        for key in keys:
            part.pop(key, None)
    return node


def _model(cfg: Config) -> Any:
    """A copy in which a head with ``smoothing=0`` is the same as one that does not name it."""
    model = copy.deepcopy(cfg.model)
    for node in dicts_in(model):
        if node.get("smoothing") == 0:
            del node["smoothing"]
    return model


def network_key(cfg: Config) -> str:
    """Of what decides a model's size and speed."""
    network = _without(_model(cfg), ("loss_decode", "test_cfg", "init_cfg", "pretrained"))
    return key_of(network, *own_code_digests(cfg))


def protocol_key(cfg: Config, split_keys: list[str]) -> str:
    """Of the method, the data and the recipe, but for the network, learning rate and seed."""
    cfg = copy.deepcopy(cfg)
    set_lr(cfg, 1.0)
    recipe = {key: _without(cfg.get(key), _LOADING) for key in _RECIPE}
    recipe["randomness"] = _without(recipe["randomness"], ("seed",))
    recipe["default_hooks"] = _without(recipe["default_hooks"], (*_WATCHING_HOOKS, "interval"))
    losses = [
        head["loss_decode"] for head in dicts_in(cfg.model.decode_head) if "loss_decode" in head
    ]
    method = [METHOD] if METHOD > 1 else []  # the first method's keys were made without it
    return key_of(recipe, losses[-1:], cfg.model.get("test_cfg"), split_keys, *method)


def variant_key(cfg: Config, amp: bool) -> str:
    """Of the rest, but for the seed. Initial weights and a user's modules count by content."""
    start = {"model": _model(cfg), "load_from": cfg.get("load_from")}
    for node in dicts_in(start):
        for key in _WEIGHT_FILES:
            if isinstance(node.get(key), str) and Path(node[key]).is_file():
                node[key] = file_digest(Path(node[key]))
    return key_of(start, cfg.optim_wrapper.optimizer.lr, amp, *own_code_digests(cfg))


def pretraining(cfg: Config) -> str | None:
    """The names of the weights that training starts from."""
    sources = [cfg.get("load_from")]
    for node in dicts_in(cfg.model):
        sources += [node.get("pretrained"), node.get("checkpoint")]
        if node.get("pretrained", node.get("type") == "TIMMBackbone") is True:
            sources.append(node.get("model_name", "pretrained"))
    names = [Path(source).name for source in sources if isinstance(source, str)]
    names += [node["name"] for node in dicts_in(cfg.model) if node.get("type") == "HubWeights"]
    return ", ".join(names) or None
