"""``fgos train``"""

import argparse
import importlib.util
from pathlib import Path

from mmengine.config import Config

from fgos.detection.shipped import find_weights
from fgos.errors import FGOSError
from fgos.io.text import command_line
from fgos.job.layout import is_results

from ..engine.builder import build_config, set_usual_length
from ..engine.checkpoint.files import read_description
from ..engine.running.device import is_first_process
from ..engine.running.hooks.checkpoint import KEEP
from ..engine.training.finetune import FineTuning, fine_tune
from ..engine.training.run import train
from .arguments import add_run_options, run_options, usual_weights, work_dir

_SHOWN = ("Precision", "Recall", "F1", "clDice", "clIoU")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "config",
        nargs="?",
        metavar="CONFIG",
        help="a config file, or a name such as fgos_u_deepcrack",
    )
    add_run_options(parser)
    add(
        "--from-weights",
        nargs="?",
        const="",
        metavar="FILE",
        help="fine-tune this file, open or general (default: the weights that a results folder "
        "was made with, or else general, which is for non-commercial use)",
    )
    length = parser.add_mutually_exclusive_group().add_argument
    length("--epochs", type=int, metavar="N", help="train this long; the schedule stretches to fit")
    length("--steps", type=int, metavar="N", help="or for this many batches")
    add("--lr", type=float, help="the peak learning rate")
    add("--seed", type=int, metavar="N", help="the random seed")
    add("--keep", choices=KEEP, help="best.pth holds the best weights on validation, or the last")
    add("--resume", action="store_true", help="continue from last.pth in the work folder")
    add("--tensorboard", action="store_true", help="also log losses and scores for TensorBoard")
    add("--amp", action="store_true", help="train in mixed precision")
    faster = parser.add_mutually_exclusive_group().add_argument
    faster("--compile", action="store_true", help="run the network through torch.compile")
    faster(
        "--cuda-graph", action="store_true", help="replay the network as CUDA graphs, on one GPU"
    )


def _configure_run(args: argparse.Namespace, weights: Path | None) -> tuple[Config, bool]:
    """Return the config, and whether it is for ``fine_tune``."""
    settings = {name: vars(args)[name] for name in ("epochs", "steps", "lr", "seed", "keep")}
    settings |= run_options(args)
    named = args.config is not None or args.dataset is not None
    cfg = build_config(weights=weights, **settings)
    timed = any(key.startswith("train_cfg") for key in args.cfg_options or ())
    if not (named or weights or timed or args.epochs or args.steps):
        set_usual_length(cfg)
    if weights is not None:
        cfg.load_from = str(weights)
    return cfg, weights is not None and args.data is not None


def run(args: argparse.Namespace) -> None:
    weights = (
        None
        if args.from_weights is None
        else find_weights(args.from_weights or usual_weights(args.data))
    )
    cfg, fine_tuning = _configure_run(args, weights)
    if args.tensorboard:
        if importlib.util.find_spec("tensorboard") is None:
            raise FGOSError("--tensorboard needs TensorBoard: pip install tensorboard")
        cfg.visualizer.vis_backends.append(dict(type="TensorboardVisBackend"))
    names = ("resume", "amp", "compile", "cuda_graph", "device")
    options = {name: vars(args)[name] for name in names}
    tuned = (
        fine_tune(cfg, weights, work_dir(args, cfg), **options) if weights and fine_tuning else None
    )
    best = tuned.checkpoint if tuned else train(cfg, work_dir(args, cfg), **options)
    if not is_first_process():
        return
    if tuned and tuned.after:
        _print_scores(tuned, corrected=is_results(args.data.expanduser()))
    description = read_description(best)
    print(f"Best checkpoint: {best}")
    if threshold := description.get("threshold"):
        print(f"Its threshold for fgos predict: {threshold}")
    if licence := description.get("licence"):
        print(f"Its licence, from its data or initial weights: {licence}.")
    print(f"Use it with: fgos predict PHOTOS --out DIR --weights {command_line(best)}")


def _print_scores(tuned: FineTuning, *, corrected: bool) -> None:
    if tuned.held_out:
        print(
            f"Trained on {tuned.trained_on} photographs, and scored on {tuned.held_out} others "
            "that were held out."
        )
    else:
        print(
            f"Trained on all {tuned.trained_on} photographs, and scored on a sixth of each whose "
            "labels were withheld.\nThat is a small sample of the very same surfaces: expect less "
            "of a gain on new photographs."
        )
    print(f"{'':<12}{'before':>8}{'after':>8}")
    for name in _SHOWN:
        print(f"{name:<12}{tuned.before[name]:8.1f}{tuned.after[name]:8.1f}")
    print("Both are without the second opinion.")
    if corrected:
        print(
            "The labels are a model's own masks but for your corrections, so 'before' is high by "
            "construction.\nCompare the two models' overlays on new photographs as well."
        )
    elif all(tuned.after[name] <= tuned.before[name] for name in ("F1", "clIoU")):
        print("Fine-tuning did not help here. Keep the base model, or label more photographs.")
