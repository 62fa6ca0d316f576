"""The JSON description that a checkpoint carries, and building a model from it safely."""

import copy
import inspect
import json
import re
from typing import Any

from mmengine.config import Config, ConfigDict
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmseg.models.segmentors import BaseSegmentor
from mmseg.registry import MODELS

from fgos.detection.description import FORMAT_VERSION
from fgos.errors import FGOSError

from .config import config_mistakes, dicts_in, resize_steps

# These matter only to training from scratch, and can name files or URLs to be read.
_TRAINING_KEYS = ("init_cfg", "pretrained", "class_weight", "sampler")
# Without dots, slashes and colons, a string is no import path, file name or URL.
_PLAIN_WORD = re.compile(r"[\w +,-]*")


def _without_training_keys(model: dict) -> dict:
    model = copy.deepcopy(model)
    for node in dicts_in(model):
        for key in _TRAINING_KEYS:
            node.pop(key, None)
    return model


def describe(cfg: Config) -> dict[str, Any]:
    """Describe ``cfg.model`` and the (height, width) it is run at; None means native size.

    A config's own ``description`` dict, such as a licence, is carried along.
    """
    steps = resize_steps(cfg.get("test_dataloader") or cfg.get("val_dataloader"))
    description = {
        **cfg.get("description", {}),
        "format_version": FORMAT_VERSION,
        "model": _without_training_keys(cfg.model),
        "input_size": steps[0].get("input_size", (256, 256)) if steps else None,
    }
    # A config may give a class in place of its name.
    return json.loads(json.dumps(description, default=lambda cls: cls.__name__))


def _registered(name: object) -> Any:
    """Look ``name`` up without ``Registry.get``, which imports what it does not find."""
    MODELS.import_from_location()
    known = {**MODELS.parent.module_dict, **MODELS.module_dict}
    return known.get(name) if isinstance(name, str) else None


def _check_words(value: Any, source: object) -> None:
    if isinstance(value, str) and not _PLAIN_WORD.fullmatch(value):
        raise FGOSError(
            f"{source} describes its model with {value!r}, which could name code or a file. "
            "If you trust it, load it with its config."
        )
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _check_words(child, source)


def network_config(description: dict[str, Any], source: object) -> ConfigDict:
    """Return a model config from which building runs only registered classes, and reads nothing."""
    if not isinstance(description.get("model"), dict) or "decode_head" not in description["model"]:
        raise FGOSError(f"{source} does not describe a segmentor. Fetch the file again.")
    model = _without_training_keys(description["model"])
    _check_words(model, source)
    for node in dicts_in(model):
        node.pop("_scope_", None)  # switching scope imports the package of that name
        if "type" in node:
            component = _registered(node["type"])
            if component is None:
                raise FGOSError(
                    f"{source} needs the component {node['type']!r}, which is not registered. "
                    "Import the package that defines it first, or load the file with its config."
                )
            pretrained = inspect.signature(component).parameters.get("pretrained")
            if pretrained is not None and pretrained.default is True:
                node["pretrained"] = False
    return ConfigDict(model)


def _build(model: ConfigDict) -> BaseSegmentor:
    with DefaultScope.overwrite_default_scope("mmseg"):
        return revert_sync_batchnorm(MODELS.build(model))


def build_configured(cfg: Config) -> BaseSegmentor:
    """Build a config's model on the CPU, without its weights. A config is trusted code."""
    with config_mistakes():
        return _build(cfg.model)


def build_network(description: dict[str, Any], source: object) -> BaseSegmentor:
    """Build the described model on the CPU, without its weights."""
    config = network_config(description, source)
    try:
        return _build(config)
    except Exception as error:  # the constructors check their arguments in every possible way
        raise FGOSError(
            f"The model that {source} describes cannot be built ({type(error).__name__}: {error}). "
            "It may come from another release of mmseg-fgos."
        ) from error
