"""``fgos train``"""

import argparse
from pathlib import Path

from mmengine.dist import is_main_process

from fgos.detection.shipped import SHIPPED_WEIGHTS

from ..engine.checkpoint import read_description
from ..engine.config import set_epochs, set_lr, set_seed
from ..engine.run import train
from .run_options import add_run_options, build_config, work_dir


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "config",
        nargs="?",
        metavar="CONFIG",
        help="a config file, or a name such as fgos_deepcrack",
    )
    add_run_options(parser)
    add(
        "--from-weights",
        nargs="?",
        type=Path,
        const=SHIPPED_WEIGHTS,
        metavar="FILE",
        help="fine-tune this model (default: the shipped one, for non-commercial use)",
    )
    add("--epochs", type=int, metavar="N", help="train this long; the schedule stretches to fit")
    add("--lr", type=float, help="the peak learning rate")
    add("--seed", type=int, metavar="N", help="the random seed")
    add("--resume", action="store_true", help="continue from last.pth in the work folder")
    add("--amp", action="store_true", help="train in mixed precision")
    faster = parser.add_mutually_exclusive_group().add_argument
    faster("--compile", action="store_true", help="run the network through torch.compile")
    faster(
        "--cuda-graph", action="store_true", help="replay the network as CUDA graphs, on one GPU"
    )


def run(args: argparse.Namespace) -> None:
    cfg = build_config(args, args.from_weights, testing=False)
    if args.from_weights is not None:
        cfg.load_from = str(args.from_weights)
    for value, setter in ((args.epochs, set_epochs), (args.lr, set_lr), (args.seed, set_seed)):
        if value is not None:
            setter(cfg, value)
    if args.cuda_graph:
        cfg.custom_hooks = [*(cfg.get("custom_hooks") or []), dict(type="CUDAGraphHook")]
    best = train(cfg, work_dir(args, cfg), resume=args.resume, amp=args.amp, compile=args.compile)
    if is_main_process():
        print(f"Best checkpoint: {best}")
        if licence := read_description(best).get("licence"):
            print(f"Its licence, from its data or initial weights: {licence}.")
