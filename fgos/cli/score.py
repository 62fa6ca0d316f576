"""``fgos score``: saved predictions against labels."""

import argparse
import logging
from pathlib import Path

from ..io.files import write_json
from ..io.guard import guard_outputs
from ..scoring.folders import score_folders
from ..scoring.resolution import RESOLUTION_HELP
from ._masks import add_mask_arguments, mask_options

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", type=Path, metavar="PRED_DIR", help="probability maps or masks")
    add("labels", type=Path, metavar="LABEL_DIR", help="masks with the same names")
    add("--pred-suffix", default="", metavar="S", help="how prediction names end, such as _pre")
    add("--label-suffix", default="", metavar="S", help="how label names end, such as _lab")
    add("--threshold", type=float, default=0.5, metavar="T", help="crack is above T (default 0.5)")
    add("--tolerance", type=float, default=0, metavar="PX", help="for ODS and OIS (default 0)")
    add(
        "--resolution",
        metavar="SIZE",
        help=f"{RESOLUTION_HELP} (default: the predictions' size)",
    )
    add("--subset", action="store_true", help="leave out the labels that have no prediction")
    add_mask_arguments(parser)
    add("--split", metavar="NAME", help="to record in the JSON (default: LABEL_DIR's name)")
    add("--json", type=Path, metavar="FILE", help="also write the scores there")


def run(args: argparse.Namespace) -> None:
    with guard_outputs({"--json": args.json}, [args.predictions, args.labels]):
        _score(args)


def _score(args: argparse.Namespace) -> None:
    result = score_folders(
        args.predictions,
        args.labels,
        pred_suffix=args.pred_suffix,
        label_suffix=args.label_suffix,
        threshold=args.threshold,
        tolerance=args.tolerance,
        resolution=args.resolution,
        subset=args.subset,
        split=args.split,
        **mask_options(args),
    )
    for warning in result.get("warnings", ()):
        log.warning(warning)
    print("{images} images, resolution {resolution}, threshold {threshold:g}".format(**result))
    chosen = {name: f"{at:.2f}" for name, at in result["curve"]["best_threshold"].items()}
    chosen["OIS"] = "one for each image"
    for name, value in result["metrics"].items():
        note = f"  threshold chosen on these images: {chosen[name]}" if name in chosen else ""
        print(f"{name:<12}{value:8.3f}{note}")
    if args.json:
        write_json(args.json, result)
