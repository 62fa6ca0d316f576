"""Make the runs behind docs/results.md, skipping those that results/ holds."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fgos.data import catalog
from fgos.errors import FGOSError
from mmseg_fgos.engine.checkpoint.files import save_weights
from mmseg_fgos.engine.running.work_folder import BEST, make_folder
from mmseg_fgos.experiments.campaign import Campaign
from mmseg_fgos.experiments.outside import Outside, add_row
from mmseg_fgos.experiments.plan import Plan, RunSpec

ROOT = Path(__file__).resolve().parents[1]
say = partial(print, flush=True)

TERMS = {
    "DeepCrack": "non-commercial research and education: trained on DeepCrack (Liu et al., 2019)",
    "Crack500": "none stated: trained on Crack500 (Zhang et al., 2016; Yang et al., 2019)",
    "CrackMap": "none stated: trained on CrackMap (Katsamenis et al., 2023)",
}

FGOS_NET, LARGE = "fgos_deepcrack", "fgos_large_deepcrack"
BASELINES = (FGOS_NET, "segformer_b0", "unet_narrow")
ABLATIONS = (FGOS_NET, "plain_mamba", "raster", "no_gate", "closing_gate")
WITH_AND_WITHOUT_BLOCKS = ("fgos_u_deepcrack", "fgos_u_no_blocks")
PLAIN = {"model.decode_head.smoothing": 0}
WIDE = {
    "model.backbone.widths": (24, 48, 96, 144, 192),
    "model.decode_head.in_channels": 24,
    "model.decode_head.channels": 24,
}

SEARCH = "each model's best of 0.0015, 0.004, 0.01 on DeepCrack's validation after 500 steps"
_SLOWER = (FGOS_NET, "fgos_u_no_blocks", "segformer_b0", "plain_mamba", "raster", "no_gate")
RATES = dict.fromkeys(_SLOWER, 4e-3) | {LARGE: 1.5e-3}
USUAL_RATE = 1e-2


@dataclass(frozen=True)
class Stage:
    """Every model with every seed, on the data and under the recipe of the config ``fgos_RECIPE``.

    Attributes:
        group: the name by which ``--only`` picks it.
        models: by default, the recipe's own network.
        steps: with None, the length and the rate are the recipe's.
        keep: save the first seed's weights under the name of the recipe's config.
    """

    group: str
    recipe: str
    steps: int | None = None
    seeds: Sequence[int] = (0,)
    models: Sequence[str] = ()
    options: dict[str, Any] = field(default_factory=dict)
    keep: bool = False

    def specs(self, base: RunSpec) -> list[RunSpec]:
        base = replace(base, dataset=self.recipe, steps=self.steps, options=self.options)
        specs = [replace(base, model=model) for model in self.models or [f"fgos_{self.recipe}"]]
        if self.steps is None:
            return specs
        return [replace(x, lr=RATES.get(x.model, USUAL_RATE), search=SEARCH) for x in specs]

    def __str__(self) -> str:
        models = " ".join(self.models) or f"fgos_{self.recipe}"
        length = f"{self.steps:,} steps" if self.steps else "the recipe's length"
        seeds = " ".join(map(str, self.seeds))
        return f"{self.group}: {models} on {self.recipe}, {length}, seeds {seeds}"


# Within a group, the shortest runs come first.
STAGES = (
    Stage("paper", "crackmap_published", models=[LARGE]),
    Stage("paper", "deepcrack_published", models=[LARGE], keep=True),
    Stage("published", "u_crackmap_published", 1500, keep=True),
    Stage("published", "u_deepcrack_published", 4000, keep=True),
    Stage("published", "u_crackmap_published", 1500, (1, 2)),
    Stage("published", "u_deepcrack_published", 4000, (1, 2)),
    Stage("official", "u_crackmap", 1500, (0, 1, 2), keep=True),
    Stage("official", "u_deepcrack", 4000, (0, 1), keep=True),
    Stage("baselines", "u_crackmap_published", 1500, models=BASELINES),
    Stage("baselines", "u_deepcrack_published", 4000, models=BASELINES),
    Stage("crack500", "u_crack500", 4000, keep=True),
    Stage("crack500", "u_crack500_dealt", 15000, options=WIDE),
    Stage("others", "u_crackmap", 1500, (0, 1, 2), BASELINES),
    Stage("others", "u_deepcrack", 4000, (0, 1), BASELINES),
    Stage("others", "u_crack500", 4000, (0,), BASELINES),
    Stage("others", "u_crackmap", 1500, (0, 1, 2), WITH_AND_WITHOUT_BLOCKS, PLAIN),
    Stage("others", "u_deepcrack", 4000, (0, 1), WITH_AND_WITHOUT_BLOCKS, PLAIN),
    Stage("others", "u_crack500", 4000, (0,), WITH_AND_WITHOUT_BLOCKS, PLAIN),
    Stage("others", "u_deepcrack", 15000, (0,), ["fgos_u_deepcrack"], WIDE | PLAIN),
    Stage("others", "u_crack500", 15000, (0,), ["fgos_u_deepcrack"], WIDE | PLAIN),
    Stage("others", "u_deepcrack", 2000, (0, 1), ABLATIONS),
    Stage("others", "u_deepcrack", 2000, models=[LARGE]),
    Stage("others", "deepcrack", models=[FGOS_NET]),
)


def check_data(stage: Stage, data_root: str | None) -> None:
    """A part of a dataset would give figures that pass for the benchmark's."""
    (source,) = (x for x in catalog.SOURCES if x.folder.lower() in stage.recipe.split("_"))
    root = catalog.locate(source, data_root)
    found = len(catalog.read_contents(root, source).pairs())
    if found < (source.pairs or 0) - len(source.unlabelled):
        raise FGOSError(f"{root} holds {found} of {source.folder}'s {source.pairs} pairs.")


