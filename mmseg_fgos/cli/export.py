"""``fgos export``: a trained model as ONNX or safetensors."""

import argparse
from pathlib import Path

from fgos.errors import FGOSError

from ..engine.checkpoint import save_weights
from ..engine.config import load_config
from .arguments import add_model, load_chosen_model, positive


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="a .onnx or .safetensors file")
    add(
        "--size",
        type=positive,
        nargs="+",
        metavar="PIXELS",
        help="ONNX input: height and width, or one side (default: the model's input size)",
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix not in (".onnx", ".safetensors"):
        raise FGOSError(f"--out must end in .onnx or .safetensors, not {args.out.name}.")
    if args.size and len(args.size) > 2:
        raise FGOSError("--size takes a height and a width, or one side.")
    model = load_chosen_model(args)
    if args.out.suffix == ".safetensors":
        save_weights(args.checkpoint, args.out, cfg=args.config and load_config(args.config))
        print(f"Wrote {args.out}.")
        return
    from ..deploy.onnx_export import export_onnx

    size = args.size or model.description.get("input_size") or [256]
    error = export_onnx(model, args.out, (size[0], size[-1]))
    print(f"Wrote {args.out} for {size[0]}×{size[-1]}. It is within {error:.1e} of torch.")
