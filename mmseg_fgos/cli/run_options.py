"""The options that ``fgos train`` and ``fgos test`` share, and the config they add up to."""

import argparse
from pathlib import Path

from mmengine.config import Config

from fgos.errors import FGOSError

from ..engine import config
from ..engine.checkpoint import read_description
from ..engine.description import network_config
from .arguments import ConfigOptions


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="your own dataset folder; needs no config")
    add("--invert", action="store_true", help="the masks are black cracks on white")
    add("--ignore-255", action="store_true", help="255 in a mask means ignore, and 1 crack")
    add("--mask-suffix", metavar="S", help="what follows the stem in a mask's name, if unusual")
    add(
        "--dataset",
        metavar="NAME",
        help="take all but the network from this config, such as crackmap or plus_crackmap",
    )
    add(
        "--data-root",
        type=Path,
        metavar="DIR",
        help="the folder that holds DeepCrack/, TUT/ and so on (default: $FGOS_DATA, or data/)",
    )
    add(
        "--work-dir",
        type=Path,
        metavar="DIR",
        help="for logs and results (default: work_dirs/NAME)",
    )
    add(
        "--cfg-options",
        nargs="+",
        action=ConfigOptions,
        metavar="KEY=VALUE",
        help="override config entries, such as train_dataloader.batch_size=8",
    )


def build_config(args: argparse.Namespace, weights: Path | None, *, testing: bool) -> Config:
    """Return the config that the options name; ``weights`` may stand in for CONFIG's network."""
    if args.data is not None and not args.data.expanduser().is_dir():
        raise FGOSError(f"{args.data} is not a folder. --data takes a folder of images and masks.")
    if args.data is not None and args.data_root is not None:
        raise FGOSError("Give --data (one dataset) or --data-root (a folder of them), not both.")
    cfg = None if args.config is None else config.load_config(args.config, dataset=args.dataset)
    description = {} if weights is None else read_description(weights, cfg)
    if cfg is None:
        if args.dataset is None and args.data is None:
            raise FGOSError("Name the data: give a config such as fgos_deepcrack, or --data DIR.")
        crops = weights is not None and description.get("input_size") is None
        cfg = config.load_recipe(args.dataset or config.folder_recipe(crops))
    if weights is not None:
        network = network_config(description, weights)
        config.set_network(cfg, network)
        if testing:
            config.set_input(cfg, description.get("input_size"), network.get("test_cfg"))
    masks = {name: vars(args)[name] for name in ("invert", "ignore_255", "mask_suffix")}
    config.set_data(cfg, args.data_root, **{name: value for name, value in masks.items() if value})
    if args.data is not None:
        config.set_data(cfg, args.data, type="CrackFolderDataset")
    config.set_options(cfg, args.cfg_options)
    return cfg


def work_dir(args: argparse.Namespace, cfg: Config) -> Path:
    if args.work_dir or cfg.get("work_dir"):
        return Path(args.work_dir or cfg.work_dir)
    names = [Path(name).stem for name in (args.config, args.dataset) if name]
    names += [args.data.expanduser().resolve().name] if args.data else []
    return Path("work_dirs", "_".join(names))
