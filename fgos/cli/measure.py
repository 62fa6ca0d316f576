"""``fgos measure``: from masks to measurements and a report."""

import argparse

from ..pipeline import measure
from ._inspect import add_arguments, inspect
from ._masks import add_mask_arguments, mask_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "masks", min_area=1)
    parser.add_argument(
        "--photos",
        metavar="DIR",
        help="the masks' photographs, by the same names, from which true widths are read",
    )
    add_mask_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return inspect(measure, args, photos=args.photos, **mask_options(args))
