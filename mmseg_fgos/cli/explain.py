"""``fgos explain``: pictures of what FGOS-Net does with one image."""

import argparse
from pathlib import Path

from fgos.io.guard import guard_outputs
from fgos.io.images import read_image

from ..experiments.explain import explain
from .arguments import add_model, load_chosen_model

SHEETS = ("prediction", "bands", "scan_paths", "offsets", "probes", "gates")


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: work_dirs/explain/ and the image's stem"
    )


def run(args: argparse.Namespace) -> None:
    folder = args.out or Path("work_dirs", "explain", args.image.stem)
    sheets = [folder / f"{name}.png" for name in SHEETS]
    with guard_outputs({"--out": sheets}, [args.checkpoint, args.image]):
        for path in explain(load_chosen_model(args), read_image(args.image), folder):
            print(path)
