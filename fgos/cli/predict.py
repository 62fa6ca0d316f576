"""``fgos predict``: from photographs to masks, measurements and a report."""

import argparse

from ..detection.detector import MIN_AREA_PX
from ..errors import FGOSError
from ..job.settings import AUTO
from ..pipeline import predict
from ._device import add_device
from ._inspect import add_arguments, inspect


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "photographs", MIN_AREA_PX)
    parser.add_argument(
        "--scale",
        metavar="S[,S...]",
        help="the resolutions at which the network looks, such as 1 (full) or 1,0.25 "
        "or auto (default: as in the last run, or auto)",
    )
    parser.add_argument(
        "--threshold",
        metavar="T",
        help="the probability above which a pixel is crack, or auto for the model's own "
        "(default: as in the last run, or auto)",
    )
    parser.add_argument(
        "--weights",
        metavar="FILE",
        help="general (not for commercial use), open (Apache-2.0), or your own .onnx, .pth or "
        ".safetensors file (default: as in the last run, or general)",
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
    parser.add_argument(
        "--no-dinov2",
        dest="dinov2",
        action="store_const",
        const=False,
        help="let the line network judge alone: nothing is fetched",
    )
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    scale, threshold = args.scale, args.threshold
    try:
        if scale not in (None, AUTO):
            scale = [float(number) for number in scale.split(",")]
    except ValueError:
        raise FGOSError(f"--scale is {args.scale!r}. Give auto, or numbers as in 1,0.25.") from None
    try:
        if threshold not in (None, AUTO):
            threshold = float(threshold)
    except ValueError:
        raise FGOSError(f"--threshold is {threshold!r}. Give auto, or a number.") from None
    own = {name: getattr(args, name) for name in ("weights", "config", "second_opinion", "dinov2")}
    return inspect(predict, args, scale=scale, threshold=threshold, device=args.device, **own)
