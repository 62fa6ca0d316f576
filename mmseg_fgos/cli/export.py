"""``fgos export``: a trained model as ONNX or safetensors."""

import argparse
from pathlib import Path

import numpy as np

from fgos.detection.description import MAX_TILE, is_convolutional
from fgos.detection.detector import DEFAULT_TILE
from fgos.detection.shipped import find_weights
from fgos.errors import FGOSError
from fgos.io.guard import guard_outputs
from fgos.io.images import list_images

from ..engine.checkpoint.files import save_weights
from ..engine.config.loading import load_config
from .arguments import add_model, load_chosen_model, positive


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="a .onnx or .safetensors file")
    form = parser.add_mutually_exclusive_group().add_argument
    form(
        "--int8",
        type=Path,
        metavar="PHOTOS",
        help="a faster ONNX file in integers, fitted and checked on this folder of photographs",
    )
    form(
        "--size",
        type=positive,
        nargs="+",
        metavar="PIXELS",
        help="ONNX input: height and width, or one side (default: any size if the network "
        "allows it, else the size that it was trained at)",
    )


def _write_int8(args: argparse.Namespace) -> str:
    from ..deploy.onnx_int8 import export_int8

    photographs = list_images(args.int8, recursive=True)
    agreement = export_int8(load_chosen_model(args), args.out, photographs)
    return f"Wrote {args.out} for any size. Against float32, its masks have F1 {agreement:.1f}."


def _write_onnx(args: argparse.Namespace) -> str:
    from ..deploy.onnx_export import export_onnx

    model = load_chosen_model(args)
    sides, described = args.size, model.description
    if not sides and not is_convolutional(described):
        trained = described.get("tile") or described.get("input_size") or DEFAULT_TILE
        sides = np.ravel(trained).tolist()
    size = (sides[0], sides[-1]) if sides else None
    error = export_onnx(model, args.out, size, source=args.checkpoint)
    takes = "{}×{}".format(*size) if size else "any size"
    return f"Wrote {args.out} for {takes}. It is within {error:.1e} of torch."


def run(args: argparse.Namespace) -> None:
    if args.out.suffix not in (".onnx", ".safetensors"):
        raise FGOSError(f"--out must end in .onnx or .safetensors, not {args.out.name}.")
    if args.int8 and args.out.suffix != ".onnx":
        raise FGOSError("--int8 writes an ONNX file: give --out a name that ends in .onnx.")
    if args.size and (len(args.size) > 2 or max(args.size) > MAX_TILE):
        raise FGOSError(f"--size takes a height and a width, or one side, of at most {MAX_TILE}.")
    if not args.checkpoint.exists():
        args.checkpoint = find_weights(str(args.checkpoint))

    with guard_outputs({"--out": args.out}, [args.checkpoint]):
        if args.out.suffix == ".onnx":
            print(_write_int8(args) if args.int8 else _write_onnx(args))
        else:
            load_chosen_model(args)  # weights that do not fit their model are not worth writing
            save_weights(args.checkpoint, args.out, cfg=args.config and load_config(args.config))
            print(f"Wrote {args.out}.")