def run_stage(stage: Stage, base: RunSpec, campaign: Campaign, checkpoints: Path) -> None:
    check_data(stage, base.data_root)
    campaign.run(stage.specs(base), stage.seeds, [])
    for plan in campaign.plans:
        if stage.keep and plan.spec.seed == 0 and plan.result():
            keep(plan, checkpoints)


def keep(plan: Plan, checkpoints: Path) -> None:
    """Save the weights in half precision, and give that very file a row in the table."""
    name = f"{plan.name}_published" if plan.name == LARGE else plan.name
    path, best = checkpoints / f"{name}.safetensors", plan.work_dir / BEST
    if not best.is_file():  # the run was made elsewhere, and so was its file
        return
    receipt = plan.work_dir / "kept"
    if not (path.is_file() and receipt.is_file()):
        save_weights(best, path, extra={"licence": TERMS[plan.data]})
        receipt.touch()
        say(f"Wrote {path}")
    add_row(Outside("checkpoint", path.name, path), plan.spec, say)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    groups = list(dict.fromkeys(stage.group for stage in STAGES))
    add("--dry-run", action="store_true", help="list the runs, and make none")
    add("--only", nargs="+", choices=groups, default=groups, help="default: all")
    add("--data-root", metavar="DIR", help="holds the three datasets (default: $FGOS_DATA)")
    add("--work-dir", type=Path, default="~/fgos-tables", help="default: %(default)s")
    add("--results", type=Path, default=ROOT / "results", help="default: %(default)s")
    add("--checkpoints", type=Path, default=ROOT / "checkpoints", help="default: %(default)s")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default 1)")
    add("--device", metavar="NAME", help="as for fgos compare")
    add("--amp", action="store_true", help="mixed precision; give it on every start, or on none")
    add("--cuda-graph", action="store_true", help="as for fgos compare")
    args = parser.parse_args(argv)

    stages = [stage for stage in STAGES if stage.group in args.only]
    if args.dry_run:
        say(*stages, sep="\n")
        return 0
    try:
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
            try:
                run_stage(stage, base, campaign, args.checkpoints.expanduser())
            except FGOSError as error:
                campaign.failures.append(f"{stage}: {error}")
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
