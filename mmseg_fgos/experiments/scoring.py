"""Scoring a checkpoint for a comparison, and the parts of a result file that all rows have."""

import copy
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from fgos import __version__
from fgos.errors import FGOSError
from fgos.io.images import read_image, resize_image
from fgos.io.masks import read_mask, resize_mask

from ..engine.checkpoint.description import build_configured
from ..engine.checkpoint.files import read_description
from ..engine.testing.scoring import test
from . import identity, provenance
from .plan import Plan, Split
from .records import VALIDATED, Record

_EXAMPLES = 6
_EXAMPLE_SIZE = (256, 256)


def scorings_of(splits: Iterable[str]) -> Iterator[tuple[str, str, str | None]]:
    """The key, split and resolution of each scoring. Validation keeps the config's resolution."""
    for split in splits:
        for resolution in ("256", "native") if split == "test" else (None,):
            yield f"test_{resolution}" if resolution else split, split, resolution


def describe_run(plan: Plan, start: float) -> Record:
    """A result file's settings, but for those of training. Scoring began at ``start``."""
    return {
        "id": plan.id,
        "method": identity.METHOD,
        "name": plan.name,
        "data": plan.data,
        "dataset": plan.recipe,
        "dataset_options": plan.spec.dataset_options,
        "note": plan.spec.note,
        "commit": provenance.commit(),
        "hardware": provenance.hardware(plan.spec.device),
        "versions": {"mmseg-fgos": __version__, "torch": str(torch.__version__)},
        "time": {
            "train_s": 0,
            "score_s": round(time.monotonic() - start, 1),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        },
        "keys": plan.keys,
        "splits": {name: split.summary for name, split in plan.splits.items()},
        "shared_test_share": plan.splits["val"].shared_test_share,
    }


def _rounded(result: Record) -> Record:
    metrics = {name: round(value, 4) for name, value in result["metrics"].items()}
    return {"threshold": result["threshold"], "metrics": metrics}


def _scores(result: Record) -> Record:
    scores = _rounded(result)
    if result.get("at_threshold"):
        scores["validated"] = _rounded(result["at_threshold"])
    if result.get("seen_in_training"):
        scores["seen_in_training"] = len(result["seen_in_training"])
    return scores


def gather(results: dict[str, Record], splits: dict[str, Split]) -> Record:
    """The scored parts of a result file, from the engine's result for each scoring."""
    scores, curves, images, per_image = {}, {}, {}, {}
    for scoring, result in results.items():
        split = result["split"]
        if not (result.get("per_image") and result.get("curve")):
            raise FGOSError("A comparison needs the metric CrackScores as test_evaluator.")
        scores[scoring] = {"split": split, "resolution": result["resolution"], **_scores(result)}
        curves[scoring], names = result["curve"], result["per_image"]["name"]
        group_of = {pair.image.stem: pair.group for pair in splits[split].pairs}
        images[split] = {"name": names, "group": [group_of[name] for name in names]}
        for key, each in ((scoring, result), (scoring + VALIDATED, result.get("at_threshold"))):
            if each:
                per_image[key] = {k: x for k, x in each["per_image"].items() if k != "name"}
    return {"scores": scores, "curves": curves, "images": images, "per_image": per_image}


def score_checkpoint(
    plan: Plan, cfg: Config, checkpoint: Path, work_dir: Path, splits: Iterable[str]
) -> Record:
    """Score the network of ``cfg`` on these splits of the plan, and on its other datasets."""
    threshold = read_description(checkpoint, cfg).get("validated_threshold")
    how: dict[str, Any] = dict(threshold=threshold, device=plan.spec.device)
    results = {}
    for scoring, split, resolution in scorings_of(splits):
        wanted = plan.spec.maps and resolution != "native"
        maps = (
            work_dir / "maps" / scoring
            if wanted and not plan.splits[split].has_twin_names
            else None
        )
        results[scoring] = test(
            cfg, checkpoint, work_dir / scoring, split=split, resolution=resolution, out=maps, **how
        )
        if maps:
            _save_examples(plan.splits[split], maps.with_suffix(".npz"))
    others = {}
    for data, (other, its_test) in plan.others.items():
        result = test(other, checkpoint, work_dir / "others" / data, resolution="256", **how)
        others[data] = {"split": its_test.summary, **_scores(result)}
    return {"others": others, **gather(results, plan.splits)}


def count_parameters(cfg: Config) -> int:
    """Those that prediction uses."""
    named = build_configured(copy.deepcopy(cfg)).named_parameters()
    return sum(value.numel() for name, value in named if not name.startswith("auxiliary_head."))


def _save_examples(split: Split, path: Path) -> None:
    """Keep evenly spaced photographs and their labels, so that no score picks the examples."""
    places = np.linspace(0, len(split.pairs) - 1, _EXAMPLES).astype(int)
    chosen = [split.pairs[index] for index in np.unique(places)]
    masks = (read_mask(pair.mask, **split.mask_options) for pair in chosen)
    np.savez_compressed(
        path,
        names=[pair.image.stem for pair in chosen],
        photos=[resize_image(read_image(pair.image), _EXAMPLE_SIZE) for pair in chosen],
        labels=[resize_mask(mask, _EXAMPLE_SIZE) for mask in masks],
    )
