"""``fgos predict``: from photographs to masks, measurements and a report."""

import argparse

from ..errors import FGOSError
from ..inspection.pipeline import MIN_AREA_PX, predict
from ._inspect import add_arguments, inspect


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "photographs", MIN_AREA_PX)
    parser.add_argument(
        "--scale",
        default="auto",
        metavar="S[,S...]",
        help="the resolutions at which the network looks, such as 1 (full) or 1,0.25 "
        "(default: auto)",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="the probability above which a pixel is crack (default: the model's own)",
    )
    parser.add_argument(
        "--weights", metavar="FILE", help="a .pth or .safetensors file (default: the general model)"
    )


def run(args: argparse.Namespace) -> int:
    try:
        scale = None if args.scale == "auto" else [float(s) for s in args.scale.split(",")]
    except ValueError:
        raise FGOSError(f"--scale is {args.scale!r}. Give auto, or numbers as in 1,0.25.") from None
    return inspect(predict, args, scale=scale, threshold=args.threshold, weights=args.weights)
