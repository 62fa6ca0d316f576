"""The ``fgos`` command. Each subcommand is a module with ``configure`` and ``run``."""

import argparse
import gc
import glob
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import __version__
from ..errors import FGOSError
from ..io.files import printable

# Each command's module, which is imported only when it runs, and its summary.
COMMANDS = {
    "predict": ("fgos.cli.predict", "find and measure cracks in photographs"),
    "measure": ("fgos.cli.measure", "measure the cracks in masks"),
    "review": ("fgos.cli.review", "correct results and set scales, in the browser"),
    "marker": ("fgos.cli.marker", "write a marker to print, which gives photographs their scale"),
    "report": ("fgos.cli.report", "write a survey as PDF, XLSX and DXF"),
    "change": ("fgos.cli.change", "find what changed between two visits"),
    "check": ("fgos.cli.check", "check a dataset folder"),
    "import": ("fgos.cli.import_", "turn a labelling tool's export into a dataset folder"),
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
_NO_DLL = "DLL load failed"  # as Python says on Windows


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
    args = parser.parse_args(argv)
    for name, value in vars(args).items():
        if isinstance(value, list):
            setattr(args, name, [path for word in value for path in _expand(word)])
    return args


def _expand(word: Any) -> list[Any]:
    """What ``*.jpg`` stands for. Windows' shells leave that to the program."""
    if not isinstance(word, str | Path) or not {"*", "?"} & set(str(word)) or os.path.lexists(word):
        return [word]
    # Brackets are plain there, as in "Bridge [2024]".
    pattern = os.path.expanduser(word).replace("[", "[[]")
    return [type(word)(path) for path in sorted(glob.glob(pattern))] or [word]


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, since a progress bar replaces it to stay at the bottom.
        print(printable(f"Warning: {record.getMessage()}"), file=sys.stderr)


@contextmanager
def _showing_warnings() -> Iterator[None]:
    handler = _WarningHandler(logging.WARNING)
    loggers = [logging.getLogger(package) for package in ("fgos", "mmseg_fgos")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def _log_warning(message: Warning | str, *where: object, **more: object) -> None:
    logging.getLogger(__name__).warning(message)


def _allow_any_letter() -> None:
    """Redirected output has the locale's encoding, which on Windows lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keep = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if keep else "utf-8", errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    our_process, debug = argv is None, os.environ.get("FGOS_DEBUG")
    argv = list(sys.argv[1:] if argv is None else argv)
    if our_process:
        gc.disable()  # importing makes many objects, and no garbage
        _allow_any_letter()
        if not debug:
            warnings.showwarning = _log_warning
    try:
        with _showing_warnings():
            args = _parse(argv)
            if our_process:
                gc.freeze()  # spare the collector what was imported, at exit too
                gc.set_threshold(50_000)  # or it goes over a large job again and again
                gc.enable()
            return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except (FGOSError, OSError, MemoryError, ImportError) as error:
        if debug or (isinstance(error, ImportError) and _NO_DLL not in str(error)):
            raise
        print(printable(f"fgos {argv[0]}: {_cause(error)}"), file=sys.stderr)
        return 1


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough free memory."
    if isinstance(error, ImportError):
        return f"{error} Install Microsoft's Visual C++ Redistributable (x64), and try again."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)
