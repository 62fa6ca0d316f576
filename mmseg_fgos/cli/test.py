"""``fgos test``"""

import argparse
from pathlib import Path

from mmengine.dist import is_main_process

from fgos.errors import FGOSError

from ..engine.config import SPLITS
from ..engine.run import RESOLUTIONS, result_path, test
from .run_options import add_run_options, build_config, work_dir


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="[CONFIG] CHECKPOINT",
        help="a checkpoint or weights file, after its config or with --data or --dataset",
    )
    add_run_options(parser)
    add("--split", choices=SPLITS, default="test", help="the split to score (default: test)")
    add("--resolution", choices=RESOLUTIONS, help="the size to score at (default: the config's)")
    add("--out", type=Path, metavar="DIR", help="write 16-bit probability maps here")
    add("--show-dir", type=Path, metavar="DIR", help="write pictures of the predictions here")
    add("--tta", action="store_true", help="average over flipped views")


def run(args: argparse.Namespace) -> None:
    *configs, checkpoint = args.files
    named_data = configs or args.data or args.dataset
    if len(configs) > 1 or not named_data or checkpoint.endswith(".py"):
        raise FGOSError("Give CONFIG CHECKPOINT, or CHECKPOINT with --data DIR or --dataset NAME.")
    args.config = configs[0] if configs else None
    cfg = build_config(args, None if configs else Path(checkpoint), testing=True)
    folder = work_dir(args, cfg)
    options = {name: vars(args)[name] for name in ("split", "resolution", "out", "show_dir", "tta")}
    result = test(cfg, checkpoint, folder, **options)
    if is_main_process():
        print(
            f"{result['images']} {result['split']} images, resolution {result['resolution']}, "
            f"threshold {result['threshold']}"
        )
        for name, value in result["metrics"].items():
            print(f"{name:<12}{value:8.2f}")
        print(f"Result: {result_path(folder, result)}")
