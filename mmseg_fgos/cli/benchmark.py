"""``fgos benchmark``: size, speed and memory."""

import argparse
from pathlib import Path

import torch
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fgos.cli._device import add_device
from fgos.io.files import write_json
from fgos.io.guard import check_outputs, guard_outputs

from ..deploy import benchmark
from ..deploy.cost import hardware
from ..deploy.runtime import PATHS
from ..device import resolve_device
from ..engine.config.loading import load_config
from .arguments import positive

NOTES = {
    "models": "A multiply-add is two FLOPs, and scans are counted. A training step has 4 images.",
    "scan": "Batch {}, length {}, dim {}, state {}.".format(*benchmark.SCAN_SHAPE),
    "scaling": "Eager, batch 1.",
    "loading": "One batch, in the training process.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("configs", nargs="*", metavar="CONFIG", help="default: FGOS-Net and SegFormer-B0")
    add("--mode", choices=list(NOTES), default="models", help="what to measure (default: models)")
    add("--paths", nargs="+", choices=PATHS, default=[], help="also time these deployed paths")
    add("--size", type=positive, default=256, help="image side; scaling goes to 8 times this")
    add("--repeats", type=positive, default=15, help="timed rounds (default: 15)")
    add("--threads", type=positive, help="CPU threads (default: torch's)")
    add_device(parser)
    add("--json", type=Path, metavar="FILE", help="also write the figures here")


def run(args: argparse.Namespace) -> None:
    check_outputs({"--json": args.json})
    device = resolve_device(args.device)
    if args.threads:
        torch.set_num_threads(args.threads)
    default = ["fgos_deepcrack", "segformer_b0"] if args.mode == "models" else ["fgos_deepcrack"]
    configs = {name: load_config(name) for name in args.configs or default}
    if args.mode == "models":
        rows = benchmark.compare_models(configs, device, args.size, args.repeats, args.paths)
    elif args.mode == "scan":
        rows = benchmark.compare_scans(device, args.repeats)
    elif args.mode == "scaling":
        sizes = [args.size * factor for factor in (1, 2, 4, 8)]
        rows = benchmark.measure_scaling(configs, device, sizes, args.repeats)
    else:
        rows = benchmark.measure_loading(configs, device, args.repeats)

    table = Table(show_header=False, title=hardware(device))
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key, "") for row in rows]
        cells = [f"{value:,.2f}" if isinstance(value, float) else str(value) for value in values]
        table.add_row(key, *(Text(cell, justify="right", overflow="fold") for cell in cells))
    Console().print(table, NOTES[args.mode], sep="\n")
    if args.json:
        setting = dict(mode=args.mode, size=args.size, repeats=args.repeats, note=NOTES[args.mode])
        machine = dict(hardware=hardware(device), torch=str(torch.__version__))
        with guard_outputs({"--json": args.json}):
            write_json(args.json, dict(format_version=1, **setting, **machine, rows=rows))
