"""``fgos test``"""

import argparse
from pathlib import Path

from mmengine.dist import is_main_process

from fgos.detection.detector import Detector
from fgos.detection.shipped import find_weights
from fgos.errors import FGOSError
from fgos.scoring.resolution import RESOLUTION_HELP

from ..engine.builder import build_config
from ..engine.testing.as_predict import test_as_predict
from ..engine.testing.results import Result, result_path
from ..engine.testing.scoring import SCORED_SPLITS, test
from ..evaluation.outputs import OUT_FORMATS
from .arguments import add_run_options, run_options, work_dir

_ORIGINS = {
    "given": "as given",
    "checkpoint": "which fgos predict uses",
    "validation": "chosen on validation",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="[CONFIG] CHECKPOINT",
        help="a weights file, general or open, after its config or with --data or --dataset",
    )
    add_run_options(parser)
    add("--split", choices=SCORED_SPLITS, default="test", help="what to score (default: test)")
    add("--resolution", metavar="SIZE", help=f"{RESOLUTION_HELP} (default: the config's)")
    add("--threshold", type=float, metavar="T", help="in place of the checkpoint's own")
    add("--out", type=Path, metavar="DIR", help="write 16-bit probability maps here")
    add("--out-format", choices=OUT_FORMATS, help="classes: write class indices there instead")
    add("--show-dir", type=Path, metavar="DIR", help="write pictures of the predictions here")
    add("--tta", action="store_true", help="average over flipped views")
    add("--as-predict", action="store_true", help="score what fgos predict finds, in its tiles")
    add(
        "--second-opinion",
        action=argparse.BooleanOptionalAction,
        help="with --as-predict (default: as in fgos predict)",
    )


def run(args: argparse.Namespace) -> None:
    *configs, checkpoint = args.files
    named_data = configs or args.data or args.dataset
    if len(configs) > 1 or not named_data or checkpoint.endswith(".py"):
        raise FGOSError("Give CONFIG CHECKPOINT, or CHECKPOINT with --data DIR or --dataset NAME.")
    if args.as_predict and (args.tta or args.resolution):
        raise FGOSError("--as-predict scores at native size. Leave out --tta and --resolution.")
    if args.second_opinion is not None and not args.as_predict:
        raise FGOSError("The second opinion is part of prediction. Add --as-predict.")
    if args.out_format and not args.out:
        raise FGOSError("--out-format says what --out writes. Give --out DIR too.")
    args.config, weights = configs[0] if configs else None, find_weights(checkpoint)
    if weights.suffix == ".onnx" and not args.as_predict:
        raise FGOSError("An ONNX file is scored as fgos predict runs it. Add --as-predict.")
    network = None if configs or args.as_predict else weights
    cfg = build_config(weights=network, testing=True, **run_options(args))
    folder = work_dir(args, cfg)
    options = {name: vars(args)[name] for name in ("split", "out", "out_format", "show_dir")}
    shared = dict(threshold=args.threshold, device=args.device)
    if args.as_predict:
        detector = Detector(
            weights, config=args.config, second_opinion=args.second_opinion, progress=True, **shared
        )
        result = test_as_predict(cfg, weights, detector, folder, **options)
    else:
        options |= dict(resolution=args.resolution, tta=args.tta, **shared)
        result = test(cfg, weights, folder, **options)
    if is_main_process():
        _print_result(result)
        print(f"Result: {result_path(folder, result)}")


def _print_result(result: Result) -> None:
    how = f"resolution {result['resolution']}"
    if "second_opinion" in result:
        how = f"as fgos predict finds them (second opinion {result['second_opinion']})"
    images = "images in all" if result["split"] == "all" else f"{result['split']} images"
    print(f"{result['images']} {images}, {how}, threshold {result['threshold']}")
    second = result.get("at_threshold") or {}
    others = second["metrics"] if second and second["threshold"] != result["threshold"] else {}
    if others:
        print(f"The second column is at {second['threshold']}, {_ORIGINS[second['origin']]}.")
    for name, value in result["metrics"].items():
        print(f"{name:<12}{value:8.2f}" + (f"{others[name]:8.2f}" if name in others else ""))
