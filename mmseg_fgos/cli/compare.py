"""``fgos compare``: train and test what is missing, then write tables and plots."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from fgos.errors import FGOSError

from ..device import resolve_device
from ..engine.running.work_folder import make_folder
from ..experiments.campaign import Campaign
from ..experiments.dry_run import DryRun
from ..experiments.outside import Outside, add_row
from ..experiments.plan import RunSpec
from ..experiments.profiles import measure_missing, stored_networks
from ..experiments.tables.writing import Tables, guard_tables
from .arguments import ConfigOptions, add_mask_options, dataset_options

say = partial(print, flush=True)


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("runs")
    add = group.add_argument
    add("--models", nargs="+", default=[], metavar="CONFIG", help="config names or files")
    add(
        "--datasets",
        nargs="+",
        default=[None],
        metavar="NAME",
        help="configs that give data and recipe, such as u_crackmap, or folders of your own "
        "(default: each model's own config)",
    )
    add("--seeds", nargs="+", type=int, default=[0], metavar="N", help="default: 0")
    length = group.add_mutually_exclusive_group().add_argument
    length("--epochs", type=int, metavar="N", help="default: the recipe's")
    length("--steps", type=int, metavar="N", help="batches to train on, in place of epochs")
    add("--lr", nargs="+", type=float, default=[], help="several: the best on validation is used")
    add("--dry-run", action="store_true", help="list the missing runs, and estimate their time")
    add("--val-only", action="store_true", help="leave the test split alone")
    add(
        "--also-test",
        nargs="+",
        default=[],
        metavar="NAME",
        help="other datasets, on whose test splits to score each run too",
    )
    add("--amp", action="store_true", help="train in mixed precision")
    faster = group.add_mutually_exclusive_group().add_argument
    faster("--compile", action="store_true", help="train through torch.compile")
    faster("--cuda-graph", action="store_true", help="or as CUDA graphs, on a GPU")
    add("--cfg-options", nargs="+", action=ConfigOptions, metavar="KEY=VALUE", help="for every run")
    add("--data-root", metavar="DIR", help="holds DeepCrack/ and so on (default: $FGOS_DATA)")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default 1)")
    add(
        "--device",
        metavar="NAME",
        help="cpu, cuda, cuda:N or mps (default: the CUDA GPUs, shared out, or else the CPU)",
    )
    add("--results", type=Path, default=RunSpec.results, metavar="DIR", help="default: %(default)s")
    add("--work-dir", type=Path, default=RunSpec.work_dir, metavar="DIR", help="for checkpoints")
    add_mask_options(parser)

    add = parser.add_argument_group("rows that are only scored, on each of --datasets").add_argument
    add(
        "--checkpoints",
        nargs="+",
        default=[],
        metavar="[NAME=]FILE",
        help="weights; a NAME that is a config file gives their network",
    )
    add(
        "--predictions",
        nargs="+",
        default=[],
        metavar="[NAME=]DIR",
        help="folders of masks or probability maps, named after the photographs",
    )
    add("--pred-suffix", default="", metavar="S", help="what follows the stem in their names")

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
    outside = _outside_rows(args)
    if not (args.models or outside or args.tables_only):
        raise FGOSError(
            "Give --models to train, --checkpoints or --predictions to score, or --tables-only "
            "for the runs that are done."
        )
    resolve_device(args.device)
    if args.dry_run:
        return _dry_run(args)
    campaign = Campaign(args.jobs, say)
    out = make_folder(args.out or args.work_dir / "tables")
    with guard_tables(out, args.page):  # a refusal should not have to wait for the training
        pass
    for spec in _specs(args):
        for row in outside:
            try:
                add_row(row, spec, say)
            except FGOSError as error:
                campaign.failures.append(f"{row.name} on {spec.dataset}: {error}")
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
    tables = Tables(args.results, names)
    tables.write(out, args.work_dir, args.page)
    say(f"Wrote tables.md, tables.tex, tables.csv and plots/ in {out}")
    if args.against:
        tables.check_against()
    return 1 if campaign.failures else 0


def _dry_run(args: argparse.Namespace) -> int:
    if not args.models or args.tables_only:
        raise FGOSError("--dry-run lists the runs to train. Give --models, and no --tables-only.")
    campaign = DryRun(args.jobs, say)
    _train(args, campaign)
    if campaign.plans:
        campaign.report()
    return 1 if campaign.failures else 0


def _outside_rows(args: argparse.Namespace) -> list[Outside]:
    rows = [Outside.parse("checkpoint", text) for text in args.checkpoints]
    rows += [Outside.parse("predictions", text, args.pred_suffix) for text in args.predictions]
    if rows and args.datasets == [None]:
        raise FGOSError("--checkpoints and --predictions need --datasets to be scored on.")
    names = [(row.source, row.name) for row in rows]
    if twins := [name for source, name in names if names.count((source, name)) > 1]:
        raise FGOSError(f"Two rows would be called {twins[0]}. Name them, as in NAME=PATH.")
    return rows


def _specs(args: argparse.Namespace) -> list[RunSpec]:
    """One for each dataset, with the model yet to be filled in."""
    speed = ("amp", "compile", "cuda_graph", "device")
    same = ("epochs", "steps", "val_only", "data_root", "also_test", *speed)
    return [
        RunSpec(
            "",
            dataset,
            options=args.cfg_options or {},
            dataset_options=dataset_options(args),
            results=str(args.results),
            work_dir=str(args.work_dir),
            **{name: getattr(args, name) for name in same},
        )
        for dataset in args.datasets
    ]


def _train(args: argparse.Namespace, campaign: Campaign) -> None:
    specs = [replace(spec, model=model) for spec in _specs(args) for model in args.models]
    campaign.run(specs, args.seeds, args.lr)
