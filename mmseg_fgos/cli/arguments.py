"""Arguments that several subcommands share."""

import argparse
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction

from fgos.cli._device import add_device
from fgos.cli._masks import add_mask_arguments, mask_options
from fgos.job.layout import is_results
from fgos.outputs.job import Job

from ..engine.checkpoint.files import load_model
from ..engine.config.loading import load_config


class ConfigOptions(DictAction):
    """``--cfg-options``, with a usage error in place of MMEngine's traceback."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, *rest: Any
    ) -> None:
        try:
            super().__call__(parser, namespace, values, *rest)
        except (AssertionError, IndexError, ValueError):
            parser.error(f"--cfg-options takes KEY=VALUE pairs, not: {' '.join(values)}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", nargs="?", metavar="CONFIG", help="default: the model the checkpoint describes")
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="a .pth or .safetensors file")


def load_chosen_model(args: argparse.Namespace) -> Any:
    return load_model(args.checkpoint, args.config and load_config(args.config))


def add_mask_options(parser: argparse.ArgumentParser) -> None:
    add_mask_arguments(parser)
    parser.add_argument(
        "--mask-suffix", metavar="S", help="what follows the stem in a mask's name, if unusual"
    )


def dataset_options(args: argparse.Namespace) -> dict[str, Any]:
    """Only those given, so that the config's own stand, and other datasets need not take them."""
    options = {**mask_options(args), "mask_suffix": args.mask_suffix}
    return {name: value for name, value in options.items() if value}


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """What ``fgos train`` and ``fgos test`` share."""
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="your own dataset folder, or a results folder")
    add_mask_options(parser)
    add(
        "--dataset",
        metavar="NAME",
        help="take all but the network from this config, such as crackmap or u_crackmap",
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
    add_device(parser)


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those options as arguments of ``build_config``."""
    named = {name: vars(args)[name] for name in ("config", "dataset", "data", "data_root")}
    return {**named, "dataset_options": dataset_options(args), "options": args.cfg_options}


def usual_weights(data: Path | None) -> str | Path:
    """Where fine-tuning starts: a job that chose its weights, and so its terms, keeps them."""
    if data is None or not is_results(data.expanduser()):
        return "general"
    job = Job(data.expanduser(), read_only=True)
    return job.settings.find_weights(job.out) or "general"


def work_dir(args: argparse.Namespace, cfg: Config | None = None) -> Path:
    own = cfg.get("work_dir") if cfg else (args.cfg_options or {}).get("work_dir")
    if chosen := args.work_dir or own:
        return Path(chosen).expanduser()
    names = [Path(name).stem for name in (args.config, args.dataset) if name]
    names += [args.data.expanduser().resolve().name] if args.data else []
    return Path("work_dirs", "_".join(names))
