"""Make the benchmark runs, in order. Start it again to go on; see docs/comparing.md."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fgos.data import catalog
from fgos.errors import FGOSError
from mmseg_fgos.engine.checkpoint import save_weights
from mmseg_fgos.engine.work_folder import BEST, make_folder
from mmseg_fgos.experiments.campaign import Campaign
from mmseg_fgos.experiments.outside import Outside, add_row
from mmseg_fgos.experiments.plan import Plan, RunSpec

ROOT = Path(__file__).resolve().parents[1]
say = partial(print, flush=True)

DEEPCRACK, CRACK500, CRACKMAP = "u_deepcrack", "u_crack500", "u_crackmap"  # FGOS-U's recipe
SOURCES = {DEEPCRACK: catalog.DEEPCRACK, CRACK500: catalog.CRACK500, CRACKMAP: catalog.CRACKMAP}
TERMS = {
    DEEPCRACK: "non-commercial research and education: trained on DeepCrack (Liu et al., 2019)",
    CRACK500: "none stated: trained on Crack500 (Zhang et al., 2016; Yang et al., 2019)",
    CRACKMAP: "none stated: trained on CrackMap (Katsamenis et al., 2023)",
}

FGOS_U, FGOS_NET = "fgos_u_deepcrack", "fgos_deepcrack"
ROWS = (FGOS_U, "fgos_u_no_blocks", FGOS_NET, "unet_narrow", "segformer_b0")
ABLATIONS = (FGOS_NET, "plain_mamba", "raster", "no_gate", "closing_gate")
RATES, SEARCH_STEPS, DESIGN_STEPS = (1.5e-3, 4e-3, 1e-2), 500, 2000
_WIDE = {
    "model.backbone.widths": (24, 48, 96, 144, 192),
    "model.decode_head.in_channels": 24,
    "model.decode_head.channels": 24,
}
DESIGNS: tuple[dict[str, Any], ...] = (
    {},
    _WIDE,
    {"model.backbone.fgos_strides": (4, 8, 16)},
    {"model.backbone.fgos_strides": (8, 8, 16, 16)},
)


@dataclass(frozen=True)
class Stage:
    """Every model on one dataset.

    Attributes:
        deals: the seeds of the random splits to use, in place of the dataset's own.
        designs: config options, of which the best on DeepCrack's validation is trained.
        checkpoints: by model, the name under which its first seed's weights are kept.
    """

    number: int
    dataset: str
    models: Sequence[str]
    steps: int
    seeds: int = 1
    deals: Sequence[int] = ()
    designs: Sequence[dict[str, Any]] = ()
    checkpoints: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [f"{self.number}. {self.dataset}: {' '.join(self.models)}", f"{self.steps} steps"]
        parts.append(f"seeds {' '.join(map(str, range(self.seeds)))}")
        if self.deals:
            parts.append(f"deals {' '.join(map(str, self.deals))}")
        if self.designs:
            parts.append(f"the best of {len(self.designs)} designs after {DESIGN_STEPS} steps")
        if self.checkpoints:
            parts.append(f"keeps {' '.join(self.checkpoints.values())}")
        return "; ".join(parts)


STAGES = (
    Stage(1, DEEPCRACK, ROWS, 4000, 2, checkpoints={FGOS_U: FGOS_U, FGOS_NET: FGOS_NET}),
    Stage(2, CRACK500, ROWS, 4000, checkpoints={FGOS_U: "fgos_u_crack500"}),
    Stage(3, CRACKMAP, ROWS, 1500, 3, checkpoints={FGOS_U: "fgos_u_crackmap"}),
    Stage(4, DEEPCRACK, [FGOS_U], 15000, designs=DESIGNS),
    Stage(4, CRACK500, [FGOS_U], 15000, designs=DESIGNS),
    Stage(5, DEEPCRACK, [FGOS_U], 4000, deals=(0, 1, 2)),
    Stage(6, DEEPCRACK, ["fgos_large_deepcrack"], 2000),
    Stage(7, DEEPCRACK, ABLATIONS, 2000, 2),
)


def describe_search() -> str:
    rates = ", ".join(f"{rate:g}" for rate in RATES)
    return f"each model's best of {rates} on DeepCrack's validation after {SEARCH_STEPS} steps"


def check_data(data_root: str | None) -> None:
    """A part of a dataset would give figures that pass for the benchmark's."""
    for source in SOURCES.values():
        root = catalog.locate(source, data_root)
        found = len(catalog.read_contents(root, source).pairs())
        if found < (source.pairs or 0) - len(source.unlabelled):
            raise FGOSError(f"{root} holds {found} of {source.folder}'s {source.pairs} pairs.")


