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
    parser.add_argument(
        "--group",
        action=argparse.BooleanOptionalAction,
        help="join the pieces of a crack across short gaps, as predict does "
        "(default: as in the last run, or each piece is a crack)",
    )
    add_mask_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return inspect(measure, args, photos=args.photos, group=args.group, **mask_options(args))
