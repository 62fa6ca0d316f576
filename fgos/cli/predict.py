"""``fgos predict``: from photographs to masks, measurements and a report."""

import argparse

from ..errors import FGOSError
from ..pipeline import MIN_AREA_PX, predict
from ._device import add_device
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
        "--weights",
        metavar="FILE",
        help="general (the default; not for commercial use), open (Apache-2.0), or your own "
        ".onnx, .pth or .safetensors file",
    )
    parser.add_argument(
        "--config", metavar="FILE", help="the config of a checkpoint that has parts of your own"
    )
    opinion = parser.add_mutually_exclusive_group()
    opinion.add_argument(
        "--second-opinion",
        nargs="?",
        const=True,
        metavar="PROBE",
        help="have DINOv2 check the detections of your own weights too, with this probe if given",
    )
    opinion.add_argument(
        "--no-second-opinion",
        dest="second_opinion",
        action="store_const",
        const=False,
        help="keep all that the network detects",
    )
    parser.add_argument(
        "--dinov2", metavar="DIR", help="a folder that holds DINOv2 (default: fetch it once)"
    )
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    try:
        scale = None if args.scale == "auto" else [float(s) for s in args.scale.split(",")]
    except ValueError:
        raise FGOSError(f"--scale is {args.scale!r}. Give auto, or numbers as in 1,0.25.") from None
    own = ("threshold", "weights", "config", "second_opinion", "dinov2", "device")
    return inspect(predict, args, scale=scale, **{name: getattr(args, name) for name in own})
