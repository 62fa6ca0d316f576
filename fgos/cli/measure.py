"""``fgos measure``: from masks to measurements and a report."""

import argparse

from ..inspection.pipeline import measure
from ._inspect import add_arguments, inspect


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "masks", min_area=1)
    parser.add_argument("--invert", action="store_true", help="cracks are black on white")
    parser.add_argument("--ignore-255", action="store_true", help="255 marks unlabelled pixels")


def run(args: argparse.Namespace) -> int:
    return inspect(measure, args, invert=args.invert, ignore_255=args.ignore_255)
