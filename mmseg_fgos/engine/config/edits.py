"""The edits to a config that stand behind the commands' flags."""

import copy
import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config, ConfigDict
from mmengine.runner import Runner

from fgos.errors import FGOSError

from .nests import as_list, dicts_in, steps_of
from .schedule import set_epochs

SPLITS = ("train", "val", "test")
_OPTIONAL_KEYS = {
    *inspect.signature(Runner).parameters,
    *("compile", "description", "find_unused_parameters", "model_wrapper_cfg", "sync_bn"),
}


def set_options(cfg: Config, options: Mapping[str, Any] | None) -> None:
    """Merge dotted keys into ``cfg``, refusing one that nothing would read."""
    options = dict(options or {})
    if "data_root" in options:  # MMSegmentation's configs have one, which nothing reads again
        set_data(cfg, str(options.pop("data_root")))
    for section in (key.partition(".")[0] for key in options):
        if section not in cfg and section not in _OPTIONAL_KEYS:
            raise FGOSError(f"The config has no `{section}`. It has: {', '.join(sorted(cfg))}.")
    try:
        cfg.merge_from_dict(options)
    except (KeyError, TypeError) as error:
        raise FGOSError(f"The options {options} do not fit the config: {error}") from error
    loop = cfg.get("train_cfg") or {}
    if loop.get("type") == "StepTrainLoop" and "max_epochs" in loop:  # laid over a recipe in steps
        interval = {key: loop[key] for key in ("val_interval",) if key in loop}
        set_epochs(cfg, loop.pop("max_epochs"))
        cfg.train_cfg.update(interval)
    testing = cfg.model.get("test_cfg") or {}
    if testing.get("mode") == "slide" and not {"crop_size", "stride"} <= testing.keys():
        raise FGOSError(
            "Sliding windows need model.test_cfg.crop_size and model.test_cfg.stride, such as "
            '"(256,256)" and "(192,192)".'
        )


@contextmanager
def config_mistakes() -> Iterator[None]:
    """Report what a component's constructor rejects as a mistake in the config."""
    try:
        yield
    except (AssertionError, KeyError, TypeError, ValueError) as error:
        raise FGOSError(
            f"The config cannot be built ({type(error).__name__}: {error}). "
            "Check it and any --cfg-options."
        ) from error


def resize_steps(node: Any) -> list[dict]:
    """Return the ``ResizeForTest`` transforms in a dataloader or pipeline config."""
    return steps_of(node, "ResizeForTest")


def _set_loss(model: ConfigDict, loss: Any) -> None:
    for head in as_list(model.decode_head):
        head["loss_decode"] = copy.deepcopy(loss)
    for head in as_list(model.get("auxiliary_head")):
        # How much an auxiliary head counts belongs to the network's design.
        own = as_list(head.get("loss_decode"))
        share = own[0].get("loss_weight", 1.0) if own else 1
        head["loss_decode"] = copy.deepcopy(loss)
        if share != 1:
            for term in as_list(head["loss_decode"]):
                term["loss_weight"] = share * term.get("loss_weight", 1.0)


def set_network(cfg: Config, network: Mapping[str, Any]) -> None:
    """Put ``network`` in place of ``cfg.model``, keeping the recipe's loss and ``test_cfg``."""
    recipe, model = cfg.model, ConfigDict(copy.deepcopy(network))
    if loss := as_list(recipe.decode_head)[-1].get("loss_decode"):
        _set_loss(model, loss)
    model.test_cfg = recipe.get("test_cfg", dict(mode="whole"))
    # Padding to a fixed size follows the recipe's crops; normalisation stays with the network.
    padding, own_padding = (m.get("data_preprocessor", {}) for m in (recipe, model))
    if own_padding.get("size"):
        own_padding.update({key: padding.get(key) for key in ("size", "size_divisor")})
    cfg.model = model


def without_downloads(model: Any) -> Any:
    """A copy of a model's config that fetches no initial weights, since others will be loaded."""
    model = copy.deepcopy(model)
    for node in dicts_in(model):
        if node.get("type") == "TIMMBackbone":
            node.update(pretrained=False, checkpoint_path="")
        elif any(steps_of(node.get("init_cfg"), kind) for kind in ("HubWeights", "Pretrained")):
            del node["init_cfg"]
    return model


def set_input(cfg: Config, size: Sequence[int] | None, test_cfg: dict | None) -> None:
    """Test at this input (height, width), None for native, and whole or in sliding windows."""
    for step in resize_steps([cfg.get(key) for key in ("test_dataloader", "tta_pipeline")]):
        step["input_size"] = tuple(size) if size else None
    cfg.model.test_cfg = test_cfg or dict(mode="whole")


def datasets_in(cfg: Config) -> list[dict]:
    """The configs of the datasets that read files, in all three loaders."""
    nodes = dicts_in([cfg.get(f"{split}_dataloader") for split in SPLITS])
    return [node for node in nodes if "split" in node or "data_root" in node]


def set_data(cfg: Config, data_root: str | Path | None = None, **arguments: Any) -> None:
    """Give the dataset of every split this ``data_root``, and any further ``arguments``."""
    if data_root is not None:
        arguments["data_root"] = str(Path(data_root).expanduser().resolve())
    for dataset in datasets_in(cfg):
        dataset.update(arguments)


def set_seed(cfg: Config, seed: int) -> None:
    """Seed the initial weights, the order of the samples and the augmentation."""
    if not 0 <= seed < 2**31:
        raise FGOSError(f"The seed must lie between 0 and {2**31 - 1}, not {seed}.")
    cfg.merge_from_dict({"randomness.seed": seed})
