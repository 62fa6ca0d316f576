"""The options that say how masks are to be read."""

import argparse
from typing import Any


def add_mask_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--invert", action="store_true", help="masks show dark cracks on white")
    add("--ignore-255", action="store_true", help="255 in a mask means unlabelled")
    add(
        "--crack-value",
        metavar="V",
        help="in masks of several classes, the crack's value or colour: 1, or 1,3, or '#ff0000'",
    )


def mask_options(args: argparse.Namespace) -> dict[str, Any]:
    return dict(invert=args.invert, ignore_255=args.ignore_255, crack_value=args.crack_value)
