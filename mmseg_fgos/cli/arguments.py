"""Arguments that several subcommands share."""

import argparse
from pathlib import Path
from typing import Any

from mmengine.config import DictAction

from ..engine.checkpoint import load_model
from ..engine.config import load_config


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
