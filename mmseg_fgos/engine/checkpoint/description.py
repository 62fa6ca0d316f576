"""The JSON description that a checkpoint carries, and building a model from it safely."""

import copy
import inspect
import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mmengine.config import Config, ConfigDict
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import DefaultScope
from mmseg.models.segmentors import BaseSegmentor
from mmseg.registry import MODELS
from torch import Tensor, nn

from fgos.detection.description import FORMAT_VERSION, check_sizes
from fgos.errors import FGOSError

from ..config.edits import config_mistakes, resize_steps, without_downloads
from ..config.nests import dicts_in, steps_of

# These matter only to training from scratch, and can name files or URLs to be read.
_TRAINING_KEYS = ("init_cfg", "pretrained", "checkpoint_path", "class_weight", "sampler")
# Without dots, slashes and colons, a string is no import path, file name or URL.
_PLAIN_WORD = re.compile(r"[\w +,-]*")
_OWN_KEYS = ("format_version", "model", "input_size", "validated_threshold")
# How prediction shows a photograph to the network. They hold for one input size.
_VIEW_KEYS = ("tile", "scales", "threshold")
_SPARE_NUMBERS = 10**7  # a description that is only a little off gets check_fit's closer account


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


def inherited_keys(base: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """What the description ``new`` takes from that of the weights that it starts from."""
    size = new.get("input_size")
    same_view = base.get("input_size") == size or (size is None and "tile" in base)
    left = _OWN_KEYS if same_view else _OWN_KEYS + _VIEW_KEYS
    return {key: value for key, value in base.items() if key not in left}


def with_inherited(new: Mapping[str, Any], inherited: Mapping[str, Any]) -> dict[str, Any]:
    """``new`` overrules what it inherits, except for the licence: both sets of terms bind."""
    description = {**inherited, **new}
    if terms := inherited.get("licence"):
        own = new.get("licence")
        description["licence"] = terms if not own or own in terms else f"{terms}; {own}"
    return description


def registered(name: object) -> Any:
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


def _without_timm_tags(model: dict) -> dict:
    """timm names a network's pretraining after a dot, as in ``resnet18.a1_in1k``."""
    model = copy.deepcopy(model)
    for node in steps_of(model, "TIMMBackbone"):
        node["model_name"] = str(node.get("model_name")).replace(".", "_")
    return model


def network_config(description: dict[str, Any], source: object) -> ConfigDict:
    """Return a model config from which building runs only registered classes, and reads nothing."""
    if not isinstance(description.get("model"), dict) or "decode_head" not in description["model"]:
        raise FGOSError(f"{source} does not describe a segmentor. Fetch the file again.")
    model = _without_training_keys(description["model"])
    check_sizes(model, source)
    _check_words(_without_timm_tags(model), source)
    for node in dicts_in(model):
        node.pop("_scope_", None)  # switching scope imports the package of that name
        if "type" in node:
            component = registered(node["type"])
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
        return _build(without_downloads(cfg.model))


class _Oversized(Exception):
    pass


@contextmanager
def _at_most(numbers: int) -> Iterator[None]:
    """Stop a network's construction once it is larger, before that memory is touched.

    The meta device would not do, since some constructors read the values of their tensors.
    """
    thread = threading.get_ident()

    def count(module: nn.Module, name: str, parameter: Tensor | None) -> None:
        nonlocal numbers
        if parameter is not None and threading.get_ident() == thread:
            numbers -= max(parameter.numel(), 256)  # countless small layers cost time instead
            if numbers < 0:
                raise _Oversized

    with nn.modules.module.register_module_parameter_registration_hook(count):
        yield


def build_network(
    description: dict[str, Any], source: object, state: Mapping[str, Tensor] | None = None
) -> BaseSegmentor:
    """Build the described model on the CPU, unless it is far larger than the weights ``state``."""
    config = network_config(description, source)
    held = 10**9 if state is None else sum(tensor.numel() for tensor in state.values())
    try:
        with _at_most(2 * held + _SPARE_NUMBERS):
            return _build(config)
    except _Oversized:
        raise FGOSError(
            f"{source} describes a network far larger than the weights that it holds. "
            "Fetch the file again."
        ) from None
    except Exception as error:  # the constructors check their arguments in every possible way
        raise FGOSError(
            f"The model that {source} describes cannot be built ({type(error).__name__}: {error}). "
            "It may come from another release of mmseg-fgos."
        ) from error
