"""From a run's options to its config. Training, testing and comparisons all come through here."""

import copy
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DefaultScope
from mmseg.registry import DATASETS

from fgos.errors import FGOSError

from .checkpoint.description import network_config
from .checkpoint.files import read_description
from .config.edits import config_mistakes, set_data, set_input, set_network, set_options, set_seed
from .config.loading import folder_recipe, load_config, load_recipe
from .config.nests import steps_of
from .config.schedule import set_epochs, set_lr, set_steps

_USUAL_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 100, 1000, 20000


def build_config(
    config: str | Path | None = None,
    *,
    dataset: str | Path | None = None,
    data: str | Path | None = None,
    data_root: str | Path | None = None,
    weights: str | Path | None = None,
    testing: bool = False,
    dataset_options: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    lr: float | None = None,
    seed: int | None = None,
    keep: str | None = None,
) -> Config:
    """Return the config that these add up to. None leaves a setting to the config.

    Args:
        config: The network's config, which without ``dataset`` gives the recipe too.
        dataset: The config that gives the data and the recipe.
        data: A user's own folder, in place of the recipe's data.
        weights: A file whose network takes the place of the config's. With neither ``config``
            nor ``dataset``, the recipe is that for fine-tuning it.
        testing: Run ``weights`` at their own input size, and in their own sliding windows.
        dataset_options: Arguments for every dataset, such as ``invert``.
        options: Dotted keys and their values.
        keep: Which weights ``best.pth`` holds: "best" or "last".
    """
    if data is not None and not Path(data).expanduser().is_dir():
        raise FGOSError(f"{data} is not a folder. --data takes a folder of images and masks.")
    if data is not None and data_root is not None:
        raise FGOSError("Give --data (one dataset) or --data-root (a folder of them), not both.")
    if epochs is not None and steps is not None:
        raise FGOSError("Give --epochs or --steps, not both.")
    if config is None and dataset is None and data is None:
        raise FGOSError("Name the data: give a config such as fgos_u_deepcrack, or --data DIR.")

    cfg = None if config is None else load_config(config, dataset=dataset)
    description = {} if weights is None else read_description(weights, cfg)
    fine_tuning = cfg is None and dataset is None and weights is not None and not testing
    if cfg is None and dataset is None and weights is not None and testing:
        # Of this recipe, only the protocol is used.
        dataset = folder_recipe(crops=not description.get("input_size"))
    if cfg is None:
        cfg = load_recipe(dataset or ("finetune" if fine_tuning else folder_recipe()))
    if weights is not None:
        network = network_config(description, weights)
        set_network(cfg, network)
        if testing or fine_tuning:
            set_input(cfg, description.get("input_size"), network.get("test_cfg"))
    if fine_tuning:
        _show_as_trained(cfg, description)

    set_data(cfg, data_root, **(dataset_options or {}))
    if data is not None:
        set_data(cfg, data, type="CrackFolderDataset")
    set_options(cfg, options)
    setters = (set_epochs, set_steps, set_lr, set_seed)
    for setter, value in zip(setters, (epochs, steps, lr, seed), strict=True):
        if value is not None:
            setter(cfg, value)  # type: ignore[arg-type]
    if keep is not None:
        cfg.merge_from_dict({"default_hooks.checkpoint.keep": keep})
    return cfg


def _show_as_trained(cfg: Config, description: Mapping[str, Any]) -> None:
    """Give the network crops of its own tile, or whole pictures if those are what it knows."""
    whole = None if description.get("tile") else description.get("input_size")
    (augment,) = steps_of(cfg.train_dataloader, "CrackAugment")
    augment.update(size=whole or description.get("tile") or augment["size"], crop=not whole)
    (focus,) = steps_of(cfg.train_dataloader, "FocusCrop")
    focus.update(size=augment["size"])
    if "tile" not in description:
        focus.update(reduced_share=0.0)
    if whole:
        cfg.train_dataloader.dataset.pipeline.remove(focus)


def dataset_config(cfg: Config, split: str) -> Any:
    """A copy of the config of a split's dataset, or None. "all" is the whole test folder."""
    loader = cfg.get("test_dataloader" if split == "all" else f"{split}_dataloader")
    dataset = copy.deepcopy((loader or {}).get("dataset"))
    if dataset and split == "all":
        return {**dataset, "split": "all"} if "split" in dataset else None
    return dataset


def build_dataset(cfg: Config, split: str) -> Any:
    """Build the dataset of a split, outside any runner."""
    if not (dataset := dataset_config(cfg, split)):
        raise FGOSError(f"The config has no {split} split.")
    if "split" in dataset:
        dataset["serialize_data"] = False  # it costs a garbage collection, and only helps loaders
    with DefaultScope.overwrite_default_scope("mmseg"), config_mistakes():
        return DATASETS.build(dataset)


def set_usual_length(cfg: Config) -> None:
    """Train from scratch for 100 epochs, within bounds: 100 of a tiny folder teach nothing."""
    batches = math.ceil(len(build_dataset(cfg, "train")) / cfg.train_dataloader.batch_size)
    set_steps(cfg, min(max(_USUAL_EPOCHS * batches, _FEWEST_STEPS), _MOST_STEPS))