def run_stage(stage: Stage, base: RunSpec, campaign: Campaign, checkpoints: Path) -> None:
    trial = replace(base, dataset=DEEPCRACK, steps=SEARCH_STEPS, maps=False)
    trials = [[replace(trial, model=model, lr=lr) for lr in RATES] for model in stage.models]
    chosen = campaign.choose(trials)
    if stage.designs:
        longer = [replace(spec, steps=DESIGN_STEPS) for spec in chosen]
        chosen = campaign.choose([[replace(x, options=o) for o in stage.designs] for x in longer])

    others = [dataset for dataset in SOURCES if dataset != stage.dataset]
    final = replace(
        base, dataset=stage.dataset, steps=stage.steps, also_test=others, search=describe_search()
    )
    specs = [
        replace(final, model=spec.model, lr=spec.lr, options=spec.options, dataset_options=split)
        for spec in chosen
        for split in [{"deal": deal} for deal in stage.deals] or [{}]
    ]
    campaign.run(specs, range(stage.seeds), [])
    for plan in campaign.plans:
        name = stage.checkpoints.get(plan.spec.model)
        if name and plan.spec.seed == 0 and plan.result():
            try:
                keep(plan, checkpoints / f"{name}.safetensors")
            except FGOSError as error:
                campaign.failures.append(f"{name}.safetensors: {error}")


def keep(plan: Plan, path: Path) -> None:
    """Save the weights in half precision, once, and give that very file a row in the table."""
    if not path.exists():
        save_weights(plan.work_dir / BEST, path, extra={"licence": TERMS[plan.spec.dataset or ""]})
        say(f"Wrote {path}")
    add_row(Outside("checkpoint", path.name, path), plan.spec, say)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    numbers = sorted({stage.number for stage in STAGES})
    add("--dry-run", action="store_true", help="list the runs, and make none")
    add("--only", nargs="+", type=int, choices=numbers, default=numbers, help="default: all")
    add("--data-root", metavar="DIR", help="holds the three datasets (default: $FGOS_DATA)")
    add("--work-dir", type=Path, default="~/fgos-tables", help="default: %(default)s")
    add("--results", type=Path, default=ROOT / "results", help="default: %(default)s")
    add("--checkpoints", type=Path, default=ROOT / "checkpoints", help="default: %(default)s")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default 1)")
    add("--device", metavar="NAME", help="as for fgos compare")
    add("--amp", action="store_true", help="mixed precision; give it on every start, or on none")
    add("--cuda-graph", action="store_true", help="as for fgos compare")
    args = parser.parse_args(argv)

    stages = [stage for stage in STAGES if stage.number in args.only]
    say(f"Learning rates: {describe_search()}.")
    if args.dry_run:
        say(*stages, sep="\n")
        return 0
    try:
        check_data(args.data_root)
        base = RunSpec(
            "",
            amp=args.amp,
            cuda_graph=args.cuda_graph,
            device=args.device,
            data_root=args.data_root,
            results=str(make_folder(args.results)),
            work_dir=str(make_folder(args.work_dir)),
        )
        campaign = Campaign(args.jobs, say)
        for stage in stages:
            say(stage)
            run_stage(stage, base, campaign, args.checkpoints.expanduser())
    except FGOSError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    for failure in campaign.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    return 1 if campaign.failures else 0


if __name__ == "__main__":
    sys.exit(main())
