"""``fgos compare``: train and test what is missing, then write tables and plots."""

import argparse
import signal
import sys
from functools import partial
from pathlib import Path

from fgos.errors import FGOSError

from ..engine.runner import make_folder
from ..experiments.campaign import Campaign
from ..experiments.plan import RunSpec
from ..experiments.profiles import measure_missing, stored_networks
from ..experiments.report import Report
from .arguments import ConfigOptions

say = partial(print, flush=True)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("runs").add_argument
    add("--models", nargs="+", default=[], metavar="CONFIG", help="config names or files")
    add(
        "--datasets",
        nargs="+",
        default=[None],
        metavar="NAME",
        help="configs that give data and recipe, such as crackmap, or folders of your own "
        "(default: each model's own config)",
    )
    add("--seeds", nargs="+", type=int, default=[0], metavar="N", help="default: 0")
    add("--epochs", type=int, metavar="N", help="default: the recipe's")
    add("--lr", nargs="+", type=float, default=[], help="several: the best on validation is used")
    add("--val-only", action="store_true", help="leave the test split alone")
    add("--amp", action="store_true", help="train in mixed precision")
    add("--compile", action="store_true", help="train through torch.compile")
    add("--cfg-options", nargs="+", action=ConfigOptions, metavar="KEY=VALUE", help="for every run")
    add("--data-root", metavar="DIR", help="holds DeepCrack/ and so on (default: $FGOS_DATA)")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default 1)")
    add("--results", type=Path, default=RunSpec.results, metavar="DIR", help="default: %(default)s")
    add("--work-dir", type=Path, default=RunSpec.work_dir, metavar="DIR", help="for checkpoints")

    add = parser.add_argument_group("tables").add_argument
    add("--out", type=Path, metavar="DIR", help="default: tables/ in the work folder")
    add(
        "--against",
        nargs="+",
        default=[],
        metavar="ROW",
        help="each table's reference is the first of these that it holds (default: --models)",
    )
    add("--tables-only", action="store_true", help="train nothing")
    add(
        "--profile",
        action=argparse.BooleanOptionalAction,
        help="measure missing FLOPs and speed (default: yes, unless --tables-only)",
    )
    add("--page", type=Path, metavar="FILE", help="also write the results' notes.md and the tables")


def run(args: argparse.Namespace) -> int:
    if not (args.models or args.tables_only):
        raise FGOSError("Give --models to train, or --tables-only for the runs that are done.")
    campaign = Campaign(args.jobs, say)
    out = make_folder(args.out or args.work_dir / "tables")
    if not args.tables_only:
        _train(args, campaign)
        if args.profile is not False:
            networks = [(plan.name, plan.cfg) for plan in campaign.plans if plan.result()]
            measure_missing(networks, args.results, say)
    elif args.profile:
        measure_missing(stored_networks(args.results, say), args.results, say)

    for failure in campaign.failures:
        print(f"Missing from the tables: {failure}", file=sys.stderr)
    names = [Path(x).stem if x.endswith(".py") else x for x in args.against or args.models]
    report = Report(args.results, names)
    report.write(out, args.work_dir, args.page)
    say(f"Wrote tables.md, tables.tex, tables.csv and plots/ in {out}")
    if args.against:
        report.check_against()
    return 1 if campaign.failures else 0


def _train(args: argparse.Namespace, campaign: Campaign) -> None:
    specs = [
        RunSpec(
            model,
            dataset,
            epochs=args.epochs,
            options=args.cfg_options or {},
            amp=args.amp,
            compile=args.compile,
            val_only=args.val_only,
            data_root=args.data_root,
            results=str(args.results),
            work_dir=str(args.work_dir),
        )
        for dataset in args.datasets
        for model in args.models
    ]
    # Treat a scheduler's SIGTERM as Ctrl-C, so that the runs stop too.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        campaign.run(specs, args.seeds, args.lr)
    finally:
        signal.signal(signal.SIGTERM, previous)
