"""The ``fgos`` command. Each subcommand is a module with ``configure`` and ``run``."""

import argparse
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from .. import __version__
from ..errors import FGOSError

# Each command's module, which is imported only when it runs, and its summary.
COMMANDS = {
    "predict": ("fgos.cli.predict", "find and measure cracks in photographs"),
    "measure": ("fgos.cli.measure", "measure the cracks in masks"),
    "review": ("fgos.cli.review", "correct results and set scales, in the browser"),
    "marker": ("fgos.cli.marker", "write a marker to print, which gives photographs their scale"),
    "report": ("fgos.cli.report", "write a survey as PDF, XLSX and DXF"),
    "change": ("fgos.cli.change", "find what changed between two visits"),
    "check": ("fgos.cli.check", "check a dataset folder"),
    "import": ("fgos.cli.import_", "turn LabelMe, COCO, YOLO or CVAT labels into a dataset folder"),
    "train": ("mmseg_fgos.cli.train", "train a model"),
    "probe": ("mmseg_fgos.cli.probe", "fine-tune the second opinion on your own labels"),
    "test": ("mmseg_fgos.cli.test", "score a checkpoint on a dataset"),
    "score": ("fgos.cli.score", "score a folder of predictions against labels"),
    "compare": ("mmseg_fgos.cli.compare", "train and test several models, and write tables"),
    "explain": ("mmseg_fgos.cli.explain", "draw what FGOS-Net does inside"),
    "benchmark": ("mmseg_fgos.cli.benchmark", "measure size, speed and memory"),
    "export": ("mmseg_fgos.cli.export", "write a model as ONNX or safetensors"),
    "demo": ("mmseg_fgos.cli.demo", "train, test and report on generated cracks"),
}


def _load(path: str) -> ModuleType:
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError as error:
        raise FGOSError(
            f"It needs {error.name}, which is not installed. A light install has only the commands "
            "for inspection and data; for the others, install mmseg-fgos with its dependencies."
        ) from error


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fgos", description="Segment and measure cracks.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (path, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            module = _load(path)
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _plain_warning(message: Warning | str, *where: object, **more: object) -> str:
    return f"Warning: {message}\n"


def main(argv: Sequence[str] | None = None) -> int:
    our_process, debug = argv is None, os.environ.get("FGOS_DEBUG")
    argv = list(sys.argv[1:] if argv is None else argv)
    if our_process:
        gc.disable()  # importing makes many objects, and no garbage
        if not debug:
            warnings.formatwarning = _plain_warning
    try:
        args = _parse(argv)
        if our_process:
            gc.freeze()  # spare the collector what was imported, at exit too
            gc.enable()
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except (FGOSError, OSError, MemoryError) as error:
        if debug:
            raise
        cause = "There is not enough free memory." if isinstance(error, MemoryError) else error
        print(f"fgos {argv[0]}: {cause}", file=sys.stderr)
        return 1
