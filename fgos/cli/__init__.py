"""The ``fgos`` command. Each subcommand is a module with ``configure`` and ``run``."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import FGOSError

# Each command's module, which is imported only when it runs, and its summary.
COMMANDS = {
    "predict": ("fgos.cli.predict", "find and measure cracks in photographs"),
    "measure": ("fgos.cli.measure", "measure the cracks in masks"),
    "check": ("fgos.cli.check", "check a dataset folder"),
    "import": ("fgos.cli.import_", "turn LabelMe or COCO labels into a dataset folder"),
    "train": ("mmseg_fgos.cli.train", "train a model"),
    "test": ("mmseg_fgos.cli.test", "score a checkpoint on a dataset"),
    "score": ("fgos.cli.score", "score a folder of predictions against labels"),
    "compare": ("mmseg_fgos.cli.compare", "train and test several models, and write tables"),
    "explain": ("mmseg_fgos.cli.explain", "draw what FGOS-Net does inside"),
    "benchmark": ("mmseg_fgos.cli.benchmark", "measure size, speed and memory"),
    "export": ("mmseg_fgos.cli.export", "write a model as ONNX or safetensors"),
    "demo": ("mmseg_fgos.cli.demo", "train, test and report on generated cracks"),
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        gc.freeze()  # the process is ours: spare the collector what was imported, at exit too
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="fgos", description="Segment and measure cracks.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (path, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = importlib.import_module(path)
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except (FGOSError, OSError) as error:
        if os.environ.get("FGOS_DEBUG"):
            raise
        print(f"fgos {argv[0]}: {error}", file=sys.stderr)
        return 1
